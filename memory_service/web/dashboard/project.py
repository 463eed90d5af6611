"""The pages about a project as a whole."""

from datetime import timedelta
from itertools import islice

from memory_service.ledger.log import as_datetime, now
from memory_service.service.decisions.decider import Decider
from memory_service.service.events import described
from memory_service.service.failures import listing
from memory_service.service.failures.agenda import Agenda
from memory_service.service.reports import beliefs, lesson_list
from memory_service.service.reports.attention import attention
from memory_service.service.reports.progress import progress, totals_by
from memory_service.views import overview as summaries
from memory_service.views.activity import Totals
from memory_service.views.decisions import Change

from ..charts.trend import Trend
from .choice import choose
from .request_context import RequestContext

_SHOWN = 5
_ROWS = 30
_MAP = (20, 12)
_EXAMPLES = 1
_COMMON_FAILURE = 5
_MOST_SORTED = 300


def overview(context: RequestContext) -> str:
    with context.project.reading() as views:
        choice = choose(views, context.query)
        decider = choice.decider
        counts, untried = lesson_list.counts(decider)
        so_far = progress(decider)
        if not any(counts.values()) and not so_far.stretches:
            return context.render("empty.html")
        leanings = beliefs.strongest(decider, beliefs.in_play(decider))
        needs, week_ago = attention(decider), as_datetime(now()) - timedelta(days=7)
        models = views.rulings.model_names(decider.model)
        after = summaries.last_before(views, week_ago)
        news = list(summaries.changes(views.log, models, decider.metric.name, after=after))
        latest: dict[str, Change] = {}  # near the bar, an action can go back and forth
        for change in reversed(news):
            latest.setdefault(change.lesson, change)
        decided = {action: lesson_list.with_action(decider, action) for action in ("act", "avoid")}
        flagged = [*needs.harmful_pins[:_SHOWN], *needs.held_back[:_SHOWN]]
        decided["act"] = [id for id in decided["act"] if id not in needs.harmful_pins]
        newest, _ = lesson_list.page_of_lessons(decider, "trial", 0, _SHOWN)
        return context.render(
            "overview.html",
            choice=choice,
            events=views.log.head.seq,
            counts=counts,
            untried=untried,
            progress=so_far,
            trend=Trend(so_far.stretches, choice.units) if len(so_far.stretches) > 1 else None,
            holdout=views.rulings.holdout,
            needs=needs,
            unanswered=[
                id
                for id, each in islice(totals_by(decider, "failure").items(), _SHOWN)
                if each.tasks >= _COMMON_FAILURE
                and views.failures.founder(id)
                and not _lessons_against(decider, id)
            ],
            flagged=lesson_list.lines_of(decider, flagged),
            news=described(views, list(latest.values())[:_SHOWN]),
            news_count=len(news),
            lines={
                action: lesson_list.lines_of(decider, ids[:_SHOWN])
                for action, ids in decided.items()
            },
            newest=lesson_list.lines_of(decider, newest),
            leanings=leanings,
            place=lambda leaning: beliefs.in_words(decider, leaning.segment),
            shown=_SHOWN,
        )


def topics(context: RequestContext) -> str:
    with context.project.reading() as views:
        choice, start = choose(views, context.query), context.query.cursor
        decider = choice.decider
        totals = totals_by(decider, "topic")
        failures, models = totals_by(decider, "failure"), views.rulings.model_names(decider.model)
        page = list(islice(totals, start, start + _ROWS))
        mapped = page[: _MAP[1]]
        lessons = beliefs.most_telling(decider, mapped, _MAP[0])
        latest = {id: views.topics.activity(id, _EXAMPLES).newest for id in page}
        return context.render(
            "topics.html",
            choice=choice,
            topics={id: totals[id] for id in page},
            labels={id: views.topics.label(id, decider.until) for id in page},
            examples={id: list(views.topics.tasks(seqs).values()) for id, seqs in latest.items()},
            mapped=mapped,
            scale=max((2 * decider.case(each).pool.own.sums.sd for each in lessons), default=None),
            rows=list(zip(lessons, beliefs.by_topic(decider, lessons, mapped), strict=True)),
            failures=[
                (id, *_in_words(decider, id), each.tasks, _against(decider, id))
                for id, each in islice(failures.items(), start, start + _ROWS)
            ],
            tasks=Totals.of(
                views.activity.sums("topic", models, decider.metric.name).values()
            ).tasks,
            later=start + _ROWS if max(len(totals), len(failures)) > start + _ROWS else None,
        )


def _in_words(decider: Decider, failure: int) -> tuple[str, str]:
    """Its label, and its latest text."""
    views = decider.views
    latest = (
        each for each in views.failures.newest_of(failure, _SHOWN) if each.stands(views.rulings)
    )
    return listing.label(views, failure, decider.until), next(map(views.failures.text, latest), "")


def _against(decider: Decider, failure: int) -> list[lesson_list.Line]:
    return lesson_list.lines_of(decider, _lessons_against(decider, failure)[-_SHOWN:])


def _lessons_against(decider: Decider, failure: int) -> list[str]:
    """Those that were written against it, or else one that turned out to prevent it."""
    if written := listing.lessons_against(decider.views, failure):
        return [lesson.id for lesson in written]
    cure = Agenda(decider, None).cure(failure)
    return [cure.id] if cure else []


def receivers(context: RequestContext) -> str:
    query = context.query
    with context.project.reading() as views:
        choice = choose(views, query)
        metric, is_whole = choice.decider.metric.name, True
        if query.sort is None:
            ids, later = lesson_list.page_of_lessons(choice.decider, None, query.cursor, _ROWS)
        else:
            decider, end = Decider(views, query.sort, metric), query.cursor + _ROWS
            tested = summaries.telling(views.log, beliefs.on(decider), _MOST_SORTED)
            ranked = lesson_list.by_effect(lesson_list.lines_of(decider, tested), decider)
            ids, later = ranked[query.cursor : end], end if len(ranked) > end else None
            is_whole = len(ranked) == sum(views.decisions.counts(*beliefs.on(decider)).values())
        columns = [
            lesson_list.lines_of(Decider(views, model, metric), ids) for model in choice.models
        ]
        rows = list(zip(*columns, strict=True))
        return context.render(
            "receivers.html", choice=choice, rows=rows, later=later, is_whole=is_whole
        )
