import pytest

from support.browser import BROWSERS, find_executable, start_browser
from support.pages import write_scored_report


@pytest.fixture(scope="session", params=BROWSERS)
def _browser_session(request):
    spec = BROWSERS[request.param]
    if not find_executable(spec):
        pytest.skip(f"needs {request.param} and {spec.driver} on PATH")
    with start_browser(spec) as browser:
        yield browser


@pytest.fixture
def browser(_browser_session):
    """Each installed browser in turn. The test fails if its page raised an uncaught error."""
    yield _browser_session
    assert _browser_session.pop_errors() == []


@pytest.fixture(scope="session")
def scored(tmp_path_factory):
    return write_scored_report(tmp_path_factory.mktemp("scored"))
