"""The interface of the gates."""

from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from bayes_belief.errors import WarningLog
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import (
    FilterResult,
    ForwardedMessage,
    GateResult,
    InputEvent,
    SourceMessage,
    Verdict,
)


@dataclass(slots=True)
class GateInput:
    """One observation, and what the earlier stages concluded from it."""

    event: InputEvent
    message: SourceMessage | None  # None for an inferred miss
    filtered: FilterResult
    confirmed: Container[str]
    verdicts: Sequence[Verdict]  # for each detection, if poses are tracked


@dataclass(slots=True)
class GateOutput:
    results: list[GateResult]
    messages: list[ForwardedMessage]


class Gate(ABC):
    """Implements `forward` for all the sources of one belief."""

    #: Whether it is built, to report its verdicts, even if no source has `forward`.
    reports_without_forward = False

    def __init__(self, sources: Mapping[str, SourceConfig], logs: Mapping[str, WarningLog]) -> None:
        self.sources, self.logs = sources, logs
        self.is_forwarding = any(source.forward for source in sources.values())

    def configure(self, sources: Mapping[str, SourceConfig]) -> None:
        """Apply new `live` settings, or raise InputError and change nothing."""
        self.sources = sources

    def bind(self, source: str, schema: MessageSchema) -> None:
        """Prepare to forward for a source whose messages have this schema, or raise InputError."""
        return

    def get_forwarded_type(self, source: str, schema: MessageSchema | None) -> str:
        """Return the type of a source's `forward.topic`: by default its own, or "" until that is known."""
        return schema.name if schema else ""

    @abstractmethod
    def apply(self, gate_input: GateInput) -> GateOutput:
        """Return the verdicts that one observation causes, and the messages to publish."""

    def reset(self) -> None:
        """Discard the messages that are waiting for a verdict."""
        return
