"""Stage 1: the interface of the decoders, and the decoder for topics with one value in each message."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from bayes_belief.errors import InputError, WarningLog
from bayes_belief.messages.field_reader import compile_reader
from bayes_belief.messages.id_normalizer import IdNormalizer
from bayes_belief.messages.roles import find_roles
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.common import Config
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import Content, Reading, SearchObservation, Stamp

#: Returns the stamp and the content of a serialized message, or raises InvalidMessageError.
#: It returns None for a message on a shared topic that does not concern the source.
DecodeFunction = Callable[[bytes], tuple[Stamp, Content] | None]


@dataclass(frozen=True)
class DecoderContext:
    """What a decoder needs to know besides the settings of its source."""

    config: Config
    log: WarningLog
    id_normalizer: IdNormalizer  # shared by the sources of one belief
    keywords: str  # those that `Tracker.observe` takes for the belief's kind, for error messages
    make_observation: Callable[[Mapping[str, Any]], Reading | SearchObservation | None]  # the kind's
    tracks_poses: bool  # whether the detections' poses go to a pose tracker
    filter_uses_poses: bool


class Decoder(ABC):
    """Turns the messages of one source, or the keywords of a program, into content."""

    def __init__(self, config: SourceConfig, context: DecoderContext) -> None:
        self.config, self.context = config, context

    @abstractmethod
    def compile(self, schema: MessageSchema) -> DecodeFunction:
        """Return the function that decodes messages of this schema, or raise InputError.

        It is called again after each change of the settings, so the function must hold no state.
        """

    def parse_keywords(self, keywords: Mapping[str, Any]) -> Content:
        """Return the content that the keywords of `Tracker.observe` describe, or raise InputError."""
        if (observation := self.context.make_observation(keywords)) is None:
            given = ", ".join(keywords) or "nothing"
            raise InputError(
                f"source '{self.config.name}' takes {self.context.keywords}; it was given {given}"
            )
        return observation

    def rollback(self) -> None:
        """Discard what was learnt from the last message, because a later stage has rejected it."""
        return

    def reset(self) -> None:
        """Discard what was learnt from earlier messages."""
        return


class ReadingDecoder(Decoder):
    """Reads the paths under `fields`, and lets the kind make an observation of their values."""

    def compile(self, schema: MessageSchema) -> DecodeFunction:
        all_paths, _ = find_roles(self.config, schema)
        paths = {role: all_paths[role] for role in asdict(self.config.fields) if role in all_paths}
        read_fields = compile_reader(schema, list(paths.values()))

        def decode(data: bytes) -> tuple[Stamp, Content]:
            values = dict(zip(paths, read_fields(data), strict=True))
            return values.pop("stamp", None), self.parse_keywords(values)

        return decode
