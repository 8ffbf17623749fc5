"""Telling which version of a type a bag with no definitions was recorded with."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.reader import Bag
from bayes_belief.errors import InvalidMessageError
from bayes_belief.messages.field_reader import Reader, make_reader
from bayes_belief.messages.schema import MessageSchema


def find_schema(bag: Bag, topic: str, msg_paths: Sequence[Path] = ()) -> MessageSchema:
    """Return the newest layout that a topic's messages fit. They are read only if there is a choice."""
    schemas = get_schemas(bag.topics[topic], msg_paths)
    if len(schemas) == 1:
        return schemas[0]
    readers = dict(enumerate(map(make_reader, schemas)))
    for _, _, data in bag.messages([topic]):  # one that fits none decides nothing
        readers = {index: read for index, read in readers.items() if _fits(read, data)} or readers
        if len(readers) == 1:
            break
    return schemas[min(readers)]


def misfits(schema: MessageSchema, payloads: Iterable[bytes]) -> int:
    """Count the payloads that do not fit a layout. An empty one says nothing about it."""
    read = make_reader(schema)
    return sum(not _fits(read, data) for data in payloads if data)


def _fits(read: Reader, data: bytes) -> bool:
    try:
        read(data)
    except InvalidMessageError:
        return False
    return True
