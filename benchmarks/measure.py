"""Timing two things side by side, and printing the ratio beside its target."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))  # for `support`, which builds bags and messages

BAYES_BELIEF = str(Path(sys.executable).with_name("bayes-belief"))
Job = Callable[[], object]
_misses: list[str] = []


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def side_by_side(jobs: Sequence[Job], rounds: int = 5) -> list[float]:
    """Run the jobs in turns, so that a busy spell slows all alike, and return each one's median time."""
    times = [[seconds(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*words: object) -> Job:
    return lambda: subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL)


def report(label: str, ours: float, theirs: float, unit: str, target: float | None = None) -> None:
    """Print one row. The target is the highest ratio allowed."""
    ratio, verdict = ours / theirs, ""
    if target is not None:
        verdict = f"target {target:g}: {'met' if ratio <= target else 'MISSED'}"
        _misses.extend([] if ratio <= target else [label])
    print(f"{label:58}{ours:10.4g}{theirs:10.4g} {unit:3}{ratio:8.3g}  {verdict}", flush=True)


def finish() -> None:
    """Exit 1 if a target was missed."""
    sys.exit(f"missed: {'; '.join(_misses)}" if _misses else 0)
