"""package.xml as bloom and rosdep read it."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
KEYS = {
    each.text for each in ElementTree.parse(ROOT / "package.xml").getroot() if each.tag.endswith("depend")
}
RENAMED = {"cv2": "python3-opencv"}


def test_no_key_needs_pip():
    """bloom refuses a package that depends on one."""
    assert [key for key in KEYS if key.endswith("-pip")] == []


def test_every_import_and_every_launched_package_is_declared():
    text = "".join(file.read_text() for folder in ("src", "launch") for file in (ROOT / folder).rglob("*.py"))
    imported = re.findall(
        r"(?m)^ *(?:import (\w+)[\w.]*(?: as \w+)?|from (\w+)[\w.]* import .*?)(?: +#.*)?$", text
    )
    names = {first or second for first, second in imported} | set(re.findall(r'package="(\w+)"', text))
    names -= {
        *sys.stdlib_module_names,
        "bayes_belief",
        "rosbags",
        "gz",
    }  # docs/install.md tells of the last two
    assert {name for name in names if not {name, f"python3-{name}", RENAMED.get(name)} & KEYS} == set()
