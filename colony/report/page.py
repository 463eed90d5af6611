"""Reports as pages that need no server, no network and no script."""

from collections import Counter
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Final

import jinja2

from colony.folder import REPORT, write_text
from colony.populations.archive import SIDE
from colony.report import charts
from colony.report.agents import Agents
from colony.report.history import History
from colony.report.summary import Summary

#: The dashboard's words for the memory's decisions.
DECISIONS: Final = {
    "act": "Follow",
    "avoid": "Avoid",
    "trial": "Keep testing",
    "inert": "No benefit",
}


def write_report(folder: Path, history: History, summary: Summary) -> None:
    scores = [elite.score for elite in history.archive.members]
    html = render(
        "run.html",
        history=history,
        summary=summary,
        settings=history.run.settings,
        charts=charts.run_charts(history),
        agents_in=Agents.of,
        side=SIDE,
        lowest=min(scores, default=0),
        highest=max(scores, default=0),
        errors=Counter(
            child.evaluation.error for child in history.children if child.status == "crashed"
        ).most_common(6),
        given=Counter(lesson for child in history.children for lesson in child.lessons),
    )
    write_text(folder / REPORT, html)


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("colony.report"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name, form in {"percent": ".0%", "whole": ",.0f", "score": ".4g"}.items():
        templates.filters[name] = partial(_formatted, form=form)
    templates.filters["points"] = lambda share: "–" if share is None else f"{100 * share:+.1f}"
    templates.filters["decision"] = lambda action: DECISIONS.get(action, "Not known")
    templates.filters["printable"] = _printable
    templates.filters["tally"] = lambda groups: Counter(chain.from_iterable(groups))
    return templates


def _printable(text: str) -> str:
    """A model wrote it, and in a terminal control characters have powers."""
    return "".join(each if each.isprintable() else " " for each in text)


def _formatted(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)
