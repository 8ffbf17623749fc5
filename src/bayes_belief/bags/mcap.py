"""MCAP files, as https://mcap.dev/spec lays them out."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from struct import Struct, unpack_from
from typing import BinaryIO

from bayes_belief.bags.chunked import Chunk, ChunkedStorage
from bayes_belief.bags.storage import DamagedData, RawMessage, Topic, decompress

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, CHUNK_INDEX, STATISTICS, DATA_END = 2, 3, 4, 5, 6, 8, 11, 15

RECORD = Struct("<BQ")  # opcode, length
MESSAGE_HEAD = Struct("<BQH4xQ8x")  # the same, then channel and log time
CHUNK_HEAD = Struct("<16xQII")  # unpacked size, CRC, length of the compression's name
TAIL = Struct("<BQQ8xI8s")  # the footer record (summary offset, summary CRC) and the closing magic

#: Records that lie outside any chunk are read in blocks of about this many bytes.
BLOCK_SIZE = 1 << 20


class McapFile(ChunkedStorage):
    """An MCAP file, with or without chunks, a summary or an end."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._schemas: dict[int, tuple[str, str]] = {}
        self._blocks: dict[int, int] = {}  # offset: length
        super().__init__(path, warn)

    def read_index(self, file: BinaryIO) -> bool:
        self.seek(file, max(self.size - TAIL.size, 0))
        opcode, _, offset, crc, magic = TAIL.unpack(file.read(TAIL.size))
        if opcode != FOOTER or magic != MAGIC or not offset:
            return False
        self.seek(file, offset)
        summary = self.read(file, self.size - offset - 12)
        if crc and zlib.crc32(summary) != crc:
            return False
        records = list(_records(summary))
        self._register(sorted(records, key=lambda record: record[0]))
        complete = True
        for opcode, body in records:
            if opcode == CHUNK_INDEX:
                start, end, position = unpack_from("<QQQ", body)
                self.chunks.append(Chunk(position, start, end, set(_table(body, 32))))
            elif opcode == STATISTICS:
                self.counts = _table(body, 42) or None
                complete = len(self.channels) >= unpack_from("<10xI", body)[0]
        self.chunks.sort(key=lambda chunk: chunk.offset)
        return bool(complete and self.chunks and self.channels)

    def walk(self, file: BinaryIO) -> Iterator[int]:
        position = block_start = len(MAGIC)
        while True:
            file.seek(position)
            opcode, length = RECORD.unpack(file.read(RECORD.size).ljust(RECORD.size, b"\0"))
            after = position + RECORD.size + length
            cut = opcode == 0 or after > self.size
            last = cut or opcode in (DATA_END, FOOTER)
            if position > block_start and (last or opcode == CHUNK or after - block_start > BLOCK_SIZE):
                self._blocks[block_start] = position - block_start
                yield block_start
                block_start = position
            if opcode == CHUNK:
                yield position
                block_start = after
            if cut:
                raise DamagedData("it has no end")
            if last:
                return
            position = after

    def read_chunk(self, file: BinaryIO, offset: int) -> bytes:
        self.seek(file, offset)
        if offset in self._blocks:
            return self.read(file, self._blocks[offset])
        opcode, length = RECORD.unpack(file.read(RECORD.size))
        if opcode != CHUNK:
            raise DamagedData("the index points at no chunk")
        size, crc, name_length = CHUNK_HEAD.unpack(file.read(CHUNK_HEAD.size))
        compression = self.read(file, min(name_length, 64)).decode()
        (packed_size,) = unpack_from("<Q", file.read(8))
        records = decompress(self.read(file, min(packed_size, length)), compression, size)
        cut = offset + RECORD.size + length > self.size
        if not cut and (len(records) != size or (crc and zlib.crc32(records) != crc)):
            raise DamagedData("its checksum or its size is wrong")
        return records

    def parse(self, records: bytes, wanted: dict[int, str] | None) -> list[RawMessage]:
        if wanted is None:
            self._register(list(_records(records, (SCHEMA, CHANNEL))))
        name_of = str if wanted is None else wanted.get
        head, head_size = MESSAGE_HEAD.unpack_from, MESSAGE_HEAD.size
        messages = []
        position, size = 0, len(records)
        while position + head_size <= size:
            opcode, length, channel, time = head(records, position)
            after = position + 9 + length
            if opcode == MESSAGE and after <= size and (name := name_of(channel)):
                messages.append((name, time, records[position + head_size : after]))
            elif opcode == 0:
                break
            position = after
        return messages

    def _register(self, records: list[tuple[int, bytes]]) -> None:
        for opcode, body in records:
            if opcode == SCHEMA:
                name, _, definition = _strings(body, 2, 3)
                self._schemas[unpack_from("<H", body)[0]] = name, definition
            elif opcode == CHANNEL:
                channel, schema = unpack_from("<HH", body)
                topic, encoding = _strings(body, 4, 2)
                name, definition = self._schemas[schema] if schema else ("", "")
                self.channels[channel] = Topic.stored(topic, name, encoding, definition)


def _records(data: bytes, opcodes: tuple[int, ...] = ()) -> Iterator[tuple[int, bytes]]:
    """The opcode and body of each whole record, or only of those with these opcodes."""
    position = 0
    while position + RECORD.size <= len(data):
        opcode, length = RECORD.unpack_from(data, position)
        position += RECORD.size + length
        if opcode == 0 or position > len(data):
            return
        if not opcodes or opcode in opcodes:
            yield opcode, data[position - length : position]


def _strings(body: bytes, position: int, count: int) -> list[str]:
    strings = []
    for _ in range(count):
        (length,) = unpack_from("<I", body, position)
        position += 4 + length
        strings.append(body[position - length : position].decode(errors="replace"))
    return strings


def _table(body: bytes, position: int) -> dict[int, int]:
    """A map from channels to 64-bit numbers."""
    (length,) = unpack_from("<I", body, position)
    return dict(Struct("<HQ").iter_unpack(body[position + 4 : position + 4 + length]))
