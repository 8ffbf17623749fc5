"""Find Gazebo, and drive a headless one frame by frame."""

import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from bayes_belief.errors import InputError
from bayes_belief.lab.processes import keep, running
from bayes_belief.lab.scene import COLUMNS, PHYSICS_STEP, ROWS, write_scene
from bayes_belief.lab.simulator import Velocity
from bayes_belief.lab.world import Camera, Pose, World

BRIDGE = Path(__file__).with_name("bridge.py")
PATIENCE = 120.0  # seconds to wait for one frame
WAY_OUT = "or run the lab on the built-in simulator with --no-gazebo"


class Install(NamedTuple):
    gz: Path
    python: Path  # one that has Gazebo's bindings
    environment: dict[str, str]


class Picture(NamedTuple):
    stamp: int  # nanoseconds of simulated time
    pose: Pose  # by wheel odometry
    true_pose: Pose
    pixels: "np.ndarray[Any, np.dtype[np.uint8]]"  # rows, columns, RGB

    def grey(self) -> bytes:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY).tobytes()


def find_gazebo() -> Install:
    """Look in the prefix $BAYES_BELIEF_GAZEBO if set; else in the checkout's .gazebo, then on the PATH."""
    named = os.environ.get("BAYES_BELIEF_GAZEBO")
    folders = [str(Path(named or Path(__file__).parents[3] / ".gazebo").absolute() / "bin")]
    found = shutil.which("gz", path=os.pathsep.join(folders if named else folders + os.get_exec_path()))
    if not found:
        where = f"in {named}, which BAYES_BELIEF_GAZEBO names" if named else "on this machine"
        raise InputError(f"Gazebo is not installed {where}; install it with `make gazebo`, {WAY_OUT}")
    gz = Path(found)
    environment = _environment(gz.parents[1])
    for python in (gz.with_name("python3"), Path(sys.executable), Path("/usr/bin/python3")):
        check = [str(python), str(BRIDGE), "--check"]
        if python.exists() and subprocess.run(check, env=environment, capture_output=True).returncode == 0:
            return Install(gz, python, environment)
    raise InputError(
        f"{gz} has no Python bindings for gz-transport (Harmonic or later); "
        f"install a Gazebo that has them with `make gazebo`, {WAY_OUT}"
    )


def private_transport() -> dict[str, str]:
    """Return the variables that keep gz-transport on localhost, in a partition of its own."""
    return {"GZ_IP": "127.0.0.1", "GZ_RELAY": "", "GZ_PARTITION": f"bayes_belief_{uuid.uuid4().hex}"}


def _environment(prefix: Path) -> dict[str, str]:
    environment = dict(os.environ)
    if (prefix / "conda-meta").is_dir():
        # A conda prefix brings its own libraries, which those of a ROS install must not shadow.
        for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "GZ_CONFIG_PATH"):
            environment.pop(name, None)
        environment["PATH"] = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])
        environment["OGRE2_RESOURCE_PATH"] = str(prefix / "lib" / "OGRE-Next")
        environment.setdefault("__EGL_VENDOR_LIBRARY_DIRS", str(prefix / "share/glvnd/egl_vendor.d"))
    return environment


class Gazebo:
    """A running world, paused between steps."""

    def __init__(
        self,
        bridge: "Connection[Any, Any]",
        server: "subprocess.Popen[bytes]",
        log: Path,
        grain: float,
        seed: int,
    ) -> None:
        self._bridge, self._server, self._log = bridge, server, log
        self._grain, self._seed = grain, seed
        self._answer(
            "Gazebo drew no picture, so its renderer (ogre2 over EGL) is probably missing",
            "install Mesa (libegl-mesa0, or conda-forge's mesa-llvmpipe)",
        )

    def step(self, velocity: Velocity) -> Picture:
        """Drive for one frame's time, then take a picture."""
        frame = self._ask(tuple(velocity))
        pixels = np.frombuffer(frame["pixels"], np.uint8).reshape(ROWS, COLUMNS, 3)
        # Gazebo's own noise shares one generator between threads, so its seed does not repeat a run.
        noise = np.random.default_rng([self._seed, frame["stamp"]]).standard_normal(
            (ROWS, COLUMNS, 1), np.float32
        )
        pixels = np.clip(pixels + self._grain * noise + 0.5, 0, 255).astype(np.uint8)
        return Picture(frame["stamp"], Pose(*frame["pose"]), Pose(*frame["true_pose"]), pixels)

    def reset(self) -> None:
        """Put the rover and the clock back to the start."""
        self._ask("reset")

    def _ask(self, request: object) -> Any:
        with suppress(ConnectionError):  # the missing answer tells of it
            self._bridge.send(request)
        return self._answer("Gazebo stopped", "try again")

    def _answer(self, trouble: str, advice: str) -> Any:
        for _ in range(int(PATIENCE * 10)):
            try:
                if self._bridge.poll(0.1):
                    return self._bridge.recv()
            except (EOFError, ConnectionError):
                break
            if self._server.poll() is not None:
                break
        raise InputError(f"{trouble} (its log is {keep(self._log)}); {advice}, {WAY_OUT}")


@contextmanager
def gazebo(install: Install, world: World, camera: Camera, seed: int, folder: Path) -> Iterator[Gazebo]:
    """Run `world` for the length of the block. Its files and Gazebo's log go into `folder`."""
    scene, log = write_scene(world, camera, folder), folder / "gazebo.log"
    server = [str(install.gz), "sim", "-s", "--headless-rendering", str(scene.absolute())]
    ours, theirs = Pipe()
    timing = [str(10**9 // camera.rate), str(round(PHYSICS_STEP * 1e9))]
    bridge = [str(install.python), str(BRIDGE), str(theirs.fileno()), *timing]
    environment = install.environment | private_transport()
    with (
        ours,
        running(server, environment, log) as process,
        running(bridge, environment, log, [theirs.fileno()]),
    ):
        theirs.close()
        yield Gazebo(ours, process, log, camera.grain, seed)
