"""The topics of a project's tasks, as people read them."""

import statistics

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import Page
from lessonledger.wire.topics import LIST_TOPICS, Topic, TopicQuery
from memory_service.views.episodes import price
from memory_service.views.project import Views

from .dispatch import handles
from .metrics import metric_asked
from .project import Project

_EPISODES_IN_MEAN = 200
_EXAMPLES, _EXAMPLE_LENGTH = 3, 300


@handles(LIST_TOPICS, "read")
def list_topics(project: Project, query: TopicQuery) -> Page[Topic]:
    with project.reading() as views:
        metric = metric_asked(views.rulings, query.metric).name
        ids = range(1, views.topics.last_id() + 1)
        topics = [_describe(views, id, query.model, metric) for id in ids]
        return Page(sorted(topics, key=lambda topic: -topic.episodes), None)


def require(views: Views, topic: int | None) -> None:
    if topic is not None and topic > views.topics.last_id():
        raise NotFoundError(f"{views.log.project!r} has no topic {topic}")


def _describe(views: Views, id: int, model: str | None, metric: str) -> Topic:
    episodes, newest = views.topics.activity(id, _EPISODES_IN_MEAN)
    tasks = views.topics.tasks(newest[: 3 * _EXAMPLES]).values()
    outcomes = [_outcome(views, seq, model, metric) for seq in newest]
    known = [outcome for outcome in outcomes if outcome is not None]
    return Topic(
        id=id,
        label=views.topics.label(id, views.log.head.seq),
        examples=list(dict.fromkeys(task[:_EXAMPLE_LENGTH] for task in tasks))[:_EXAMPLES],
        episodes=episodes,
        mean=statistics.fmean(known) if known else None,
    )


def _outcome(views: Views, seq: int, model: str | None, metric: str) -> float | None:
    episode, rulings = views.episodes.get(seq), views.rulings
    assert episode is not None
    is_elsewhere = model is not None and rulings.model(model) != rulings.model(episode.model)
    reports = episode.unretracted_reports(rulings)
    if is_elsewhere or not reports or rulings.sets_aside(seq, episode.model):
        return None
    if any(report.kind == "discarded" for report in reports):
        return None
    values = [report.values[metric] for report in reports if metric in report.values]
    if values or episode.metric != metric:
        return values[-1] if values else None
    return price(rulings, metric, reports[-1].prices)
