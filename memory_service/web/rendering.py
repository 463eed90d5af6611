"""The templates, and the functions that they may call."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from memory_service.evidence.reasons import counted
from memory_service.ledger.log import as_datetime

from . import events, figures, news
from .charts import axis, forest, heat

_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    chance=figures.chance,
    compact=figures.compact,
    cut=figures.cut,
    day=figures.day,
    headline=news.headline,
    conditions=figures.conditions,
    counted=counted,
    e_value=figures.e_value,
    p_value=figures.p_value,
    share=figures.share,
    thousands="{:,}".format,
    time=as_datetime,
    when=figures.when,
)
_environment.globals.update(
    ACTIONS=figures.ACTIONS,
    BASES=figures.BASES,
    MOST_ROWS=40,
    lines_axis=axis.lines_axis,
    can_be_retracted=events.can_be_retracted,
    describe=events.describe,
    breakdown_of=forest.breakdown_of,
    forest_of=forest.forest_of,
    heat=heat.heat,
    notable_differences=heat.notable_differences,
    notable_rows=heat.notable_rows,
    sources=figures.sources,
    units_of=forest.units_of,
)


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(values)


@cache
def static_text(*names: str) -> str:
    folder = files(__package__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def stylesheet() -> str:
    return static_text("base.css", "parts.css", "charts.css")
