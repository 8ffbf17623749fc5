"""Configurations for tests, and running the command line in this process."""

import csv

import yaml

from bayes_belief import Tracker
from bayes_belief.cli.main import main

PLAIN_BELIEF = {"memory": float("inf")}
PLAIN_SOURCE = {"correlation_time": 0.0}


def marker_settings(belief=None, source=None, **top):
    """One marker belief, `tag`, with one source, `camera`, on `detections`."""
    return {
        "beliefs": {"tag": {"kind": "marker", **(belief or {})}},
        "sources": {"camera": {"belief": "tag", "topic": "detections", **(source or {})}},
        **top,
    }


def plain_settings(belief=None, source=None, **top):
    """The same, in a world that never changes and with independent frames."""
    return marker_settings(PLAIN_BELIEF | (belief or {}), PLAIN_SOURCE | (source or {}), **top)


def marker_tracker(belief=None, source=None, **top):
    return Tracker.from_dict(marker_settings(belief, source, **top))


def write_config(path, settings):
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": settings}}))
    return path


def replay_csv(bag, config, *options):
    """Replay through the command line, and return the CSV's bytes."""
    table = config.with_suffix(".csv")
    assert main(["replay", *map(str, [bag, "--config", config, "--csv", table, *options])]) == 0
    return table.read_bytes()


def replay_rows(bag, settings, *options):
    """The same as rows, for settings or the path of a configuration."""
    config = write_config(bag.parent / "config.yaml", settings) if isinstance(settings, dict) else settings
    return list(csv.DictReader(replay_csv(bag, config, *options).decode().splitlines()))


def decisions(updates):
    return [(update.hypothesis, update.decision) for update in updates if update.decision]
