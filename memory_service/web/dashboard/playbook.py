"""What to follow now, and what a typed task would be given."""

from lessonledger.wire.common import parse_where
from lessonledger.wire.episodes import NewEpisode, PlaybookQuery
from memory_service.service.episodes.playbook import get_playbook
from memory_service.service.episodes.preview import preview
from memory_service.service.reports import lesson_list

from .choice import choose
from .request_context import RequestContext

_MOST_LISTED = 200


def playbook(context: RequestContext) -> str:
    with context.project.reading() as views:
        decider = choose(views, context.query).decider
        on = {"model": decider.model or "any", "metric": decider.metric.name}
    found = foreseen = None
    with context.forgiving():
        asked = context.read(PlaybookQuery, **on)
        found = get_playbook(context.project, asked)
        if asked.task:
            conditions = parse_where(asked.where)
            episode = NewEpisode(
                agent="dashboard",
                task=asked.task,
                conditions=dict(conditions),
                model=on["model"],
                metric=on["metric"],
            )
            foreseen = preview(context.project, episode)
    with context.project.reading() as views:
        choice = choose(views, context.query)
        listed = found.lessons[:_MOST_LISTED] if found else []
        return context.render(
            "playbook.html",
            choice=choice,
            playbook=found,
            lines=lesson_list.lines_of(choice.decider, (lesson.id for lesson in listed)),
            preview=foreseen,
            holdout=views.rulings.holdout,
        )
