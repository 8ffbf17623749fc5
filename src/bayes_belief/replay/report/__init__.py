"""One self-contained HTML page about a replay."""

from bayes_belief.replay.report.page import Report, write_report

__all__ = ["Report", "write_report"]
