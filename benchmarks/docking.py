"""Several rovers approach the dock, in the same seeded worlds.

They share one driver and one detector, and differ only in which poses reach the driver: those that the
node forwards, with or without the dock's rough place, or those that win a vote of the latest frames.
"""

import argparse
import sys
import tempfile
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bayes_belief.config.load import load_config
from bayes_belief.errors import InputError
from bayes_belief.lab import topics
from bayes_belief.lab.gazebo import find_gazebo, gazebo
from bayes_belief.lab.labs import CONFIG, NO_MAP, DockLab
from bayes_belief.lab.live import live_beliefs
from bayes_belief.lab.local import LocalBeliefs
from bayes_belief.lab.scene import DICTIONARY
from bayes_belief.lab.session import Session
from bayes_belief.lab.simulator import Simulator
from bayes_belief.messages.images import ImageDetector

GATED, UNMAPPED = "Gated", "Gated, with no map"
VOTES = [(1, 1), (3, 5), (8, 10), (16, 20), (32, 40), (64, 80)]


class Vote:
    """Forwards the nearest detection if at least `needed` of the last `frames` frames had one."""

    def __init__(self, lab, needed, frames):
        self.id, self.needed, self.recent = lab.target.id, needed, deque(maxlen=frames)
        self.detector = ImageDetector(DICTIONARY, lab.target.size)

    def __call__(self, messages):
        frame = messages[-1].decode()
        if messages[-1].topic == topics.IMAGE:
            info = messages[-2].decode()
            self.detector.set_camera(info.k, info.d, info.distortion_model)
            picture = frame.height, frame.width, frame.encoding, frame.step, 0, frame.data
            found = [
                pose for id, pose in zip(*self.detector.detect_raw(*picture), strict=True) if id == self.id
            ]
        else:
            found = [(each.pose.position.x, 0.0, each.pose.position.z) for each in frame.markers]
        self.recent.append(bool(found))
        if not found or sum(self.recent) < self.needed:
            return []
        stamp = {"sec": frame.header.stamp.sec, "nanosec": frame.header.stamp.nanosec}
        position = dict(zip("xyz", min(found, key=lambda pose: pose[2]), strict=False))
        return [topics.encode(topics.FORWARDED, {"header": {"stamp": stamp}, "pose": {"position": position}})]


def approach(lab, simulator, beliefs):
    """Return the seconds from the dock coming into view to the first pose, or None if it did not dock."""
    simulator.reset()
    session, in_view = Session(lab, simulator, beliefs), None
    while not session.driver.outcome:
        frame = session.step().frame
        if in_view is None and lab.target in lab.world.in_view(frame.true_pose, lab.camera):
            in_view = frame.stamp
    docked = lab.succeeded(session.driver, frame.true_pose) and not lab.false_starts(session.driver)
    return (session.driver.starts[0][0] - in_view) / 1e9 if docked else None


def compare(install, seed, speed, folder):
    lab, results = DockLab(seed, speed), {}
    with ExitStack() as stack:
        rendered = install and stack.enter_context(gazebo(install, lab.world, lab.camera, seed, folder))

        def simulator():
            return rendered or Simulator(lab.world, seed, lab.camera, lab.flaws)

        for name, file in (GATED, CONFIG), (UNMAPPED, NO_MAP):
            (config := folder / file).write_text(lab.configs(images=bool(install))[file])
            if install:
                with live_beliefs(config, folder / "node.log") as node:
                    results[name] = approach(lab, simulator(), node)
            else:
                results[name] = approach(lab, simulator(), LocalBeliefs(load_config(config)))
        for vote in VOTES:
            results["{} of {}".format(*vote)] = approach(lab, simulator(), Vote(lab, *vote))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-gazebo", action="store_true", help="use the built-in simulator")
    parser.add_argument("--speeds", type=float, nargs="+", default=[0.5], help="metres a second")
    parser.add_argument("--seeds", type=int, default=20, help="how many worlds (default: 20)")
    args = parser.parse_args()
    install, met = None if args.no_gazebo else find_gazebo(), True
    print(
        f"Docked in {args.seeds} worlds:\n\n| Speed | {GATED} | Seconds to start | {UNMAPPED} | Best vote |"
    )
    print("|---" * 5 + "|")
    for speed in args.speeds:
        runs = []
        for seed in range(args.seeds):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(compare(install, seed, speed, Path(folder)))
        delays = {name: [run[name] for run in runs if run[name] is not None] for name in runs[0]}
        gated, unmapped = delays.pop(GATED), delays.pop(UNMAPPED)
        best = max(delays, key=lambda name: len(delays[name]))
        vote = f"{len(delays[best])} ({best})" if delays[best] else "0"
        print(
            f"| {speed} | {len(gated)} | {median(gated or [0]):.1f} | {len(unmapped)} | {vote} |", flush=True
        )
        met &= len(gated) >= 0.95 * args.seeds
    print(
        f"\nTarget: the gated rover docks in 95% of the worlds at each speed. {'Met.' if met else 'MISSED.'}"
    )
    return not met


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
