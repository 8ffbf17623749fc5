"""Rescuing messages from the pages of a sqlite3 file, as https://sqlite.org/fileformat.html lays them out.

sqlite reaches a row through a tree whose inner pages may lie anywhere in the file, so one cut can
hide every row from it. The leaves hold the rows themselves, and are read here one by one.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from struct import error as StructError
from struct import unpack_from
from typing import BinaryIO, NamedTuple

from bayes_belief.bags.storage import MAX_UNPACKED

TABLE_LEAF = 13
INTEGER_WIDTHS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 is 0, and 9 is 1


class Row(NamedTuple):
    """A row of the `messages` table. Rows sort in the order of arrival."""

    time: int
    id: int
    channel: int
    offset: int  # of the payload's start, in the file
    local: int  # how many of its bytes lie there; a chain of overflow pages holds the rest
    size: int


class Pages:
    """The pages of an open sqlite3 file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        header = file.read(100).ljust(100, b"\0")
        (size,) = unpack_from(">H", header, 16)
        self._size = 65536 if size == 1 else max(size, 512)
        self._usable = self._size - header[20]
        self._length = file.seek(0, 2)
        self.cut = (
            bool(self._length % self._size) or self._length < self._size * unpack_from(">I", header, 28)[0]
        )

    def rows(self, channels: Collection[int]) -> list[Row]:
        """Every row of these channels on a whole leaf page, in order."""
        rows: dict[int, Row] = {}
        for offset in range(self._size, self._length - self._size + 1, self._size):
            page = self._read(offset, self._size)
            if page[0] == TABLE_LEAF:
                with suppress(IndexError, StructError):
                    rows.update((row.id, row) for row in self._leaf(page, offset) if row.channel in channels)
        return sorted(rows.values())

    def payload(self, row: Row) -> bytes | None:
        """A row's payload, or None if part of it is lost."""
        if row.size > min(self._length, MAX_UNPACKED):
            return None
        parts = [self._read(row.offset, row.local)]
        link = self._read(row.offset + row.local, 4)
        for done in range(row.local, row.size, self._usable - 4):
            number = int.from_bytes(link, "big")
            if not 1 < number <= self._length // self._size:
                return None
            page = self._read((number - 1) * self._size, 4 + min(self._usable - 4, row.size - done))
            link = page[:4]
            parts.append(page[4:])
        return b"".join(parts)

    def _read(self, offset: int, count: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(count)

    def _leaf(self, page: bytes, offset: int) -> Iterator[Row]:
        """The page's rows that look like messages: (NULL for the id, integer, integer, blob)."""
        for cell in unpack_from(f">{unpack_from('>H', page, 3)[0]}H", page, 8):
            total, position = _varint(page, cell)
            id, start = _varint(page, position)
            length, null, channel_type, time_type = page[start], *unpack_from("BBB", page, start + 1)
            blob_type, position = _varint(page, start + 4)
            if null or position != start + length or blob_type < 12 or blob_type % 2:
                continue
            if channel_type in INTEGER_WIDTHS and time_type in INTEGER_WIDTHS:
                channel, position = _integer(page, position, channel_type)
                time, position = _integer(page, position, time_type)
                size, end = (blob_type - 12) // 2, start + self._local(total)
                if position - start + size == total and position <= end <= self._size:
                    yield Row(time, id, channel, offset + position, end - position, size)

    def _local(self, total: int) -> int:
        """How many of a record's bytes sqlite keeps on the leaf."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        fitting = least + (total - least) % (self._usable - 4)
        return total if total <= most else fitting if fitting <= most else least


def _varint(page: bytes, start: int) -> tuple[int, int]:
    value = 0
    for position in range(start, start + 8):
        value = value << 7 | page[position] & 0x7F
        if page[position] < 0x80:
            return value, position + 1
    return value << 8 | page[start + 8], start + 9


def _integer(page: bytes, start: int, serial_type: int) -> tuple[int, int]:
    end = start + INTEGER_WIDTHS[serial_type]
    return int.from_bytes(page[start:end], "big", signed=True) + (serial_type == 9), end
