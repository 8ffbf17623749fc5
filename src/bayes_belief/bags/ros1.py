"""ROS 1 bags of format 2.0, as http://wiki.ros.org/Bags/Format/2.0 lays them out."""

from collections import Counter
from collections.abc import Iterator
from struct import Struct
from typing import BinaryIO

from bayes_belief.bags.chunked import Chunk, ChunkedStorage
from bayes_belief.bags.storage import MAX_UNPACKED, DamagedData, RawMessage, Topic, decompress

MAGIC = b"#ROSBAG V2.0\n"
CHUNK, CHUNK_INFO, CONNECTION = b"\x05", b"\x06", b"\x07"

MAX_HEADER = 1 << 20

UINT32 = Struct("<I")
PAIR = Struct("<II")

# The three fields of a message's header, each behind its length. Writers differ in their order.
MESSAGE_OP, CONN_FIELD, TIME_FIELD = b"\x04\0\0\0op=\x02", b"\x09\0\0\0conn=", b"\x0d\0\0\0time="


class Ros1File(ChunkedStorage):
    """A ROS 1 bag, with or without its index."""

    def read_index(self, file: BinaryIO) -> bool:
        header, _ = self._record(file, len(MAGIC))
        position = _number(header[b"index_pos"])
        if not position:
            return False
        counts: Counter[int] = Counter()
        for _ in range(_number(header[b"conn_count"]) + _number(header[b"chunk_count"])):
            fields, length = self._record(file, position)
            position = file.tell() + length
            body = self.read(file, length)
            if len(body) < length:
                return False
            if fields[b"op"] == CONNECTION:
                self._register(fields, body)
            elif fields[b"op"] == CHUNK_INFO:
                held = dict(PAIR.iter_unpack(body))
                counts.update(held)
                start, end = _time(fields[b"start_time"]), _time(fields[b"end_time"])
                self.chunks.append(Chunk(_number(fields[b"chunk_pos"]), start, end, set(held)))
            else:
                return False
        self.counts = counts
        return bool(self.chunks) and counts.keys() <= self.channels.keys()

    def walk(self, file: BinaryIO) -> Iterator[int]:
        position = len(MAGIC)
        while position < self.size:
            fields, length = self._record(file, position)
            after = file.tell() + length
            if fields[b"op"] == CHUNK:
                yield position
                if not length:
                    break
            position = after
        raise DamagedData("it has no index")

    def read_chunk(self, file: BinaryIO, offset: int) -> bytes:
        fields, length = self._record(file, offset)
        size = _number(fields[b"size"])
        # Both sizes stay zero until the recorder closes the chunk, which then runs to the cut.
        cut = not length or file.tell() + length > self.size
        packed = self.read(file, length or self.size)
        records = decompress(packed, fields[b"compression"].decode(), size or MAX_UNPACKED)
        if not cut and len(records) != size:
            raise DamagedData("its size is wrong")
        return records

    def parse(self, records: bytes, wanted: dict[int, str] | None) -> list[RawMessage]:
        name_of = str if wanted is None else wanted.get
        number, pair = UINT32.unpack_from, PAIR.unpack_from
        messages = []
        position, size = 0, len(records)
        while position + 8 <= size:
            start = position + 8 + number(records, position)[0]
            if start > size or start == position + 8:
                break
            header = records[position + 4 : start - 4]
            position = start + number(records, start - 4)[0]
            if position > size:
                break
            if MESSAGE_OP in header:
                conn, time = header.find(CONN_FIELD), header.find(TIME_FIELD)
                if conn >= 0 and time >= 0 and (name := name_of(number(header, conn + 9)[0])):
                    seconds, nanoseconds = pair(header, time + 9)
                    messages.append((name, seconds * 1_000_000_000 + nanoseconds, records[start:position]))
            elif wanted is None and (fields := _fields(header)).get(b"op") == CONNECTION:
                self._register(fields, records[start:position])
        return messages

    def _record(self, file: BinaryIO, offset: int) -> tuple[dict[bytes, bytes], int]:
        """The header of the record at `offset` and the length of its body, which comes next."""
        self.seek(file, offset)
        header = self.read(file, min(UINT32.unpack(file.read(4))[0], MAX_HEADER))
        return _fields(header), UINT32.unpack(file.read(4))[0]

    def _register(self, header: dict[bytes, bytes], body: bytes) -> None:
        fields = _fields(body)
        texts = header[b"topic"], fields[b"type"], fields.get(b"message_definition", b"")
        topic, type, definition = (text.decode(errors="replace") for text in texts)
        self.channels[_number(header[b"conn"])] = Topic.stored(topic, type, "ros1", definition)


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields = {}
    position = 0
    while position < len(header):
        (length,) = UINT32.unpack_from(header, position)
        position += 4 + length
        name, equals, value = header[position - length : position].partition(b"=")
        if not equals:
            raise DamagedData("a record's header is malformed")
        fields[name] = value
    return fields


def _number(value: bytes) -> int:
    return int.from_bytes(value[:8], "little")


def _time(value: bytes) -> int:
    return _number(value[:4]) * 1_000_000_000 + _number(value[4:])
