"""Results as JUnit XML: a suite for each file, and a case for each expectation."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bayes_belief.expectations.suite import Case, Result

_NOT_XML = "[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"


def junit_text(results: Sequence[Result]) -> str:
    root = Element("testsuites", _totals(results), name="bayes-belief")
    for result in results:
        path, cases = str(result.path), result.cases or [Case("can be checked", result.error)]
        suite = SubElement(root, "testsuite", _totals([result]), name=path)
        for name, failure in cases:
            share = f"{result.seconds / len(cases):.3f}"
            case = SubElement(suite, "testcase", name=name, classname=path, file=path, time=share)
            if failure:
                headline = ", ".join(failure.splitlines()[:2])
                SubElement(case, "error" if result.error else "failure", message=headline).text = failure
        if result.warnings:
            SubElement(suite, "system-err").text = "\n".join(result.warnings)
    ElementTree.indent(root)
    text = re.sub(_NOT_XML, "\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _totals(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(sum(len(result.cases) or 1 for result in results)),
        "failures": str(sum(len(result.failures) for result in results)),
        "errors": str(sum(bool(result.error) for result in results)),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
