"""All the wiring: from settings to a colony that is ready to evolve."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

from msgspec.structs import replace

from colony.ancestor import take_over
from colony.breeders import Kit
from colony.breeders.merging import Merging
from colony.breeders.mutation import Mutation
from colony.breeders.orchestration import Orchestration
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
from colony.models.endpoint import Endpoint
from colony.models.metered import MeteredModel, UsesModel
from colony.models.simulated import Simulator
from colony.parts import Breeder, Population, Task
from colony.populations.archive import Archive
from colony.populations.no_lineage import NoLineage
from colony.populations.reservoir import Reservoir
from colony.populations.top_fifth import TopFifth
from colony.seasons import Contest, Seasons
from colony.settings import Settings
from lessonledger import Memory


class _Scheme(NamedTuple):
    """A breeder, with the population that suits it."""

    population: Callable[[Settings], Population]
    breeder: Callable[[Kit], Breeder]


_SCHEMES: Final = {
    "mutate": _Scheme(lambda _: Archive(), Mutation),
    "merge": _Scheme(lambda settings: TopFifth(settings.population), Merging),
    "orchestrate": _Scheme(lambda _: Reservoir(), Orchestration),
}
_ARMS: Final[dict[str, Callable[[Teacher], Arm]]] = {
    "pooled": Pooled,
    "science": Science,
    "naive": Naive,
}


def population_of(settings: Settings) -> Population:
    return _SCHEMES[settings.breeder].population(settings)


def seasons_of(
    settings: Settings, task: Task, population: Population, journal: Journal | None = None
) -> Seasons | None:
    """Seasons apply only to the archive, which alone keeps an elite long enough to need them."""
    if isinstance(task, Contest) and task.season_length and settings.breeder == "mutate":
        return Seasons(task, population, settings.seed, journal)
    return None


def assemble(run: Run, task: Task, folder: Path, cleanup: ExitStack) -> Colony:
    settings = run.settings
    if settings.inherit:
        # With its ancestor's seed, it would repeat the same luck and count it as new evidence.
        settings = replace(settings, seed=int(run.id, 16))
    journal = cleanup.enter_context(closing(Journal(folder / JOURNAL)))
    model = MeteredModel(_model(settings, cleanup), settings, journal)
    if isinstance(task, UsesModel):
        task.connect(model, journal)
    founders = {**task.seeds(), **take_over(run.settings, population_of, folder, journal)}

    @cache
    def link(project: str) -> Link:
        memory = open_memory(replace(settings, project=project), run.agent, folder)
        return Link(cleanup.enter_context(memory), run, journal)

    arm: Arm = NoLessons()
    if settings.arm != "none":
        arm = _ARMS[settings.arm](Teacher(link(settings.project), task, model))
    population = population_of(settings) if settings.lineage else NoLineage(population_of(settings))
    breeder = _SCHEMES[settings.breeder].breeder(Kit(settings, task, model, journal, link, folder))
    seasons = seasons_of(settings, task, population, journal)
    return Colony(
        task,
        population,
        breeder,
        arm,
        journal,
        settings.seed,
        settings.concurrency,
        founders,
        seasons,
    )


def open_memory(settings: Settings, agent: str, folder: Path) -> Memory:
    place, project, model = settings.memory, settings.project, settings.model_name
    if place is not None and place.startswith(("http://", "https://")):
        # No outbox: the journal keeps what is unsent, so that a run resumes on any machine.
        return Memory(
            place, project=project, agent=agent, model=model, timeout=20, retries=3, outbox=False
        )
    chosen = {"encoder": settings.encoder} if settings.encoder else {}
    return Memory.open(
        place or folder / MEMORY, project=project, agent=agent, model=model, **chosen
    )


def _model(settings: Settings, cleanup: ExitStack) -> Model:
    if settings.simulated:
        return Simulator(settings)
    return cleanup.enter_context(closing(Endpoint(settings)))
