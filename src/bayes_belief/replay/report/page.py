"""The report of a replay."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayes_belief.config.load import load_config
from bayes_belief.files import HTML, atomic_write, check_outputs
from bayes_belief.keyframes import format_pair
from bayes_belief.names import resolve_topic
from bayes_belief.replay.report.closure_rows import TermLog
from bayes_belief.replay.report.closures import make_closures_section
from bayes_belief.replay.report.gate import GateRecorder, add_gate_table
from bayes_belief.replay.report.lanes import make_lanes_section
from bayes_belief.replay.report.maps import MapRecorder
from bayes_belief.replay.report.poses import make_detection_layers, make_pose_plots
from bayes_belief.replay.report.series import Series
from bayes_belief.replay.report.shell import Section, Table, render_page
from bayes_belief.replay.run import Replay
from bayes_belief.replay.scoring import Comparison, Scorer
from bayes_belief.replay.spans import spans_of
from bayes_belief.replay.summary import summarize
from bayes_belief.settings.common import Config
from bayes_belief.settings.sources import PeriodicConfig
from bayes_belief.types import InputEvent, LoopCandidate, StepResult

_MAX_LANES_ABOVE_MAP = 4  # with more lanes, the map comes first so that it stays visible


def write_report(
    bag: Path, config: Config | Path, output: Path, *, truth: Path | Sequence[Path] | None = None,
    title: str | None = None, notes: Sequence[str] = (), failure: str = "", namespace: str = "/",
    msg_paths: Sequence[Path] = (),
) -> dict[str, Any]:  # fmt: skip
    """Replay `bag`, write its report to `output`, and return the summary that `--json` prints.

    `truth` is a truth file, or one file per format. `notes` are paragraphs of plain text under the title.
    `failure` is a paragraph that describes how the run failed.
    """
    truths = [truth] if isinstance(truth, Path) else list(truth or ())
    inputs = truths if isinstance(config, Config) else [*truths, config]
    settings = config if isinstance(config, Config) else load_config(config, namespace)
    with Replay(bag, settings, namespace=namespace, msg_paths=msg_paths) as replay:
        check_outputs([(output, HTML)], [*inputs, *replay.inputs])
        report = Report(replay, truths)
        for result in replay.steps():
            report.process_step(result)
        page = report.html(title, notes, failure)
    with atomic_write(output, HTML) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")
    return summarize(replay) | ({"truth": report.scorer.figures()} if truths else {})


class Report:
    """Pass each step of `replay` to `process_step`, then call `html`. Warnings are added to the replay's."""

    def __init__(self, replay: Replay, truths: Sequence[Path] = ()) -> None:
        self._replay, self.scorer = replay, Scorer(replay, truths)
        self._recorder = recorder = self.scorer.recorder
        tracker = replay.tracker
        tracker.set_details(True)
        self._series = {
            name: Series(belief.get_series_name, downsample=name not in recorder.events)
            for name, belief in tracker.beliefs.items()
        }
        recorder.listeners = {name: series.add for name, series in self._series.items()}
        self._maps = {
            name: MapRecorder(tracker.beliefs[name], _count_messages(replay, name))
            for name in recorder.decided
        }
        self._scores: dict[str, dict[str, float]] = {name: {} for name in recorder.events}
        self._term_logs = {name: TermLog(tracker.beliefs[name]) for name in recorder.events}
        self._belief_by_source = {name: source.belief for name, source in tracker.config.sources.items()}
        self._gates = {name: GateRecorder() for name in tracker.beliefs}
        self._gate_by_source = {
            source: self._gates[belief]
            for source, belief in self._belief_by_source.items()
            if source in replay.gates and belief in recorder.decided
        }
        self._grids = [map_recorder.heat for map_recorder in self._maps.values() if map_recorder.heat]
        self._uses_observations = bool(tracker.config.pose or self._scores or self._grids)

    def process_step(self, result: StepResult) -> None:
        self._recorder.process_step(result)
        for term_log in self._term_logs.values():
            term_log.add_updates(result.updates)
        if self._uses_observations:
            for event in result.events:
                self._record_event(event)
            for grid in self._grids:
                grid.finish_step()
        for gate_result in result.gate_results:
            if gate := self._gate_by_source.get(gate_result.source):
                gate.record_result(gate_result, gate_result.time + self._recorder.passes[-1].shift)

    def html(self, title: str | None = None, notes: Sequence[str] = (), failure: str = "") -> str:
        replay, recorder, comparisons = self._replay, self._recorder, self.scorer.comparisons()
        start_time, summary = replay.start, summarize(replay)
        window = min(recorder.first_frame - start_time, 0.0), max(recorder.end - start_time, 0.0)
        sections = []
        for name, belief in replay.tracker.beliefs.items():
            series, comparison = self._series[name], comparisons[name]
            if name in recorder.events:
                rows = self._term_logs[name].make_rows(recorder.events[name])
                section = make_closures_section(
                    belief, rows, series, comparison, start_time, self._scores[name]
                )
            else:
                section = self._make_timed_section(name, comparison, window)
            section.faults += comparison.faults
            gates = {
                source: summary["sources"][source]["forward"]
                for source in replay.tracker.config.get_belief_sources(name)
            }
            add_gate_table(
                section, {source: gate for source, gate in gates.items() if gate}, self._gates[name]
            )
            new_warnings = (
                problem
                for problem in belief.get_warnings()
                if not any(problem in warning for warning in summary["warnings"])
            )
            section.facts += [f"At the end: {problem}." for problem in new_warnings]
            section.facts += [f"Against the truth: {comparison.labelled}"] if comparison.labelled else []
            sections.append(section)
        subtitle = (
            f"{window[1] - window[0]:,.1f} s. Times count from the first message, stamped {start_time:.3f}."
        )
        if any(row.raw is not None for section in sections for row in section.rows):
            subtitle += " Raw is what trusting each detection would have done."
        return render_page(
            title or replay.bag.path.resolve().name,
            [*sections, self._make_sources_section(summary)],
            subtitle=subtitle,
            notes=notes,
            warnings=summary["warnings"],
            failure=failure,
            window=window,
        )

    def _make_timed_section(self, name: str, comparison: Comparison, window: tuple[float, float]) -> Section:
        """Return the section of a belief that has lanes, with its maps and the poses of its gates."""
        belief, start_time, gate = self._replay.tracker.beliefs[name], self._replay.start, self._gates[name]
        section = make_lanes_section(belief, self._series[name], self._recorder, comparison, start_time, gate)
        detections, (lanes,) = make_detection_layers(gate), section.plots
        maps = self._maps[name].make_plots(window, start_time, detections)
        timelines = [lanes, *make_pose_plots(detections, start_time)]
        is_map_first = self._maps[name].heat or len(lanes["lanes"]) > _MAX_LANES_ABOVE_MAP
        section.plots = [*maps, *timelines] if is_map_first else [*timelines, *maps]
        return section

    def _record_event(self, event: InputEvent) -> None:
        belief, observation = self._belief_by_source[event.source], event.observation
        if belief in self._maps and observation is not None:
            self._maps[belief].record_event(self._recorder.to_run_time(event), event)
        elif isinstance(observation, LoopCandidate) and observation.score is not None:
            self._scores[belief].setdefault(
                format_pair(observation.query, observation.match), observation.score
            )

    def _make_sources_section(self, summary: dict[str, Any]) -> Section:
        rows = []
        for name, source in summary["sources"].items():
            gaps = spans_of(self._recorder.stale[name], self._recorder.end)
            faults = {
                "no messages": not source["messages"],
                "too slow ever to confirm": source["too_slow"],
                source["last_error"]: source["last_error"],
                "fell silent": source["times_stale"],
            }
            rows.append(
                [
                    name,
                    source["topic"],
                    f"{source['messages']:,}",
                    f"{source['rate']:.1f} Hz" if source["rate"] else "",
                    f"{source['bad']:,}",
                    f"{len(gaps)}× for {(gaps[:, 1] - gaps[:, 0]).sum():.1f} s" if len(gaps) else "never",  # noqa: RUF001
                    next((fault for fault, applies in faults.items() if applies), "ok"),
                ]
            )
        header = "Source", "Topic", "Messages", "Rate", "Bad", "Stale", "State"
        faulty_indices = [index for index, row in enumerate(rows) if row[-1] != "ok"]
        return Section("Sources", tables=[Table("", header, rows, faulty_indices, answers=("State",))])


def _count_messages(replay: Replay, belief: str) -> int:
    """Return the number of frames for `belief`, according to the bag's metadata."""
    names = (
        (source.trigger_topic if isinstance(source, PeriodicConfig) else None) or source.topic
        for source in replay.tracker.config.get_belief_sources(belief).values()
    )
    topics = (replay.bag.topics.get(resolve_topic(name, replay.namespace)) for name in names if name)
    return sum(topic.count or 0 for topic in topics if topic)
