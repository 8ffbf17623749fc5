"""`forward` for loop closures: each message is forwarded once its closure is confirmed."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass

from bayes_belief.errors import WarningLog
from bayes_belief.gates.base import Gate, GateInput, GateOutput
from bayes_belief.keyframes import format_pair, parse_pair, sort_pair
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import CONFIRMED, ForwardedMessage, GateResult, KeyframePair, LoopCandidate

MAX_HELD_MESSAGES = 10_000  # for each source
MAX_HELD_BYTES = 64_000_000


@dataclass(slots=True)
class _HeldMessage:
    hypothesis: str
    data: bytes = b""
    was_forwarded: bool = False


class _MessageStore:
    """The latest message of each closure from one source. The oldest closures are evicted first."""

    def __init__(self) -> None:
        self._messages: OrderedDict[KeyframePair, _HeldMessage] = OrderedDict()
        self._byte_count = 0

    def get(self, hypothesis: str) -> _HeldMessage | None:
        pair = parse_pair(hypothesis)
        return self._messages.get(sort_pair(*pair)) if pair else None

    def put(self, pair: KeyframePair, hypothesis: str, data: bytes) -> _HeldMessage:
        message = self._messages.setdefault(sort_pair(*pair), _HeldMessage(hypothesis))
        self._byte_count += len(data) - len(message.data)
        message.data = data
        while len(self._messages) > MAX_HELD_MESSAGES or self._byte_count > MAX_HELD_BYTES:
            self._byte_count -= len(self._messages.popitem(last=False)[1].data)
        return message


class ClosureGate(Gate):
    """Holds the latest message of each closure. A check from one source can confirm another's closure."""

    def __init__(self, sources: Mapping[str, SourceConfig], logs: Mapping[str, WarningLog]) -> None:
        super().__init__(sources, logs)
        self.reset()

    def reset(self) -> None:
        self._stores = {name: _MessageStore() for name, source in self.sources.items() if source.forward}

    def apply(self, gate_input: GateInput) -> GateOutput:
        output = GateOutput([], [])
        decisions = [update for update in gate_input.filtered.updates if update.decision]
        for store in self._stores.values():
            for update in decisions:
                if update.outcome == "reset" and (message := store.get(update.hypothesis)):
                    message.was_forwarded = False  # after a restart, the same pair names a new closure
        self._hold_message(gate_input, output)
        for source, store in self._stores.items():
            for update in decisions:
                if update.decision == CONFIRMED and (message := store.get(update.hypothesis)):
                    _forward_once(source, update.time, message, output)
        return output

    def _hold_message(self, gate_input: GateInput, output: GateOutput) -> None:
        source, candidate = gate_input.event.source, gate_input.event.observation
        data = gate_input.message.data if gate_input.message else None
        if source not in self._stores or data is None:
            return
        if not isinstance(candidate, LoopCandidate):
            return
        query, match = candidate.query, candidate.match
        name = format_pair(query, match)
        message = self._stores[source].put((query, match), name, data)
        if name in gate_input.confirmed or format_pair(match, query) in gate_input.confirmed:
            _forward_once(source, gate_input.event.time, message, output)
        elif not message.was_forwarded:
            output.results.append(
                GateResult(source, gate_input.event.time, message.hypothesis, "not confirmed")
            )


def _forward_once(source: str, timestamp: float, message: _HeldMessage, output: GateOutput) -> None:
    if not message.was_forwarded:
        message.was_forwarded = True
        output.results.append(GateResult(source, timestamp, message.hypothesis, ""))
        output.messages.append(ForwardedMessage(source, message.data))
