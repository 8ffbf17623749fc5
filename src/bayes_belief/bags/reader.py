"""One way to read every kind of bag. A bag is only ever read."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bayes_belief.bags import mcap, ros1, sqlite
from bayes_belief.bags.folder import find_files
from bayes_belief.bags.storage import DamagedData, RawMessage, Storage, Topic, decompress, in_order, zstd
from bayes_belief.errors import InputError, listing

__all__ = ["Bag", "Topic"]

ENCODINGS = ("cdr", "ros1")
MAGICS = (mcap.MAGIC, ros1.MAGIC, sqlite.MAGIC)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_WARNINGS = 20
MAX_UNPACKED_FILE, MAX_RATIO = 4 << 30, 100  # a .zstd file may pass one of these, but not both


class Bag:
    """A recording: a rosbag2 folder, with or without metadata, or one MCAP, sqlite3 or ROS 1 file.

    What is damaged is skipped, and `warnings` says so; it grows while messages are read.

        with Bag(path) as bag:
            for topic, time_ns, payload in bag.messages(["/detections"]): ...
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.topics: dict[str, Topic] = {}
        self.files: list[Path] = []
        self.warnings: list[str] = []
        self._storages: list[Storage] = []
        self._other_types: dict[str, str] = {}  # topic: a second type that it carries
        with ExitStack() as self._cleanup, self._reading():
            self._open()
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def end_ns(self) -> int:
        """The log time of the last message on any topic."""
        with self._reading():
            return max(storage.end() for storage in self._storages)

    def messages(self, topics: Collection[str], *, progress: bool = False) -> Iterator[RawMessage]:
        """Yield (topic, log time in ns, payload) by log time; ties keep the order of recording.

        Once all are read, any count that differs from the bag's own adds a warning. With
        `progress`, a terminal shows a bar.
        """
        messages = self._messages(topics)
        if not (progress and sys.stderr.isatty()):
            return messages
        from tqdm import tqdm

        total = sum(self.topics[name].count or 0 for name in topics if name in self.topics)
        return iter(tqdm(messages, total=total or None, unit=" messages", leave=False))

    def _messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        counts = {name: 0 for name in topics if name in self.topics}
        for name in counts:
            self._check_readable(self.topics[name])
        segments = []
        for storage in self._storages:
            if wanted := storage.wanted(counts):
                segments += storage.segments(wanted)
        packed = {name for name in counts if self.topics[name].encoding == "cdr"}
        with self._reading():
            for message in in_order(segments):
                name, time, payload = message
                # rosbag2 can compress each message. No CDR payload starts as zstd data does.
                if payload[:4] == ZSTD_MAGIC and name in packed:
                    try:
                        message = name, time, decompress(payload, "zstd")
                    except DamagedData as error:
                        self._warn(f"skipped a message on {name} in {self.path}, as {error}")
                        continue
                counts[name] += 1
                yield message
        for name, count in counts.items():
            if (expected := self.topics[name].count) not in (None, count):
                self._warn(
                    f"{self.path} lists {expected:,} messages on {name}, but {count:,} were read", always=True
                )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot read {error.filename or self.path}: {error.strerror}") from error

    def _warn(self, text: str, *, always: bool = False) -> None:
        if len(self.warnings) >= MAX_WARNINGS and not always:
            text = f"{self.path} has further damage, which is not listed"
        if text not in self.warnings:
            self.warnings.append(text)

    def _open(self) -> None:
        contents = find_files(self.path, self._warn)
        journals = [Path(f"{file}{end}") for file in contents.storage for end in sqlite.JOURNALS]
        self.files = [*contents.storage, *contents.metadata, *filter(Path.is_file, journals)]
        failures = []
        for file in contents.storage:
            try:
                self._storages.append(self._storage(file, self._warn_about(file)))
            except DamagedData as error:
                failures.append(f"{file} is not a readable bag: {error}")
        if not self._storages:
            raise InputError(failures[0])
        for failure in failures:
            self._warn(f"{failure}; skipped it")
        self._merge_topics(contents.listed_topics)
        if not any(topic.encoding in ENCODINGS for topic in self.topics.values()):
            for topic in self.topics.values():
                self._check_readable(topic)
        if not self.topics or all(storage.empty for storage in self._storages):
            cause = "it was cut short or is damaged" if self.warnings else "check what was recorded"
            raise InputError(f"{self.path} holds no messages; {cause}")

    def _warn_about(self, file: Path) -> Callable[[str], None]:
        return lambda text: self._warn(f"{file} {text}")

    def _temporary_folder(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bayes-belief-")))

    def _storage(self, file: Path, warn: Callable[[str], None]) -> Storage:
        """Open a file by what it holds, whatever its name."""
        start = _start_of(file)
        if start.startswith(ZSTD_MAGIC):
            file = _unpacked(file, self._temporary_folder() / "unpacked", warn)
            start = _start_of(file)
        if start.startswith(mcap.MAGIC):
            return mcap.McapFile(file, warn)
        if start.startswith(ros1.MAGIC):
            return ros1.Ros1File(file, warn)
        if start.startswith(sqlite.MAGIC):
            return sqlite.SqliteFile(file, warn, self._temporary_folder)
        if start.startswith(b"version https://git-lfs"):
            raise DamagedData("it is a Git LFS pointer; segment `git lfs pull`")
        raise DamagedData("it is not an MCAP, sqlite3 or ROS 1 (2.0) file" if start else "it is empty")

    def _merge_topics(self, listed_topics: list[Topic]) -> None:
        """The storage files say what a topic is; the metadata, if any, how many messages it has."""
        stored: Counter[str] = Counter()
        listed: Counter[str] = Counter()
        for storage in self._storages:
            for channel, topic in storage.channels.items():
                first = self.topics.setdefault(topic.name, topic)
                if (first.type, first.encoding) != (topic.type, topic.encoding):
                    self._other_types[topic.name] = topic.type
                stored[topic.name] += (storage.counts or {}).get(channel, 0)
        for topic in listed_topics:
            first = self.topics.setdefault(topic.name, topic)
            if topic.encoding and topic.encoding not in ENCODINGS:
                self.topics[topic.name] = first._replace(encoding=topic.encoding)
            listed[topic.name] += topic.count or 0
        counted = all(storage.counts is not None for storage in self._storages)
        for name, topic in self.topics.items():
            count = listed.get(name, stored[name] if counted else None)
            self.topics[name] = topic._replace(count=count)

    def _check_readable(self, topic: Topic) -> None:
        if topic.encoding not in ENCODINGS:
            raise InputError(
                f"{topic.name} in {self.path} has the serialization format {topic.encoding!r}; "
                f"only these can be read: {listing(ENCODINGS)}"
            )
        if topic.name in self._other_types:
            raise InputError(
                f"{topic.name} in {self.path} carries both {topic.type} and {self._other_types[topic.name]}; "
                "record each type on a topic of its own"
            )


def _start_of(file: Path) -> bytes:
    if not file.is_file():
        raise DamagedData("it is not a regular file")
    with file.open("rb") as stream:
        return stream.read(32)


def _unpacked(file: Path, target: Path, warn: Callable[[str], None]) -> Path:
    """Decompress a whole zstd file, as far as it goes."""
    limit = max(MAX_UNPACKED_FILE, MAX_RATIO * file.stat().st_size)
    with zstd().open(file) as source, target.open("wb") as sink:
        try:
            while block := source.read1(1 << 20):
                if not sink.tell() and not block.startswith(MAGICS):
                    raise DamagedData("what it compresses is not an MCAP, sqlite3 or ROS 1 (2.0) file")
                sink.write(block)
                if sink.tell() > limit:
                    raise DamagedData(f"it unpacks to over {limit:,} bytes; unpack it with `zstd -d` first")
        except (EOFError, zstd().ZstdError):
            warn("was cut short or is damaged; read what could be decompressed")
    return target
