"""What MCAP and ROS 1 files share: messages lie in chunks, which an index at the end lists.

A recorder that is killed never writes the index, and rosbags refuses such a file. Here the chunks
are then found by walking the file from its start.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bayes_belief.bags.storage import (
    FORMAT_ERRORS,
    MAX_UNPACKED,
    DamagedData,
    RawMessage,
    Segment,
    Storage,
    log_time,
)


class Chunk(NamedTuple):
    """Where a chunk lies and what it holds."""

    offset: int
    start: int
    end: int
    channels: Collection[int]  # empty if the index does not tell


class ChunkedStorage(Storage):
    """A file of chunks. A format supplies the four methods that know its bytes."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        super().__init__(path, warn)
        self.size = path.stat().st_size
        self.chunks: list[Chunk] = []
        with path.open("rb") as file:
            try:
                indexed = self.read_index(file)
            except FORMAT_ERRORS:
                indexed = False
            if not indexed:
                self._rebuild_index(file)
        self.empty = not self.chunks

    @abstractmethod
    def read_index(self, file: BinaryIO) -> bool:
        """Fill `channels`, `counts` and `chunks` from the index. False if it does not tell them."""

    @abstractmethod
    def walk(self, file: BinaryIO) -> Iterator[int]:
        """Yield each chunk's offset, up to the cut in a file that has one; then raise DamagedData."""

    @abstractmethod
    def read_chunk(self, file: BinaryIO, offset: int) -> bytes:
        """The records of a chunk, unpacked."""

    @abstractmethod
    def parse(self, records: bytes, wanted: dict[int, str] | None) -> list[RawMessage]:
        """The wanted messages among whole records.

        With None, learn the channels that the records declare and return every message, its
        topic being its channel's number as text.
        """

    def read(self, file: BinaryIO, count: int) -> bytes:
        """Read up to `count` bytes, where `count` comes from the file and may be nonsense."""
        count = min(count, self.size - file.tell())
        if not 0 <= count <= MAX_UNPACKED:
            raise DamagedData(f"a record lies outside the file or is larger than {MAX_UNPACKED:,} bytes")
        return file.read(count)

    def seek(self, file: BinaryIO, offset: int) -> None:
        """Go to an offset that comes from the file and may be nonsense."""
        if offset > self.size:
            raise DamagedData("a record lies outside the file")
        file.seek(offset)

    def end(self) -> int:
        return max((chunk.end for chunk in self.chunks), default=0)

    def segments(self, wanted: dict[int, str]) -> list[Segment]:
        return [
            Segment(chunk.start, chunk.end, self._messages(chunk.offset, wanted))
            for chunk in self.chunks
            if not chunk.channels or not wanted.keys().isdisjoint(chunk.channels)
        ]

    def _messages(self, offset: int, wanted: dict[int, str]) -> Iterator[RawMessage]:
        with self.path.open("rb") as file:
            messages = self._load(file, offset, wanted)
        messages.sort(key=log_time)
        yield from messages

    def _load(self, file: BinaryIO, offset: int, wanted: dict[int, str] | None) -> list[RawMessage]:
        try:
            return self.parse(self.read_chunk(file, offset), wanted)
        except FORMAT_ERRORS as error:
            reason = error if isinstance(error, DamagedData) else "its records are malformed"
            self.warn(f"is damaged: skipped the chunk at byte {offset:,}, as {reason}")
            return []

    def _rebuild_index(self, file: BinaryIO) -> None:
        self.chunks = []
        counts: Counter[int] = Counter()
        try:
            for offset in self.walk(file):
                if messages := self._load(file, offset, None):
                    held = Counter(int(message[0]) for message in messages)
                    times = list(map(log_time, messages))
                    self.chunks.append(Chunk(offset, min(times), max(times), set(held)))
                    counts.update(held)
        except FORMAT_ERRORS:
            self.warn(f"was cut short or is damaged; read the {counts.total():,} messages before the cut")
        if unknown := sum(count for channel, count in counts.items() if channel not in self.channels):
            self.warn(f"is damaged: skipped {unknown:,} messages whose topic is not recorded")
        self.counts = self.counts or counts
