"""Headless Chromium and Firefox, driven over the W3C WebDriver protocol on localhost.

A page is loaded into an iframe, whose size and `color-scheme` set the page's viewport and preferred scheme.
WebDriver has no command for the scheme, and neither browser makes a window as narrow as a phone.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from typing import NamedTuple

# WebDriver's codes of the keys that have no character.
BACKSPACE, ENTER, SHIFT, END, HOME = "\ue003", "\ue007", "\ue008", "\ue010", "\ue011"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
CLICK = "down", "up"

_TIMEOUT = 60  # seconds
_WINDOW_SIZE = {"width": 1400, "height": 2700}  # pixels; larger than any viewport of a test
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
# Inserted into the page's head. It hides the scrollbars, and reports errors to the iframe's parent.
_TEST_HEAD = """<style>* { scrollbar-width: none; }</style><script>
addEventListener("error", (event) => parent.pageErrors.push(`${event.message}\\n${event.error?.stack}`));
addEventListener("unhandledrejection", ({ reason }) => parent.pageErrors.push(`${reason}\\n${reason.stack}`));
addEventListener("securitypolicyviolation", (event) => parent.pageErrors.push(event.violatedDirective));
</script>"""
_LOAD_PAGE = """const [html, scheme, width, height, done] = arguments;
const iframe = document.createElement("iframe");
iframe.style = `position: fixed; inset: 0; border: 0; color-scheme: ${scheme}`;
Object.assign(iframe, { width, height, srcdoc: html, onload: () => done(iframe) });
window.pageErrors ??= [];
document.body.replaceChildren(iframe);"""
# A script element sees the page's top-level constants, which Firefox hides from WebDriver's own scripts.
_EVALUATE = """const [expression, done] = arguments;
requestAnimationFrame(() => requestAnimationFrame(() => {
  const script = document.createElement("script");
  script.textContent = `document.currentScript.result = JSON.stringify([(${expression})])`;
  document.head.appendChild(script).remove();
  done(script.result);
}));"""


class BrowserSpec(NamedTuple):
    executables: tuple[str, ...]  # the first one on PATH is used
    driver: str
    port_pattern: str  # matches the line in which the driver prints its port
    options_key: str
    flags: list[str]


BROWSERS = {
    "chromium": BrowserSpec(
        ("chromium", "chromium-browser", "google-chrome"),
        "chromedriver",
        r"successfully on port (\d+)",
        "goog:chromeOptions",
        _CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0),  # Chromium's sandbox refuses root
    ),
    "firefox": BrowserSpec(
        ("firefox-esr", "firefox"),
        "geckodriver",
        r"Listening on 127\.0\.0\.1:(\d+)",
        "moz:firefoxOptions",
        ["-headless"],
    ),
}


class Browser:
    """A WebDriver session at `session_url`. Selectors and expressions refer to the page that is open."""

    def __init__(self, session_url):
        self._session_url = session_url

    def open(self, page, scheme="light", size=(1200, 2400)):
        """Load the file `page` into a viewport of `size` pixels, and wait until its plots are drawn."""
        html = page.read_text(encoding="utf-8").replace("<head>", f"<head>{_TEST_HEAD}", 1)
        self._send_command("/actions", method="DELETE")
        self._send_command("/frame", {"id": None})
        self._send_command("/frame", {"id": self._run_script(_LOAD_PAGE, html, scheme, *size)})
        self.wait_until("document.body.dataset.ready")
        self.move_mouse(".brand", (0, 0))  # the previous test may have left it where this page has a plot

    def resize(self, width, height):
        self.evaluate(f"void Object.assign(frameElement, {{ width: {width}, height: {height} }})")
        self.wait_until(f"innerWidth === {width} && innerHeight === {height}")

    def evaluate(self, expression):
        """Return the JSON value of a JavaScript `expression`, after the page has drawn a frame."""
        result = self._run_script(_EVALUATE, expression)
        assert result, (expression, self.pop_errors())
        return json.loads(result)[0]

    def wait_until(self, expression):
        """Return the value of a JavaScript `expression` as soon as it is true."""
        deadline = time.monotonic() + _TIMEOUT
        while not (value := self.evaluate(expression)):
            errors = self.pop_errors()
            assert not errors and time.monotonic() < deadline, (expression, errors)
        return value

    def send_keys(self, selector, text):
        self._send_command(f"/element/{self._find_element_id(selector)}/value", {"text": text})

    def click(self, selector):
        self._send_command(f"/element/{self._find_element_id(selector)}/click", {})

    def move_mouse(self, selector, *moves):
        """Perform `moves`. Each is "down", "up", or (x, y) in pixels from the element's centre."""
        self._perform_pointer_actions(selector, "mouse", [moves])

    def touch(self, selector, *fingers):
        """Move `fingers` together. Each is a list of moves, as for `move_mouse`."""
        self._perform_pointer_actions(selector, "touch", fingers)

    def pop_errors(self):
        """Return the uncaught errors of all pages since the previous call."""
        return self._run_script("arguments[0](top.pageErrors?.splice(0) ?? [])")

    def take_screenshot(self):
        """Return a PNG of the viewport."""
        self.evaluate("null")
        self._send_command("/frame", {"id": None})
        png = self._send_command(f"/element/{self._find_element_id('iframe')}/screenshot")
        self._send_command("/frame", {"id": 0})
        return base64.b64decode(png)

    def _send_command(self, path, body=None, method=None):
        return _send_request(self._session_url + path, body, method)

    def _run_script(self, script, *arguments):
        return self._send_command("/execute/async", {"script": script, "args": arguments})

    def _find_element(self, selector):
        return self._send_command("/element", {"using": "css selector", "value": selector})

    def _find_element_id(self, selector):
        (element_id,) = self._find_element(selector).values()
        return element_id

    def _perform_pointer_actions(self, selector, pointer_type, moves_by_pointer):
        origin = self._find_element(selector)
        self._run_script("arguments[1](arguments[0].scrollIntoView({ block: 'nearest' }))", origin)

        def make_action(move):
            if isinstance(move, str):
                return {"type": f"pointer{move.title()}", "button": 0}
            return {"type": "pointerMove", "origin": origin, "x": move[0], "y": move[1], "duration": 0}

        source = {"type": "pointer", "parameters": {"pointerType": pointer_type}}
        actions = [
            source | {"id": f"{pointer_type}{index}", "actions": list(map(make_action, moves))}
            for index, moves in enumerate(moves_by_pointer)
        ]
        self._send_command("/actions", {"actions": actions})


