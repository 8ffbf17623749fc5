"""The docking tutorial's commands print what the page says, on the shipped example."""

import re
import shutil
from pathlib import Path

from support.runs import command

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/docking-tutorial.md").read_text()


def test_the_tutorial(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/docking", tmp_path / "docking"))
    (first, _), *steps = re.findall(r"(?s)\$ bayes-belief (.*?)\n(.*?)```", PAGE)
    words, config = first.split(" > ")
    status, text, errors = command(capsys, *words.split())
    commented = re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1]
    assert (status, errors, commented in text) == (0, "", True)
    Path(config).write_text(text := text.replace(commented, commented.replace("# ", "")))
    assert len(steps) == 3
    for words, output in steps:
        assert command(capsys, *words.split()) == (0, output, "")
    assert "within: 0.09" in Path("approach.belief.yaml").read_text()  # no reflection went out
    Path(config).write_text(text.replace("id: 7", "id: 23"))
    assert command(capsys, "test", ".")[0] == 1
