"""The expectations file of a run, for `bayes-belief test`. It holds what should have happened."""

from collections.abc import Iterator

from bayes_belief.lab.driving import Change
from bayes_belief.lab.labs import CONFIG, DockLab, SearchLab
from bayes_belief.lab.record import Record

BAG = "bag"
GRACE = 3.0  # seconds from the dock coming into view to its confirmation


def expectations_text(record: Record) -> str:
    lines = [f"bag: {BAG}", f"config: {CONFIG}", "expect:", *(f"  - {line}" for line in _expected(record))]
    return "\n".join(lines) + "\n"


def _expected(record: Record) -> Iterator[str]:
    lab = record.lab
    if isinstance(lab, SearchLab):
        yield f"{{belief: target, only_confirmed: [{lab.hidden_in}]}}"
        yield f"{{belief: target, hypothesis: {lab.hidden_in}, confirmed_by: {_since(record, _end(record))}}}"
        return
    assert isinstance(lab, DockLab)
    about = f"belief: dock, hypothesis: {lab.target.id}"
    yield f"{{belief: dock, only_confirmed: [{lab.target.id}]}}"
    if lab.one_look:
        looks = [item.stamp for step in record.steps for item in step.news if isinstance(item, Change)]
        for stamp in looks[:1]:
            at = _since(record, stamp / 1e9 + 0.05)
            yield f"{{{about}, at: {at}, probability: 0.2963, within: 0.0001}}  # a first hit"
        return
    near = "near: [{:.2f}, {:.2f}], within: 0.5".format(*lab.target.place)
    yield f"{{source: camera, {near}, frame: odom}}  # every forwarded pose is the dock's"
    for start, _ in record.in_view(lab.target)[:1]:
        deadline = _since(record, min(start + GRACE, _end(record)))
        yield f"{{{about}, confirmed_by: {deadline}}}  # {GRACE:g} s after the dock came into view"


def _end(record: Record) -> float:
    return record.steps[-1].frame.stamp / 1e9


def _since(record: Record, time: float) -> str:
    """Expectations count from the first frame."""
    return f"{time - record.steps[0].frame.stamp / 1e9:.2f}"