def find_executable(spec):
    """Return the path of the browser of `spec`, or None if it or its driver is not on PATH."""
    return shutil.which(spec.driver) and next(filter(None, map(shutil.which, spec.executables)), None)


@contextmanager
def start_browser(spec):
    capabilities = {spec.options_key: {"binary": find_executable(spec), "args": spec.flags}}
    with subprocess.Popen([spec.driver, "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            port = next(filter(None, (re.search(spec.port_pattern, line) for line in driver.stdout)))[1]
            # The browser logs to the same pipe, and would block if that filled up.
            threading.Thread(target=driver.stdout.read, daemon=True).start()
            url = f"http://127.0.0.1:{port}/session"
            url += "/" + _send_request(url, {"capabilities": {"alwaysMatch": capabilities}})["sessionId"]
            try:
                _send_request(f"{url}/url", {"url": "about:blank"})
                _send_request(f"{url}/window/rect", _WINDOW_SIZE)
                yield Browser(url)
            finally:
                _send_request(url, method="DELETE")
        finally:
            driver.terminate()


def _send_request(url, body=None, method=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with _OPENER.open(request, timeout=_TIMEOUT) as response:
            return json.load(response)["value"]
    except urllib.error.HTTPError as error:
        raise RuntimeError(f"WebDriver refused {url}: {json.load(error)['value']['message']}") from None
