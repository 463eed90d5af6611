"""Opening an episode, from top to bottom: select, predict, assign, append."""

import random
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from lessonledger.wire.common import as_terms
from lessonledger.wire.episodes import OPEN_EPISODE, NewEpisode, OpenedEpisode
from memory_service.evidence import contests, policy
from memory_service.ledger.facts import Coin, EpisodeOpened, Prose, seq_of
from memory_service.ledger.log import Event
from memory_service.similarity.catalogue import Filter
from memory_service.views import scopes
from memory_service.views.lessons import LessonRecord
from memory_service.views.mentions import WHOLE_MEMORY
from memory_service.views.project import Views

from .. import lookup
from ..decisions.decider import Decider
from ..decisions.situation import Situation
from ..dispatch import handles
from ..matching import tasks
from ..matching.neighbours import labels
from ..metrics import use_metric
from ..project import Project
from ..writing import append
from .details import check_digits, handout
from .playbook import in_reach, standing_lessons
from .prompts import Budget
from .rivals import Group

_FEWEST_WEIGHED = 32
_SPARE_CHARACTERS = 4_000
_MOST_FORECASTS = 16
_EPISODES_RECALLED = 3


@handles(OPEN_EPISODE, "write", waits_for_models=True)
def open_episode(project: Project, request: NewEpisode) -> OpenedEpisode:
    seed = (request.unit or request.key or secrets.token_hex(), request.agent)
    task = read_task(project, request, "\0".join(seed))

    def work(views: Views) -> OpenedEpisode:
        event = views.log.already_written(request)
        if event is None and request.unit and (known := views.episodes.of_unit(request.unit)):
            event = views.log[views.log.repeat(known.seq, request)]
        event = event or _start(views, request, task, seed, project.settings.proven_chance)
        return OpenedEpisode(**handout(views, event))

    return project.write(work)


def read_task(project: Project, request: NewEpisode, seed: str) -> tasks.Task | None:
    """This runs the encoder, so it comes before the write."""
    if not request.task:
        return None
    with project.reading() as views:
        is_open = request.unit is not None and views.episodes.of_unit(request.unit)
        if is_open or views.log.already_written(request):
            return None
        must_search = request.lessons is None and views.lessons.exist()
    where = Filter(labels(request.family, []), conditions=as_terms(request.conditions))
    search = tasks.Search(where, _weighed(request), partial(_promising, request), seed)
    return tasks.read(project, request.task, search if must_search else None)


def _start(
    views: Views,
    request: NewEpisode,
    task: tasks.Task | None,
    seed: tuple[str, str],
    proven_chance: float,
) -> Event:
    use_metric(views, request.metric, request.agent, goal=request.goal)
    decider = Decider(views, request.model, request.metric)

    situation = situate(views, request, task, learn=True)
    standing = standing_lessons(decider, situation)
    budget = Budget(standing.values(), request.max_chars, _SPARE_CHARACTERS)

    holdout = request.holdout or (views.rulings.holdout if request.lessons is None else 0.0)
    held_out = not policy.flip(1 - holdout, *seed, WHOLE_MEMORY)
    if held_out:
        coins, kept = [], [id for id in standing if id in views.rulings.pinned]
    else:
        lessons = select(decider, request, situation, random.Random("\0".join(seed)))
        assignment = _Assignment(decider, request, standing, budget)
        coins = assignment.flip(lessons, situation, seed, proven_chance)
        kept = assignment.left_standing()

    fact = EpisodeOpened(
        agent=request.agent,
        model=request.model,
        metric=request.metric,
        unit=request.unit,
        conditions=request.conditions,
        standing=kept,
        candidates=coins,
        holdout=holdout,
        held_out=held_out,
        check=check_digits(request.key),
        topic=situation.topic,
        expected=_predict(views, request, situation),
        task_hash=zlib.crc32(request.task.encode()) % 2**20 if request.task else None,
    )
    return append(views, fact, Prose(task=request.task), request)


def situate(
    views: Views, request: NewEpisode, task: tasks.Task | None, *, learn: bool
) -> Situation:
    if task is None:
        return Situation(request.conditions)
    topic, nearness, kernel = tasks.locate(views, task, learn=learn)
    if task.searched > _weighed(request):
        nearness |= {id: near for id, near in _favourites(views, topic) if id not in nearness}
    return Situation(request.conditions, topic, None if request.lessons else nearness, kernel)


def select(
    decider: Decider,
    request: NewEpisode,
    situation: Situation,
    dice: random.Random,
) -> list[LessonRecord]:
    """The lessons to weigh. Their number is bounded: where there are more, a sample takes part."""
    views, most = decider.views, _weighed(request)
    in_scope = scopes.labels_within(request.conditions, views.summary.scope_shapes)

    def some(ids: Sequence[str]) -> Sequence[str]:
        return ids if len(ids) <= most else dice.sample(sorted(ids), most)

    if request.lessons is not None:
        views.lessons.load(request.lessons)
        ids = [lookup.by_id(views, id, "lessons").id for id in request.lessons]
    elif situation.nearness is None:
        ids = views.lessons.window(dice.getrandbits(32), 2 * most, in_scope, request.family)
        ids += (lesson.id for lesson in _strongest(decider, request))
        ids += some([id for id, action in decider.former.items() if action == "act"])
    else:
        general = views.lessons.for_any_task(in_scope)
        ids = [*situation.nearness, *some(general)]
        if len(general) > most:
            ids += sorted(set(general).intersection(_promising(request, views)))
    if request.lessons is None:
        ids += some(decider.precedents(situation.topics).called_for())
        incumbents = [lesson.id for lesson in views.lessons.incumbents(in_scope)]
        ids += some(incumbents)
    lessons = in_reach(decider, ids, request.conditions, request.family)
    return [lesson for lesson in lessons if lesson.id not in views.rulings.pinned]


