"""What a replay found, for programs and for people."""

from collections.abc import Iterator
from typing import Any

from bayes_belief.errors import listing
from bayes_belief.outputs.diagnostics import is_too_slow
from bayes_belief.replay.forwarding import counts_text
from bayes_belief.replay.run import Replay
from bayes_belief.replay.survey import format_survey, summarize_survey
from bayes_belief.types import CONFIRMED

Summary = dict[str, Any]
_MOST_LINES = 20


def summarize(replay: Replay) -> Summary:
    """Return what `--json` prints."""
    tracker = replay.tracker
    return {
        "bag": str(replay.bag.path),
        "start": replay.start,
        "duration": round(max(tracker.clock.stamp - replay.start, 0.0), 6),
        "resets": tracker.reset_count,
        "beliefs": {name: _belief(replay, name) for name in tracker.beliefs},
        "sources": {name: _source(replay, name) for name in tracker.sources},
        "warnings": replay.warnings,
    }


def summary_text(summary: Summary) -> str:
    """Return the summary as a few lines of text, the end state first."""
    lines = [f"{summary['bag']}: {summary['duration']:.1f} s"]
    for name, belief in summary["beliefs"].items():
        lines += _belief_lines(name, belief)
    for name, source in summary["sources"].items():
        lines += _source_lines(name, source)
    return "\n".join(lines)


def _belief(replay: Replay, name: str) -> Summary:
    belief, start, first = replay.tracker.beliefs[name], replay.start, replay.ever_confirmed(name)
    last = {update.hypothesis: update for update in replay.decisions if update.belief == name}
    places = {id: place for id in first if (place := belief.leading_place(id))}
    return {
        "kind": belief.config.kind,
        "confirmed_at_end": list(belief.confirmed),
        "released": {id: round(u.time - start, 6) for id, u in last.items() if u.decision != CONFIRMED},
        "confirmed": list(first),
        "first_confirmed": {id: round(t - start, 6) for id, t in first.items()},
        "probabilities": dict(belief.get_top_hypotheses(replay.tracker.config.max_published)),
        "places": {id: {"frame": each.frame, "position": list(each.pose[:3])} for id, each in places.items()},
        "problems": belief.get_warnings(),
    } | summarize_survey(belief.get_survey(), start)


def _source(replay: Replay, name: str) -> Summary:
    source = replay.tracker.sources[name]
    statistics, forward = source.statistics, source.config.forward
    gate = {"topic": forward.topic, "id": getattr(forward, "id", None) or None} if forward else None
    return {
        "topic": source.config.topic,
        "messages": statistics.message_count,
        "bad": statistics.invalid_count,
        "last_error": statistics.last_error,
        "rate": statistics.rate and round(statistics.rate, 3),
        "times_stale": statistics.timeout_count,
        "too_slow": is_too_slow(source, replay.tracker.beliefs[source.belief_name]),
        "forward": gate and gate | replay.gates[name].figures(),
    }


def _belief_lines(name: str, belief: Summary) -> Iterator[str]:
    first, held, released = belief["first_confirmed"], belief["confirmed_at_end"], belief["released"]
    yield f"belief {name} ({belief['kind']}): {len(held):,} confirmed at the end, {len(released):,} released"
    yield from (f"  problem: {problem}" for problem in belief["problems"])
    if "landmarks" in belief:
        yield from format_survey(belief, _MOST_LINES)
        return
    width = max(map(len, first), default=0)
    for group in ([id for id in first if id not in released], list(released)):
        for id in group[:_MOST_LINES]:
            line = f"confirmed at {first[id]:.2f} s"
            line = f"released at {released[id]:.2f} s, first {line}" if id in released else line
            if place := belief["places"].get(id):
                line += "; at ({:.2f}, {:.2f}, {:.2f})".format(*place["position"])
                line += f" in {place['frame']}" * bool(place["frame"])
            yield f"  {id:>{width}}  {line}"
        if len(group) > _MOST_LINES:
            yield f"  and {len(group) - _MOST_LINES:,} more; --json lists all"
    if others := [f"{id} ({p:.4g})" for id, p in belief["probabilities"].items() if id not in first]:
        yield f"  never confirmed, with the last probability: {listing(others, 8)}"


def _source_lines(name: str, source: Summary) -> Iterator[str]:
    facts = [f"{source['messages']:,} messages"]
    facts += [f"{source['rate']:.1f} Hz"] if source["rate"] else []
    facts += [f"{source['bad']:,} bad"] if source["bad"] else []
    facts += [f"stale {source['times_stale']}x"] if source["times_stale"] else []
    facts += ["too slow ever to confirm"] if source["too_slow"] else []
    yield f"source {name} ({source['topic']}): {', '.join(facts)}"
    if gate := source["forward"]:
        subject = f"id {gate['id']}" if gate["id"] else "anything"
        facts = [counts_text(gate["forwarded"], gate["withheld"])]
        facts += [f"longest gap {gate['longest_gap']:.2f} s"] if gate["longest_gap"] else []
        if gate["longest_gate_gap"] is not None:
            facts.append(f"longest gate gap {gate['longest_gate_gap']:.2f} s")
        facts += [] if gate["forwarded"] or gate["withheld"] else [f"it never detected {subject}"]
        yield f"  gate to {gate['topic']}{f', for {subject}' * bool(gate['id'])}: {'; '.join(facts)}"
