"""What a command may replace, and what a closed pipe or a signal leaves behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.bags import write_bag
from support.runs import command, frames, write_config, write_run

PROGRAM = sys.executable, "-m", "bayes_belief"
FAILING = "bag: bag\nconfig: rover.yaml\nexpect: [{belief: tag, only_confirmed: [9]}]\n"
GREEN = '<?xml version="1.0"?>\n<testsuites failures="0"/>'


@pytest.fixture
def replay(tmp_path):
    bag, config = write_run(tmp_path)
    return "replay", bag, "--config", config


@pytest.mark.parametrize("option", ["--csv", "--report"])
@pytest.mark.parametrize("content", [b"id,start,end\n7,1,2\n", b"\x89MCAP0\r\n\xff", b"time,belief\n"])
def test_an_output_replaces_only_a_file_of_its_own_kind(tmp_path, capsys, replay, option, content):
    (output := tmp_path / "output").write_bytes(content)
    status, _, errors = command(capsys, *replay, option, output)
    assert (status, "so it is kept" in errors, output.read_bytes()) == (2, True, content)
    output.write_bytes(b"")
    output.chmod(0o600)
    assert [command(capsys, *replay, option, output)[0] for _ in range(2)] == [0, 0]
    assert output.stat().st_size > 1000
    assert output.stat().st_mode & 0o777 == 0o600


def test_junit_spares_other_xml(tmp_path, capsys):
    (manifest := tmp_path / "package.xml").write_text(text := '<?xml version="1.0"?>\n<package/>')
    assert (command(capsys, "test", tmp_path, "--junit", manifest)[0], manifest.read_text()) == (2, text)


@pytest.mark.parametrize(("mode", "kept"), [("a", ["earlier"]), ("w", [])])
def test_standard_output_in_a_file_is_appended_to(tmp_path, replay, mode, kept):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open(mode) as file:
        subprocess.run([*PROGRAM, *replay, "--csv", "/dev/stdout"], stdout=file, check=True)
    lines = log.read_text().splitlines()
    assert lines[: len(kept) + 1] == [*kept, "time,belief,hypothesis,probability,confirmed"]
    assert any(line.startswith("belief tag") for line in lines[100:])


def test_a_missing_package_is_named_with_its_remedy(replay):
    script = "import sys; sys.modules['rosbags'] = None; import bayes_belief.__main__"
    result = subprocess.run([sys.executable, "-c", script, *replay], capture_output=True, text=True)
    assert (result.returncode, "pip install rosbags" in result.stderr) == (2, True)


def into_a_closed_pipe(*words):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        return subprocess.run([*PROGRAM, *words], stdout=pipe, stderr=pipe).returncode


def test_a_closed_pipe_changes_neither_the_status_nor_the_files(tmp_path, replay):
    for name in "ab":
        (tmp_path / f"{name}.belief.yaml").write_text(FAILING)
    (results := tmp_path / "r.xml").write_text(GREEN)
    assert into_a_closed_pipe("test", tmp_path, "--junit", results) == 1
    assert 'failures="2"' in results.read_text()
    assert into_a_closed_pipe(*replay, "--csv", "/dev/stdout", "--bag-out", tmp_path / "out") == 0
    assert (tmp_path / "out/metadata.yaml").exists()


def test_a_suite_that_lacks_a_package_leaves_no_old_results(tmp_path):
    (results := tmp_path / "r.xml").write_text(GREEN)
    script = "import sys; sys.modules['rosbags'] = None; import bayes_belief.__main__"
    status = subprocess.run([sys.executable, "-c", script, "test", tmp_path, "--junit", results]).returncode
    assert (status, results.exists()) == (2, False)


def test_a_suite_that_cannot_start_leaves_no_old_results(tmp_path, capsys):
    (results := tmp_path / "r.xml").write_text(GREEN)
    assert (command(capsys, "test", tmp_path, "--junit", results)[0], results.exists()) == (2, False)


def restore_sigint():
    """A shell's background job ignores SIGINT, and so would the program under test."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stopped(words, ready, number):
    """Signal the program once `ready()`, and return its status and its errors."""
    with subprocess.Popen([*PROGRAM, *words], stderr=subprocess.PIPE, preexec_fn=restore_sigint) as process:
        while not ready() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    return 130 if process.returncode == -signal.SIGINT else process.returncode, errors  # as a shell has it


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(tmp_path, replay, number):
    os.mkfifo(page := tmp_path / "page")  # nobody reads it, so the replay waits there
    before = set(tmp_path.iterdir())
    words = *replay, "--csv", tmp_path / "a.csv", "--bag-out", tmp_path / "out", "--report", page
    assert stopped(words, lambda: list(tmp_path.glob(".draft-*/out")), number) == (130, b"")
    assert set(tmp_path.iterdir()) == before


def test_a_kill_stops_the_workers_of_a_suite(tmp_path):
    bags = [write_bag(tmp_path / name, frames(lambda _: [7], 3)) for name in "ab"]
    os.mkfifo(waiting := tmp_path / "c.belief.yaml")  # its worker waits for ever
    words = "test", *bags, waiting, "--update", "--config", write_config(tmp_path / "c.yaml"), "--jobs", "2"

    def ready():
        return sum("recorded" in path.read_text() for path in tmp_path.glob("[ab].belief.yaml")) == 2

    assert stopped(words, ready, signal.SIGTERM) == (130, b"")


def test_parallel_jobs_do_not_fork_the_process(tmp_path: Path) -> None:
    """Python cannot make its warning about forking with threads an error, so a fork hook reports instead."""
    bags = [write_bag(tmp_path / name, frames(lambda _: [7], 3)) for name in "ab"]
    script = (
        "import os, sys; from bayes_belief.cli.main import main; "
        "os.register_at_fork(before=lambda: os.write(2, b'forked')); sys.exit(main())"
    )
    arguments = "test", *bags, "--update", "--config", write_config(tmp_path / "c.yaml"), "--jobs", "2"
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"2 passed" in result.stdout


def test_ctrl_c_prints_no_traceback_while_workers_import(tmp_path: Path) -> None:
    paths = [tmp_path / f"{name}.belief.yaml" for name in "ab"]
    for path in paths:
        os.mkfifo(path)  # a worker blocks on it, so the command cannot finish first
    arguments = *PROGRAM, "test", *paths, "--jobs", "2"
    with subprocess.Popen(
        arguments, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=restore_sigint
    ) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        deadline = time.monotonic() + 60
        try:
            while not any(is_importing_worker(pid) for pid in children.read_text().split()):
                assert time.monotonic() < deadline
                time.sleep(0.005)
        finally:
            process.send_signal(signal.SIGSTOP)  # so that it cannot terminate a worker before that prints
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            time.sleep(0.5)
            process.send_signal(signal.SIGCONT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors) == (130, b"")


def is_importing_worker(pid: str) -> bool:
    """Return whether the process is a pool worker whose imports have reached PyYAML or numpy."""
    is_worker = b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return is_worker and any(name in Path(f"/proc/{pid}/maps").read_text() for name in ("yaml", "numpy"))