def _weighed(request: NewEpisode) -> int:
    return max(request.limit * 3 // 2, _FEWEST_WEIGHED)


def _strongest(decider: Decider, request: NewEpisode) -> Iterator[LessonRecord]:
    """Enough for two thirds of the places, which leaves the rest to lessons still being tested."""
    count = max(2 * request.limit // 3, 1)
    pages = decider.views.pools.promising(decider.model, decider.metric.name, count)
    found = (in_reach(decider, page, request.conditions, request.family) for page in pages)
    return islice((lesson for page in found for lesson in page), count)


def _promising(request: NewEpisode, views: Views) -> list[str]:
    model = views.rulings.model(request.model)
    return next(views.pools.promising(model, request.metric, 8 * _FEWEST_WEIGHED), [])


def _favourites(views: Views, topic: int | None) -> Iterator[tuple[str, int]]:
    """A lesson that has been doing well in a topic stays in play, however far down it ranks."""
    for seq in views.topics.activity(topic, _EPISODES_RECALLED).newest if topic else ():
        fact = views.log[seq].fact
        assert isinstance(fact, EpisodeOpened)
        for coin in fact.candidates:
            if coin.chance > policy.EARLY_CEILING and coin.nearness is not None:
                yield views.rulings.root(coin.lesson), coin.nearness


def _predict(views: Views, request: NewEpisode, situation: Situation) -> dict[str, float]:
    """The outcome on the episode's own metric, and on those that may be reported with it."""
    metrics, conditions = [request.metric, *views.rulings.metrics], list(situation.terms.items())
    topics = situation.kernel.neighbours() if situation.kernel else {}
    streams = {m: views.episodes.stream(request.model, m) for m in metrics[:_MOST_FORECASTS]}
    found = {name: stream.forecast.predict(conditions, topics) for name, stream in streams.items()}
    return {name: value for name, value in found.items() if value is not None}


class _Assignment:
    """Settles the candidates, all of which would fit in the prompt together, and flips for each."""

    def __init__(
        self,
        decider: Decider,
        request: NewEpisode,
        standing: dict[str, LessonRecord],
        budget: Budget,
    ) -> None:
        self._decider, self._request, self._budget = decider, request, budget
        self._standing = standing
        rulings, lessons = decider.rulings, standing.values()
        self._settled = Group(rulings, (each for each in lessons if each.id in rulings.pinned))
        self._incumbents = Group(rulings, (r for r in lessons if r.id not in rulings.pinned))
        self._gone: set[str] = set()

    def flip(
        self,
        lessons: list[LessonRecord],
        situation: Situation,
        seed: tuple[str, str],
        proven_chance: float,
    ) -> list[Coin]:
        decider, standing = self._decider, self._standing
        prospects = decider.prospects(lessons, situation, standing)
        wishes = policy.believe(
            prospects,
            numeric=decider.is_numeric,
            proven_chance=proven_chance,
            kernel=situation.kernel,
        )
        ids = [lesson.id for lesson in lessons]
        contested = {id for lesson in lessons for id in self._excluded_by(lesson)}
        wished = dict(zip(ids, wishes, strict=True))
        winners = self._one_of_each_lineage(lessons, wished, seed)
        draws = policy.choose(
            wished,
            self._request.limit,
            seed,
            self._admit,
            urgent=[id for id, p in zip(ids, prospects, strict=True) if p.is_urgent],
            standing=[id for id in ids if id in standing and id not in contested],
        )
        by_id = decider.views.lessons
        return [
            Coin(
                id, *draws[id], situation.nearness_of(by_id[id]), by_id[id].prevents, id in winners
            )
            for id in sorted(draws, key=seq_of)
        ]

    def _one_of_each_lineage(
        self, lessons: list[LessonRecord], wished: dict[str, float], seed: tuple[str, str]
    ) -> set[str]:
        """Versions of a lesson draw for one place. The losers' wishes become zero."""
        lineages, winners = defaultdict[str, list[LessonRecord]](list), set[str]()
        for lesson in lessons:
            if wished[lesson.id]:
                lineages[lesson.lineage or lesson.id].append(lesson)
        for first, relatives in lineages.items():
            versions = [each for each in relatives if any(map(each.is_version_of, relatives))]
            if versions:
                forms = [self._decider.case(each).pool.form for each in versions]
                weights = contests.shares(forms, [wished[each.id] for each in versions])
                (winner,) = random.Random("\0".join([*seed, first])).choices(versions, weights)
                wished.update((each.id, 0) for each in versions if each.is_version_of(winner))
                winners.add(winner.id)
        return winners

    def left_standing(self) -> list[str]:
        """Those given with no coin. A candidate's opposite is left out whatever the coin says."""
        return [id for id in self._standing if id not in self._gone]

    def _admit(self, id: str) -> bool:
        """Given together, near copies would mask each other and opposites would cancel."""
        rulings, lesson = self._decider.rulings, self._decider.views.lessons[id]
        are_rivals = rulings.are_rivals if self._request.lessons is None else _are_versions
        if any(are_rivals(lesson, other) for other in self._settled.near(lesson)):
            return False
        if id not in self._standing and not self._budget.admit(lesson):
            return False
        self._settled.add(lesson)
        self._gone.update([id, *self._excluded_by(lesson)])
        return True

    def _excluded_by(self, lesson: LessonRecord) -> list[str]:
        """The incumbents that cannot be given with it."""
        if lesson.id in self._standing or not self._standing:
            return []
        exclude = self._decider.rulings.exclude_each_other
        return [other.id for other in self._incumbents.near(lesson) if exclude(lesson, other)]


_are_versions = LessonRecord.is_version_of
