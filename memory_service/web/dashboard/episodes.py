"""The tasks behind every number."""

from lessonledger.wire.common import Page
from lessonledger.wire.episodes import EpisodeDetail, EpisodeQuery
from memory_service.ledger.facts import EpisodeOpened
from memory_service.ledger.log import as_datetime
from memory_service.service import lookup
from memory_service.service.episodes.details import detail, episodes_in, find_episode
from memory_service.service.failures import listing
from memory_service.service.metrics import known_metric
from memory_service.service.reports.progress import totals_by
from memory_service.views import overview

from ..figures import Units
from .choice import choose
from .request_context import RequestContext

_EPISODES = 30
_TOPICS_IN_MENU = 30


def episodes(context: RequestContext) -> str:
    with context.project.reading() as views:
        choice, rulings = choose(views, context.query), views.rulings
        decider, page = choice.decider, Page[EpisodeDetail]([], None)
        asked, about, span = EpisodeQuery(), None, None
        on = {"model": decider.model or None, "metric": decider.metric.name}
        with context.forgiving():
            asked = context.read(EpisodeQuery, **on, newest_first=True, limit=_EPISODES)
            about = asked.lesson and lookup.root_by_id(views, asked.lesson)
            page = episodes_in(views, asked)
            if (asked.since or asked.until) and asked.unit is None:
                first, last = overview.span(views, asked.since, asked.until)
                span = max(first, 1), last
        menu = list(
            dict.fromkeys([*list(totals_by(decider, "topic"))[:_TOPICS_IN_MENU], asked.topic])
        )
        topics = filter(None, {*menu, *(each.topic for each in page.items)})
        return context.render(
            "episodes.html",
            choice=choice,
            asked=asked,
            page=page,
            about=about,
            wordings=rulings.wordings(about.id) if about else [],
            span=span,
            span_times=[as_datetime(views.log[seq].at) for seq in span]
            if span and page.items
            else (),
            failure=asked.failure and listing.label(views, asked.failure, decider.until),
            menu=list(filter(None, menu)),
            labels={id: views.topics.label(id, decider.until) for id in topics},
        )


def episode(context: RequestContext, id: str) -> str:
    with context.project.reading() as views:
        state = find_episode(views, id)
        shown, fact = detail(views, state), views.log[state.seq].fact
        assert isinstance(fact, EpisodeOpened)
        views.lessons.load([*fact.standing, *(coin.lesson for coin in fact.candidates)])
        coins = sorted(fact.candidates, key=lambda coin: (not coin.given, -coin.chance))
        metric = known_metric(views.rulings, shown.metric)
        waiting = views.episodes.waiting([shown.model], shown.metric, views.log.head.seq)
        return context.render(
            "episode.html",
            episode=shown,
            seq=state.seq,
            units=Units(metric.kind, metric.goal),
            label=shown.topic and views.topics.label(shown.topic, views.log.head.seq),
            standing=[views.lessons[each] for each in fact.standing],
            coins=[(views.lessons[coin.lesson], coin) for coin in coins],
            waiting=waiting.outcomes if waiting and waiting.on == shown.id else 0,
        )
