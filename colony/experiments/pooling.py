"""The plan of `colony pool`: colonies that share a memory, and the same colonies without one."""

from typing import Any, Final

from colony.experiments.plan import Plan, storable_settings
from colony.settings import Budget

#: The question is about crashes, which a short run and the smoke test are enough to count.
QUICK: Final = {"generations": 60, "maps": 0}


def pooling_plan(colonies: int, *, control: bool = True, **chosen: Any) -> Plan:
    """Other keywords are fields of `Settings`. A budget is for the whole."""
    first = storable_settings(QUICK | chosen).seed
    arms: dict[str, dict[str, Any]] = {"alone": {}} if control else {}
    arms["together"] = {"share": True}
    settings = {name: value for name, value in (QUICK | chosen).items() if name != "seed"}
    settings["budget"] = Budget.parse(chosen.get("budget")).share(colonies * len(arms))
    return Plan(
        title=f"{colonies} colonies, one memory",
        question="What did they learn together that none could alone?",
        seeds=list(range(first, first + colonies)),
        metric="crash_rate",
        analysis="paired",
        settings=settings,
        arms=arms,
    )
