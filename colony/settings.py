"""All that can be chosen about a run. `colony run` has an option for each field."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

Share = Annotated[float, Meta(ge=0, le=1)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Name = Annotated[str, Meta(min_length=1, max_length=150)]

#: These may change when a run resumes. The others make it the run that it is.
ADJUSTABLE: Final = frozenset(
    {"generations", "budget", "price", "llm", "memory", "encoder", "max_tokens", "deadline"}
)


class Budget(Struct, frozen=True):
    dollars: float = math.inf
    calls: float = math.inf

    @classmethod
    def parse(cls, text: str | None) -> "Budget":
        if text is None:
            return cls()
        plain = "".join(text.lower().split())
        if calls := re.fullmatch(r"(\d+)calls?", plain):
            return cls(calls=int(calls[1]))
        if dollars := re.fullmatch(r"\$(\d*\.?\d+)|(\d*\.?\d+)(?:usd|\$|dollars?)", plain):
            return cls(dollars=float(dollars[1] or dollars[2]))
        raise ValueError(f"`budget` needs a unit, as in 2.50usd or 300calls, not {text!r}")

    def share(self, runs: int) -> str | None:
        """One of so many equal parts, as the setting `budget`."""
        if self.calls < math.inf:
            return f"{int(self.calls // runs)}calls"
        if self.dollars < math.inf:
            return f"{int(self.dollars / runs * 1e6) / 1e6:f}usd"
        return None


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    generations: Annotated[int, Meta(ge=0, le=10**7)] = 300
    seed: Annotated[int, Meta(ge=-(2**53), le=2**53)] = 0
    task: Name = "arena"
    breeder: Literal["mutate", "merge", "orchestrate"] = "mutate"
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 1

    arm: Literal["pooled", "science", "naive", "none"] = "pooled"
    trial_size: Annotated[int, Meta(ge=1, le=10_000)] = 20
    trial_rule: Literal["significant", "fewer"] = "significant"
    memory: str | None = None
    project: Name = "colony"
    agent: Name | None = None
    encoder: str | None = None

    library: bool = True
    lineage: bool = True
    boldness: Literal["timid", "steady", "bold"] = "steady"
    maps: Annotated[int, Meta(ge=0, le=100)] = 2
    rules: dict[str, int | float] = {}

    population: Annotated[int, Meta(ge=3, le=1_000)] = 20
    inheritance: Literal["merge", "clone", "none"] = "merge"
    words: Annotated[int, Meta(ge=10, le=10_000)] = 300
    inherit: str | None = None

    data: str | None = None
    questions: Annotated[int, Meta(ge=1, le=10_000)] = 20
    unseen: Annotated[int, Meta(ge=0, le=100_000)] = 100
    inner: Annotated[int, Meta(ge=0, le=10**6)] = 20
    agent_seconds: Annotated[float, Meta(gt=0, le=3_600)] = 30.0

    llm: str | None = None
    model: Name | None = None
    max_tokens: Annotated[int, Meta(ge=1, le=10**6)] = 4096
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    deadline: Annotated[float, Meta(gt=0, le=86_400)] = 600.0
    budget: str | None = None
    price: Annotated[list[Dollars], Meta(min_length=2, max_length=4)] | None = None

    heed: Share = 0.95
    mistakes: Share = 0.6
    superstition: Share = 0.1

    def __post_init__(self) -> None:
        Budget.parse(self.budget)
        if (self.llm is None) != (self.model is None):
            raise ValueError("`llm` and `model` go together; with neither, the model is simulated")
        if self.inheritance != "merge" and self.breeder != "merge":
            raise ValueError("`inheritance` is a control for the breeder merge, and no other")
        if self.simulated and self.breeder == "orchestrate" and self.task != "gsm8k":
            raise ValueError("The simulated model orchestrates only for the task gsm8k")
        if self.llm is not None and not re.match(r"https?://[^/\s]", self.llm):
            raise ValueError(f"`llm` must be an http:// or https:// URL, not {self.llm!r}")
        if "://" not in (memory := self.memory or "") and re.search(r":\d+/?$", memory):
            raise ValueError("`memory` looks like a server without its http://")

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Settings":
        if fields.get("breeder") == "merge":
            fields = {"generations": 15, **fields}  # each is a whole population
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            raise ValueError(f"Bad setting: {error}".replace("$.", "")) from None

    def changed(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        usual = asdict(Settings())
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

    @property
    def simulated(self) -> bool:
        return self.llm is None

    @property
    def conditions(self) -> dict[str, str]:
        """What the memory is told of where its evidence comes from."""
        if self.task != "arena":
            return {"task": self.task}
        game = " ".join(f"{name}={value:g}" for name, value in sorted(self.rules.items()))
        return {"task": self.task, "game": game or "standard"}

    @property
    def model_name(self) -> str:
        """Simulators that behave differently are different models, and are never pooled."""
        if self.model is not None:
            return self.model
        changed = self.changed()
        habits = [name for name in ("heed", "mistakes", "superstition") if name in changed]
        return " ".join(["simulated", *(f"{name}={changed[name]:g}" for name in habits)])


def without_password(url: str | None) -> str | None:
    url = url and re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", url)
    return url and re.sub(r"(?<=[?&])\w*(?:password|key|token)=[^&]*&?", "", url, flags=re.I)
