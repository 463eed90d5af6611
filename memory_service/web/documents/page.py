"""One HTML file that needs nothing else, and may run nothing."""

import base64
import hashlib

from lessonledger.wire.reports import Report

from ..rendering import render, static_text, stylesheet
from .outline import INTERVALS, scope_of, title_of


def words_for(report: Report) -> dict[str, object]:
    return {
        "report": report,
        "title": title_of(report),
        "scope": scope_of(report),
        "intervals": INTERVALS,
    }


def as_html(report: Report) -> str:
    return standalone("document.html", **words_for(report))


def standalone(template: str, *more_styles: str, **values: object) -> str:
    styles = stylesheet() + static_text(*more_styles)
    digest = base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()
    return render(template, **values, styles=styles, digest=digest)
