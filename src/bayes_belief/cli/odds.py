"""`bayes-belief odds`: what a detector's rates mean."""

import argparse
from dataclasses import replace
from pathlib import Path

from bayes_belief.config.load import load_config, make_config
from bayes_belief.errors import InputError, suggest
from bayes_belief.files import check_outputs
from bayes_belief.odds import text
from bayes_belief.odds.model import Detector, detector_of, timing
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import Setting, settings_of
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig
from bayes_belief.settings.sources import RatedConfig

_NUMBERS = {
    "detection_rate": Setting("number", None, "the probability of a hit if the hypothesis is true", "(0, 1]"),
    "false_alarm_rate": Setting(
        "number", None, "the probability of a hit if the hypothesis is false", "[0, 1)"
    ),
    "prior": Setting("number", None, "the probability of the hypothesis before the frame", "[1e-15, 1)"),
    "frame_rate": Setting(
        "number", None, "frames per second (default: 1 / frame_period, or 30)", "[0.0001, 10000]"
    ),
}
_USUAL_VOTE, _USUAL_FRAME_RATE = (3, 5), 30.0
_DEFAULTS = {"beliefs.marker.kind": "marker", "sources.detector.belief": "marker"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The options override --config, which overrides the defaults of a marker belief."
    for key, declared in _NUMBERS.items():
        parser.add_argument(_option(key), metavar="HZ" if key == "frame_rate" else "P", help=declared.meaning)
    parser.add_argument("--vote", nargs=2, metavar=("K", "N"), help="require K hits in N frames")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a ROS parameter file")
    parser.add_argument(
        "--source", metavar="NAME", help="a source in that file (default: all that have rates)"
    )
    parser.add_argument("--namespace", default="/", help="the node's namespace in that file")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="plot the posterior against the prior, as PNG, SVG or PDF"
    )


def run(args: argparse.Namespace) -> int:
    given = {
        key: declared.convert(_option(key), getattr(args, key))
        for key, declared in _NUMBERS.items()
        if getattr(args, key) is not None
    }
    frame_rate = given.pop("frame_rate", None)
    vote = settings_of(MarkerSourceConfig)["vote"].convert("--vote", args.vote or [])
    if vote and vote[0] > vote[1]:
        raise InputError("--vote takes the frames needed, then all the frames, such as `--vote 3 5`")
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {args.plot} must end in .png, .svg or .pdf")
    config = load_config(args.config, args.namespace) if args.config else make_config(_DEFAULTS)
    detectors, sections = {}, []
    for source in _chosen(config, args.source):
        detector = _checked(replace(detector_of(config, source), **given))
        _, d, f = detector.hit
        source = replace(source, detection_rate=d, false_alarm_rate=f)
        title = f"{source.name}: detection rate {d:g}, false-alarm rate {f:g}"
        detectors[title] = detector
        sections += [[title], *_sections(config, source, detector, vote, frame_rate)]
    if args.plot:
        from bayes_belief.odds.plot import PLOT, save_plot

        check_outputs([(args.plot, PLOT)], filter(None, [args.config, *config.files]))
        save_plot(args.plot, detectors)
    print("\n\n".join("\n".join(lines) for lines in sections))
    return 0


def _sections(
    config: Config, source: RatedConfig, detector: Detector, vote: tuple[int, ...], frame_rate: float | None
) -> list[list[str]]:
    belief = config.beliefs[source.belief]
    sections = [text.one_look(detector, belief.confirm_threshold)]
    if not (isinstance(belief, MarkerConfig) and isinstance(source, MarkerSourceConfig)):
        return [*sections, text.vote(detector, *vote)] if vote else sections
    source = replace(source, vote=vote or source.vote)
    sections.append(text.vote(detector, *(source.vote or _USUAL_VOTE)))
    frame_rate = frame_rate or (1 / source.frame_period if source.frame_period else _USUAL_FRAME_RATE)
    try:
        if detector.detection_rate == 1 or detector.false_alarm_rate == 0:
            raise InputError("it takes no rate of exactly 0 or 1")
        frames = timing(belief, source, detector.prior, frame_rate)
    except InputError as error:
        return [*sections, [f"A marker belief would refuse these settings: {error}"]]
    return [*sections, text.over_time(frames, belief, source, frame_rate)]


def _chosen(config: Config, name: str | None) -> list[RatedConfig]:
    rated = {key: s for key, s in config.sources.items() if isinstance(s, RatedConfig)}
    if not rated:
        raise InputError("no source has a detection rate, since a one_of belief has likelihoods instead")
    if name is not None and name not in rated:
        raise InputError(f"--source: no source with rates is named '{name:.60}'; {suggest(name, rated)}")
    return [rated[name]] if name else list(rated.values())


def _checked(detector: Detector) -> Detector:
    if detector.detection_rate <= detector.false_alarm_rate:
        raise InputError(
            f"the detection rate ({detector.detection_rate:g}) must be above the false-alarm rate "
            f"({detector.false_alarm_rate:g}); are they swapped?"
        )
    return detector


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")
