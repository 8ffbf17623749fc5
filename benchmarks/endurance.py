"""Memory over a long run: `endurance.py week`, `closures` or `live`, each in a process of its own."""

import itertools
import math
import os
import random
import sys
from pathlib import Path

from bayes_belief import Tracker
from measure import finish, report

FLAT = 1.05  # the most that memory may grow after the first reading
START, HOUR, WEEK = 1_700_000_000.0, 3600, 7 * 24 * 3600
SETTINGS = {
    "beliefs": {"tag": {"kind": "marker", "ids": ["dock"]}, "loop": {"kind": "loop_closure"}},
    "sources": {
        "camera": {"belief": "tag", "topic": "detections"},
        "place": {"belief": "loop", "run": {"steady_ratio": 2.0}},
    },
}


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def report_week(label: str, hourly: list[float]) -> None:
    report(label, max(hourly), hourly[0], "MB", FLAT)
    for day in range(7):
        print(f"  peak of day {day + 1}: {max(hourly[24 * day : 24 * day + 24]):.1f} MB")


def week(rate: int = 30) -> None:
    """Four tags in view, a ghost and a loop candidate each second, and no id or candidate ever again."""
    tracker, chance, ghosts = (
        Tracker.from_dict(SETTINGS, details=False),
        random.Random(0),
        itertools.count(10**9),
    )
    memory, background = [], []
    for second in range(WEEK):
        ids, t = [second // 5 + k for k in range(4)], START + second
        for i in range(rate):
            tracker.observe("camera", t + i / rate, ids=ids if i else [*ids, next(ghosts)])
        tracker.observe("place", t + 1 - 1 / rate, query=10**7 + second, match=chance.randrange(10**6))
        if second % HOUR == HOUR - 1:
            memory.append(resident_megabytes(os.getpid()))
            background.append(tracker.probability("tag", "dock"))
            assert all(tracker.is_confirmed("tag", id) for id in ids)
    assert math.isclose(min(background), max(background), rel_tol=1e-5), "a value drifted"
    report_week("Tracker's peak memory in a week / after an hour", memory)


def closures() -> None:
    """A tenth of the candidates are in true runs. Confirmed ones are kept, so that they can be retracted."""
    tracker, chance, memory = Tracker.from_dict(SETTINGS, details=False), random.Random(0), []
    for second in range(WEEK):
        match = second if second % 200 < 20 else chance.randrange(10**6)
        tracker.observe("place", START + second, query=10**7 + second, match=match)
        if second % HOUR == HOUR - 1:
            memory.append(resident_megabytes(os.getpid()))
    assert len(tracker.beliefs["loop"].confirmed) > 10_000
    report_week("The same with true loops, which are kept", memory)


def live(minutes: int = 10, rate: int = 3000) -> None:
    """Four tags in view, one of which changes every second."""
    from live_rig import rig, stream  # late, so that rclpy does not pad the other figures
    from recordings import APRILTAGS, tag_frame

    with rig() as session:
        node = session.start(SETTINGS)
        camera, health = session.publisher("detections", APRILTAGS), session.health()
        session.listen("bayes_belief/beliefs")
        memory, sent = [], 0
        for _ in range(2 * minutes):
            sent += stream(camera, lambda t: tag_frame(t, [int(t) % 1000 + k for k in range(4)]), rate, 30)
            memory.append(resident_megabytes(node.process.pid))
        session.until(lambda: int(health().get("messages", 0)) + int(health().get("dropped", 0)) == sent)
        print(f"{sent:,} messages, {health()['dropped']} dropped")
    report(
        f"Node's peak memory in {minutes} min at {rate:,} Hz / after 30 s", max(memory), memory[0], "MB", FLAT
    )


if __name__ == "__main__":
    {"week": week, "closures": closures, "live": live}[sys.argv[1]]()
    finish()
