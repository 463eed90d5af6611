"""An experiment, as its author states it before any run."""

import hashlib
import math
import os
import secrets
import tomllib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Final, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from colony.folder import FORMAT, REPORT, SUMMARY, read_versioned, refuse_overwriting, write_json
from colony.report.summary import Summary
from colony.settings import Settings, Share, without_password

REGISTRATION: Final = "registration.json"
SHIPPED: Final = {path.stem: path for path in sorted(Path(__file__).parent.glob("plans/*.toml"))}


class Metric(NamedTuple):
    of: Callable[[Summary], float | None]
    """A colony's figure, or None where it has none."""
    least: float = 0.0
    most: float = 1.0


METRICS: Final = {
    "crash_rate": Metric(lambda summary: summary.crash_rate),
    "late_crash_rate": Metric(lambda summary: summary.halves[1].crash_rate),
    "trial_effect": Metric(lambda summary: summary.trial_effect, -1.0),
    "coverage": Metric(lambda summary: summary.coverage),
    "strength": Metric(lambda summary: summary.strength),
    "familiar": Metric(lambda summary: summary.familiar),
    "top_tool_share": Metric(lambda summary: summary.top_tool_share),
    "best_score": Metric(lambda summary: summary.best_score, -math.inf, math.inf),
    "general_board": Metric(lambda summary: summary.leading_score("general"), -math.inf),
    "commutative_board": Metric(lambda summary: summary.leading_score("commutative"), -math.inf),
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

    @property
    def sha256(self) -> str:
        """For a plan that was built by code. That of a file is the hash of its text."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()

    def twin_alone(self, arm: str) -> str | None:
        """The arm that differs from a sharing one only in that each colony has its own memory."""
        settings = self.settings_of(arm)
        twins = (each for each in self.arms if self.settings_of(each) == settings)
        return next((each for each in twins if not self.shares(each)), None)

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
            storable_settings(chosen)
        except ValueError as error:
            raise ValueError(f"in the arm {name}: {error}") from None


class Registration(Struct, frozen=True):
    format: int
    id: str
    sha256: str
    at: str
    plan: Plan


def register(folder: Path, plan: Plan, sha256: str) -> Registration:
    path = folder / REGISTRATION
    if not path.exists():
        refuse_overwriting(folder, SUMMARY, REPORT)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(path, Registration(FORMAT, secrets.token_hex(4), sha256, now, plan))
    registration = read_versioned(path, Registration)
    if registration.sha256 != sha256:
        raise ValueError(
            f"{folder} was registered with another plan, on {registration.at}. "
            "A changed plan is a new experiment: choose another folder"
        )
    return registration


def storable_settings(chosen: dict[str, Any]) -> Settings:
    settings = Settings.of(chosen)
    if settings.llm != without_password(settings.llm):
        raise ValueError("Plans are stored, so give the key in COLONY_API_KEY, not in `llm`")
    return settings


def find_plan(name: str | os.PathLike[str]) -> Path:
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
