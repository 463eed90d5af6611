"""A replay as one HTML page that needs no server and no network."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from arena.replay import Replay

if TYPE_CHECKING:
    import jinja2

_FOLDER = Path(__file__).parent


def replay_page(replay: Replay, *, report: str | None = None) -> str:
    """The page's HTML; write it as UTF-8. `report` is the address of a page to lead back to."""
    # The page only draws. What happened is worked out here, by the rules themselves.
    frames = [
        [(*each.cell, each.hp, each.cooldown, each.shots, each.hits) for each in game.fighters]
        for game in replay.positions()
    ]
    data = {"replay": msgspec.to_builtins(replay), "frames": frames}
    return _template().render(replay=replay, result=replay.result, data=data, report=report)


@cache
def _template() -> "jinja2.Template":
    import jinja2

    script = "\n".join(_read(name) for name in ("board.js", "controls.js"))
    assets = {
        "style": _read("page.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(_read("page.html"), assets)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")
