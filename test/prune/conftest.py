import pytest

from support.runs import command


@pytest.fixture
def prune(tmp_path, capsys):
    """Return a function that prunes a text, and returns the output file, stdout and stderr."""

    def run(text, *options):
        input_path, clean = tmp_path / "given.g2o", tmp_path / "clean.g2o"
        input_path.write_bytes(text if isinstance(text, bytes) else text.encode())
        status, out, err = command(capsys, "prune", input_path, "--output", clean, *options)
        return (clean.read_bytes().decode() if status == 0 else None), out, err

    return run
