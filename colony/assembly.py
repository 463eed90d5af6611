"""All the wiring: from settings to a colony that is ready to evolve."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Final, NamedTuple

from colony.breeders.library import Library
from colony.breeders.mutation import Mutation
from colony.folder import JOURNAL, MEMORY, Run
from colony.journal import Journal
from colony.lessons import Arm, NoLessons
from colony.lessons.link import Link
from colony.lessons.naive import Naive
from colony.lessons.pooled import Pooled
from colony.lessons.science import Science
from colony.lessons.teacher import Teacher
from colony.loop import Colony
from colony.models import Model
from colony.models.metered import MeteredModel
from colony.models.simulated import Simulator
from colony.parts import Breeder, Population, Task, Workshop
from colony.populations.archive import Archive
from colony.populations.no_lineage import NoLineage
from colony.settings import Settings
from lessonledger import Memory


class Scheme(NamedTuple):
    """A breeder, with the population that suits it."""

    population: Callable[[], Population]
    breeder: Callable[[Settings, Task, MeteredModel, Journal], Breeder]


def _mutation(settings: Settings, task: Task, model: MeteredModel, journal: Journal) -> Breeder:
    shares_tools = settings.library and isinstance(task, Workshop)
    library = Library(task, model, journal) if shares_tools else None
    return Mutation(task, model, library, settings.boldness)


SCHEMES: Final = {"mutate": Scheme(Archive, _mutation)}
_ARMS: Final[dict[str, Callable[[Teacher], Arm]]] = {
    "pooled": Pooled,
    "science": Science,
    "naive": Naive,
}


def scheme_of(settings: Settings) -> Scheme:
    if settings.breeder not in SCHEMES:
        raise ValueError(f"`breeder` must be {' or '.join(SCHEMES)}, not {settings.breeder!r}")
    return SCHEMES[settings.breeder]


def assemble(run: Run, task: Task, folder: Path, cleanup: ExitStack) -> Colony:
    settings, scheme = run.settings, scheme_of(run.settings)
    journal = cleanup.enter_context(closing(Journal(folder / JOURNAL)))
    model = MeteredModel(_model(settings, cleanup), settings, journal)
    arm: Arm = NoLessons()
    if settings.arm != "none":
        memory = cleanup.enter_context(open_memory(settings, run.agent, folder))
        arm = _ARMS[settings.arm](Teacher(Link(memory, run, journal), task, model))
    population = scheme.population() if settings.lineage else NoLineage(scheme.population())
    breeder = scheme.breeder(settings, task, model, journal)
    return Colony(task, population, breeder, arm, journal, settings.seed, settings.concurrency)


def open_memory(settings: Settings, agent: str, folder: Path) -> Memory:
    place, project, model = settings.memory, settings.project, settings.model_name
    if place is not None and place.startswith(("http://", "https://")):
        # No outbox: the journal keeps what is unsent, so that a run resumes on any machine.
        return Memory(
            place, project=project, agent=agent, model=model, timeout=20, retries=3, outbox=False
        )
    return Memory.open(
        place or folder / MEMORY,
        project=project,
        agent=agent,
        model=model,
        encoder=settings.encoder,
    )


def _model(settings: Settings, cleanup: ExitStack) -> Model:
    if settings.simulated:
        return Simulator(settings)
    from colony.models.endpoint import Endpoint

    return cleanup.enter_context(closing(Endpoint(settings)))
