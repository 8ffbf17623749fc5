"""The queue of pose-graph edges that the node processes between other messages."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from bayes_belief.errors import InvalidMessageError
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.stream import Stream, Wakeup
from bayes_belief.types import Sample, StreamEvent

MAX_IMMEDIATE_EDGES = 10  # a message with more is deferred


class EdgeBacklog:
    """Deferred messages, in order of arrival, so that a whole graph does not delay the other beliefs.

    Loop-closure beliefs depend on no other belief and on no clock, so deferring changes no result.
    """

    def __init__(self) -> None:
        self.is_enabled = False
        self._messages: deque[tuple[Source, Stream, Iterator[Sample | StreamEvent]]] = deque()

    def __len__(self) -> int:
        return len(self._messages)

    def defer(
        self, source: Source, stream: Stream, samples: Iterable[Sample | StreamEvent]
    ) -> Iterable[Sample | StreamEvent]:
        """Return the `samples` of a message that are due now: all, or none if they were queued."""
        if not self._messages and isinstance(samples, list) and len(samples) <= MAX_IMMEDIATE_EDGES:
            return samples
        self._messages.append((source, stream, iter(samples)))
        return ()

    def pop_edge(self) -> tuple[Source, Wakeup]:
        """Return the wakeup for the next edge of the oldest message. It is empty at the end of a message."""
        source, stream, samples = self._messages[0]
        try:
            next_samples = list(islice(samples, 1))
        except InvalidMessageError as error:  # a large message is converted as it is consumed
            source.statistics.record_invalid_message(error)
            source.decoder.rollback()
            next_samples = []
        if not next_samples:
            self._messages.popleft()
        return source, Wakeup(stream, 0.0, next_samples)
