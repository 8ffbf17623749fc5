import os

import pytest

from support.interfaces import load_packages


@pytest.fixture(scope="session")
def package_paths(ros):
    return load_packages()


@pytest.fixture
def packages(package_paths, monkeypatch):
    """Makes support.interfaces.PACKAGES importable, in the test and in the nodes that it starts."""
    for name, path in package_paths.items():
        monkeypatch.setenv(name, str(path), prepend=os.pathsep)
