"""rosbag2's sqlite3 files, opened so that nothing is ever written beside them."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from bayes_belief.bags.sqlite_pages import Pages
from bayes_belief.bags.storage import DamagedData, RawMessage, Segment, Storage, Topic

MAGIC = b"SQLite format 3\0"
FIRST, LAST = -(2**63), 2**63 - 1
JOURNALS = ("-wal", "-journal")

#: Text that is not UTF-8 in a damaged schema surfaces as a UnicodeDecodeError.
ERRORS = (sqlite3.Error, UnicodeDecodeError)


class SqliteFile(Storage):
    """A sqlite3 file of any rosbag2 schema version."""

    def __init__(self, path: Path, warn: Callable[[str], None], temporary_folder: Callable[[], Path]) -> None:
        super().__init__(path, warn)
        if journals := [end for end in JOURNALS if _size(Path(f"{path}{end}"))]:
            warn("was not closed by its recorder; read it together with its journal")
            self.path = _apply_journal(path, journals, temporary_folder() / "copy.db3")
        with self.path.open("rb") as file:
            self._cut = Pages(file).cut
        try:
            with self._connect() as database:
                self._read_topics(database)
                self._start, self._end = self._span(database)
        except ERRORS as error:
            raise DamagedData(f"its table of topics cannot be read ({error})") from error

    def _connect(self) -> closing[sqlite3.Connection]:
        database = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
        database.text_factory = lambda text: text.decode(errors="replace")
        # This lets sqlite read a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        return closing(database)

    def _read_topics(self, database: sqlite3.Connection) -> None:
        definitions = {}
        with suppress(*ERRORS):  # the table first appears in Iron
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(query))
        for channel, *texts in database.execute("SELECT id, name, type, serialization_format FROM topics"):
            name, type, encoding = map(str, texts)
            if isinstance(channel, int):
                self.channels[channel] = Topic.stored(name, type, encoding, str(definitions.get(type, "")))

    def _span(self, database: sqlite3.Connection) -> tuple[int, int]:
        if self._cut:
            self.warn("was cut short; read the messages before the cut")
            return FIRST, LAST
        with suppress(*ERRORS):
            self.empty = not database.execute("SELECT id FROM messages LIMIT 1").fetchall()
            query = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
            start, end = database.execute(query).fetchone()
            if isinstance(start, int) and isinstance(end, int):
                return start, end
        return FIRST, LAST

    def end(self) -> int:
        if self._end != LAST or self.empty:
            return 0 if self.empty else self._end
        with self.path.open("rb") as file:
            return max((row.time for row in Pages(file).rows(self.channels)), default=0)

    def segments(self, wanted: dict[int, str]) -> list[Segment]:
        return [Segment(self._start, self._end, self._messages(wanted))]

    def _messages(self, wanted: dict[int, str]) -> Iterator[RawMessage]:
        query = (
            "SELECT topic_id, timestamp, id, data FROM messages "
            f"WHERE topic_id IN ({', '.join(map(str, wanted))}) "
            "AND typeof(timestamp) = 'integer' AND typeof(data) = 'blob' ORDER BY timestamp, id"
        )
        time = id = FIRST
        if not self._cut:
            with suppress(*ERRORS), self._connect() as database:
                for channel, time, id, data in database.execute(query):  # noqa: B007
                    yield wanted[channel], time, data
                return
            self.warn("is damaged; read the messages that are whole")
        with self.path.open("rb") as file:
            pages = Pages(file)
            for row in pages.rows(wanted):
                if (row.time, row.id) > (time, id) and (data := pages.payload(row)) is not None:
                    yield wanted[row.channel], row.time, data


def _apply_journal(path: Path, journals: list[str], copy: Path) -> Path:
    """A copy of the file with its journal applied, which sqlite can do only by writing."""
    for end in ("", *journals):
        shutil.copyfile(f"{path}{end}", f"{copy}{end}")
    with suppress(*ERRORS), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    return copy


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
