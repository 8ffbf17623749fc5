"""Damaged bags give messages, warnings or an InputError: nothing else, and in bounded time and memory.

BAYES_BELIEF_FUZZ sets how many damaged copies of each kind of bag are tried.
"""

import os
import random
import signal
import tracemalloc
from contextlib import suppress

import pytest

from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.reader import Bag
from bayes_belief.errors import InputError
from support.bags import APRILTAGS, apriltags, write_bag

ROUNDS = int(os.environ.get("BAYES_BELIEF_FUZZ", 60))
MESSAGES = [(f"/t{i % 2}", APRILTAGS, 1 + i, apriltags(1 + i, range(i * i % 29))) for i in range(12)]


def damage(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 3, 20])):
        busy = [dice.randrange(len(data)) for _ in range(30)]
        place = next((place for place in busy if data[place]), busy[0])  # padding is not worth hitting
        width = dice.choice([1, 1, 4, 8, 200])
        data[place : place + width] = dice.choice([bytes(width), b"\xff" * width, dice.randbytes(width)])
    return data[: dice.randrange(len(data))] if dice.random() < 0.3 else data


@pytest.fixture
def caps():
    def too_long(*_):
        pytest.fail("reading took over five seconds of processor time")

    previous = signal.signal(signal.SIGVTALRM, too_long)
    tracemalloc.start()
    yield lambda: signal.setitimer(signal.ITIMER_VIRTUAL, 5)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *[("mcap", None), ("mcap", "storage"), ("mcap", "message")],
        *[("sqlite3", None), ("sqlite3", "file")],
        *[("ros1", None), ("ros1", "lz4"), ("ros1", "bz2")],
    ],
)
def test_damaged_bags(tmp_path, caps, storage, compression):
    path = write_bag(tmp_path / "run", MESSAGES, storage, compression=compression)
    originals = {file: file.read_bytes() for file in Bag(path).files}
    parsed, read = set(), 0
    for seed in range(ROUNDS):
        dice = random.Random(seed)
        for file, data in originals.items():
            file.write_bytes(data if file.suffix == ".yaml" and seed % 4 else damage(data, dice))
        caps()
        with suppress(InputError), Bag(path) as bag:
            for name, time, data in bag.messages(bag.topics):
                assert (name in bag.topics, type(time), type(data)) == (True, int, bytes), seed
                read += 1
            for topic in {topic._replace(name="", count=0) for topic in bag.topics.values()} - parsed:
                parsed.add(topic)
                get_schemas(topic)
    assert read > 0
