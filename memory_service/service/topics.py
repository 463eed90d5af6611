"""The topics of a project's tasks, as people read them."""

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import Page
from lessonledger.wire.topics import LIST_TOPICS, Topic, TopicQuery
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
    tasks = views.topics.tasks(newest[:_EXAMPLES])
    if len({task[:_EXAMPLE_LENGTH] for task in tasks.values()}) < _EXAMPLES:
        tasks |= views.topics.tasks(newest[_EXAMPLES : 3 * _EXAMPLES])
    examples = dict.fromkeys(task[:_EXAMPLE_LENGTH] for task in tasks.values())
    models = views.rulings.model_names(views.rulings.model(model)) if model else None
    return Topic(
        id=id,
        label=views.topics.label(id, views.log.head.seq),
        examples=list(examples)[:_EXAMPLES],
        episodes=episodes,
        mean=views.activity.mean(newest, models, metric),
    )
