"""Other projects' message packages, for live tests on their real types.

Those that are not installed are built with colcon from the shipped definitions, once, under .cache/.
"""

import ctypes
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy
import pytest

from support.bags import write_msg_folders

PACKAGES = (
    "apriltag_msgs",
    "aruco_opencv_msgs",
    "ros2_aruco_interfaces",
    "rtabmap_msgs",
    "tf2_msgs",
    "vision_msgs",
)
CACHE = Path(__file__).parents[2] / ".cache" / "interfaces"

MANIFEST = """<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>For tests</description>
  <maintainer email="maintainers@example.org">The bayes_belief maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project({name} C CXX)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
if(NOT DEFINED ENV{{ROS_VERSION}})
  # The ROS wheels name include folders of the machine that built them.
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  set_property(TARGET ${{targets}} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  # Python needs none of the C++ code, which is slow to compile.
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endif()
file(GLOB definitions RELATIVE ${{CMAKE_CURRENT_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{definitions}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def load_packages():
    """Make PACKAGES importable here, and return the variables that do the same for a child process."""
    missing = [name for name in PACKAGES if not find_spec(name)]
    if not missing:
        return {}
    prefix = _cached_build(missing)
    modules = next(prefix.glob(f"**/*-packages/{missing[0]}")).parent
    sys.path.append(str(modules))
    for library in sorted((prefix / "lib").glob("*.so")):  # ROS opens them by name, and it is too late
        ctypes.CDLL(str(library))  # to change this process's search path
    return {"PYTHONPATH": modules, "LD_LIBRARY_PATH": prefix / "lib"}


def _cached_build(packages):
    from bayes_belief.bags.definitions import shipped  # needs rosbags, which `colcon test` may lack

    definitions = [shipped(name) for name in packages]
    recipe = definitions, Path(__file__).read_text(), sys.prefix, sys.version, numpy.__version__
    workspace = CACHE / hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    CACHE.mkdir(parents=True, exist_ok=True)
    with workspace.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one pytest worker builds, and the others wait
        if not (workspace / "done").exists():
            _skip_without_tools()
            shutil.rmtree(workspace, ignore_errors=True)
            _write_sources(workspace / "src", packages)
            colcon_build(workspace)
            (workspace / "done").touch()
    return workspace / "install"


def _skip_without_tools():
    found = {
        "a C++ compiler": shutil.which("c++"),
        "CMake": shutil.which("cmake"),
        "Python's headers": Path(sysconfig.get_path("include"), "Python.h").exists(),
        "colcon": find_spec("colcon_ros"),
    }
    if lacking := [name for name, path in found.items() if not path]:
        pytest.skip(f"building message packages needs {' and '.join(lacking)}")


def _write_sources(folder, packages):
    write_msg_folders(folder, packages)
    for name in packages:
        (folder / name / "package.xml").write_text(MANIFEST.format(name=name))
        (folder / name / "CMakeLists.txt").write_text(CMAKE.format(name=name))


def colcon_build(workspace):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", sys.prefix)
    options = {
        "BUILD_TESTING": "OFF",
        "Python3_EXECUTABLE": sys.executable,
        "CMAKE_INSTALL_RPATH": "$ORIGIN",
    }
    words = ["build", "--merge-install", "--cmake-args", *(f"-D{key}={v}" for key, v in options.items())]
    result = subprocess.run(
        [sys.executable, "-m", "colcon", *words],
        cwd=workspace,
        env=os.environ | {"AMENT_PREFIX_PATH": prefixes, "CMAKE_PREFIX_PATH": prefixes},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
