"""An experiment, as its author states it before any run."""

import hashlib
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct

from colony.report.summary import Summary
from colony.settings import Settings, Share

SHIPPED: Final = {path.stem: path for path in sorted(Path(__file__).parent.glob("plans/*.toml"))}

#: Each gives one number for a colony, or None where the colony has none.
METRICS: Final[dict[str, Callable[[Summary], float | None]]] = {
    "crash_rate": lambda summary: summary.crash_rate,
    "late_crash_rate": lambda summary: summary.halves[1].crash_rate,
    "trial_effect": lambda summary: summary.trial_effect,
    "coverage": lambda summary: summary.coverage,
    "strength": lambda summary: summary.strength,
    "top_tool_share": lambda summary: summary.top_tool_share,
    "best_score": lambda summary: summary.best_score,
    "general_board": lambda summary: summary.leading_score("general"),
    "commutative_board": lambda summary: summary.leading_score("commutative"),
}
_SET_BY_THE_EXPERIMENT: Final = ("seed", "agent", "memory")

ArmName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}\Z")]


class Prediction(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    claim: str
    arm: str
    against: str | None = None
    """Another arm. Without one, the arm's mean is compared with zero."""
    metric: str | None = None
    expect: Literal["lower", "higher", "same", "acts", "holds_back"]
    """The last two are about the memory: whether it acts on any of the arm's lessons."""
    margin: Share = 0.03
    """The largest difference that counts as the `same`."""
    chance: Share | None = None


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    question: str = ""
    seeds: Annotated[int, Meta(ge=1, le=10_000)] | Annotated[list[int], Meta(min_length=1)]
    """How many, or which."""
    metric: str
    analysis: Literal["paired", "welch"]
    settings: dict[str, Any] = {}
    arms: Annotated[dict[ArmName, dict[str, Any]], Meta(min_length=1)]
    """Each arm's own settings, and `share = true` if its colonies are to pool their evidence."""
    predictions: list[Prediction] = []

    def __post_init__(self) -> None:
        if len(set(self.seed_list)) < len(self.seed_list):
            raise ValueError("`seeds` repeats a seed, which would count one colony twice")
        if len({name.casefold() for name in self.arms}) < len(self.arms):
            raise ValueError("two arms differ only in letter case, and would share a folder")
        for metric in (self.metric, *(each.metric for each in self.predictions)):
            if metric is not None and metric not in METRICS:
                raise ValueError(f"the metric {metric!r} is none of {', '.join(METRICS)}")
        for each in self.predictions:
            if unknown := {each.arm, each.against or each.arm} - set(self.arms):
                raise ValueError(f"a prediction names {unknown.pop()!r}, which is not an arm")
            if each.expect in ("acts", "holds_back") and not self.shares(each.arm):
                raise ValueError(f"to expect {each.expect!r}, the arm {each.arm} must `share`")
        for name in self.arms:
            self._check_arm(name)

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds)) if isinstance(self.seeds, int) else self.seeds

    def shares(self, arm: str) -> bool:
        return bool((self.settings | self.arms[arm]).get("share"))

    def settings_of(self, arm: str) -> dict[str, Any]:
        return {k: value for k, value in (self.settings | self.arms[arm]).items() if k != "share"}

    def _check_arm(self, name: str) -> None:
        chosen = self.settings_of(name)
        if taken := [key for key in _SET_BY_THE_EXPERIMENT if key in chosen]:
            raise ValueError(f"a plan cannot set `{taken[0]}`: the experiment does")
        if not isinstance((self.settings | self.arms[name]).get("share", False), bool):
            raise ValueError(f"in the arm {name}: `share` must be true or false")
        try:
            Settings.of(chosen)
        except ValueError as error:
            raise ValueError(f"in the arm {name}: {error}") from None


def find_plan(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    if str(name) not in SHIPPED:
        raise ValueError(f"{name} is neither a file nor a shipped plan ({', '.join(SHIPPED)})")
    return SHIPPED[str(name)]


def read_plan(path: Path) -> tuple[Plan, str]:
    """The plan, and the SHA-256 of its text."""
    try:
        text = path.read_text("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), Plan), hashlib.sha256(text.encode()).hexdigest()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ValueError(f"{path} is not a plan: {error}".replace("$.", "")) from None
