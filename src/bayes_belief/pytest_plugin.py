"""Lets pytest collect `*.belief.yaml`, and offers the fixture `belief_replay`.

Every pytest run in the environment loads this module, so it imports the rest only when a test runs.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from bayes_belief.expectations.asserting import CheckedRun

_SUFFIX = ".belief.yaml"
_HAS_PATHLIB = hasattr(pytest, "version_tuple")  # from pytest 7; Humble has 6.2


class BeliefFile(pytest.File):
    def collect(self) -> Iterator["BeliefItem"]:
        """Yield one test for the whole file, so that only one worker reads its bag."""
        yield BeliefItem.from_parent(self, name="expect")


class BeliefItem(pytest.Item):
    def runtest(self) -> None:
        from bayes_belief.expectations.suite import check_file

        result = check_file(_file_of(self))
        for warning in result.warnings:
            warnings.warn(f"{result.path}: {warning}", stacklevel=1)
        if result.error or result.failures:
            pytest.fail(result.error or "\n\n".join(result.failures), pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        return str(_file_of(self)), 0, f"expectations of {_file_of(self).name}"


def _collect(file_path: Path, parent: pytest.Collector) -> BeliefFile | None:
    return BeliefFile.from_parent(parent, path=file_path) if file_path.name.endswith(_SUFFIX) else None


def _collect_in_pytest_6(path: Any, parent: pytest.Collector) -> BeliefFile | None:
    return BeliefFile.from_parent(parent, fspath=path) if path.basename.endswith(_SUFFIX) else None


pytest_collect_file = _collect if _HAS_PATHLIB else _collect_in_pytest_6


@pytest.fixture
def belief_replay(request: pytest.FixtureRequest) -> Callable[..., "CheckedRun"]:
    """Replay a bag through a configuration, both relative to the test's file, for assertions."""
    from bayes_belief.config.load import load_config
    from bayes_belief.expectations.asserting import CheckedRun

    def replay(
        bag: Path | str, config: Path | str, *, namespace: str = "/", msg_paths: Sequence[Path | str] = ()
    ) -> CheckedRun:
        home = _file_of(request.node).parent
        settings, folders = load_config(home / config, namespace), [home / path for path in msg_paths]
        run = CheckedRun(home / bag, home / config, settings, namespace=namespace, msg_paths=folders)
        if run.source_problems:
            pytest.fail("\n".join(run.source_problems), pytrace=False)
        return run

    return replay


def _file_of(node: Any) -> Path:
    return Path(node.path if _HAS_PATHLIB else node.fspath)
