"""A stored run as one self-contained HTML page."""

from handicate.report.page import render

__all__ = ["render"]
