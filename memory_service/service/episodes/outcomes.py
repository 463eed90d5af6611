"""Closing an episode, with how it went or with why it should not count."""

from lessonledger.errors import ConflictError, InvalidInputError
from lessonledger.wire.common import Receipt
from lessonledger.wire.episodes import DISCARD_EPISODE, REPORT_OUTCOME, Discard, Outcome
from lessonledger.wire.metrics import Kind
from memory_service.ledger.facts import EpisodeDiscarded, OutcomeReported, Prose, Retracted
from memory_service.ledger.log import NO_PROSE
from memory_service.views.entries import standing_reports
from memory_service.views.episodes import EpisodeState, Report
from memory_service.views.project import Views

from ..dispatch import handles
from ..metrics import known_metric, use_metric
from ..project import Project
from ..writing import append
from .details import find_episode
from .expiry import worst_value


@handles(REPORT_OUTCOME, "write", quick=lambda _: True)
def report_outcome(project: Project, outcome: Outcome, id: str) -> Receipt:
    def work(views: Views) -> int:
        episode = find_episode(views, id)
        if event := views.log.already_written(outcome, id):
            return event.seq
        if discards := _reports(views, episode, "discarded"):
            raise ConflictError(f"Episode {id} was discarded by event {discards[0].seq}")
        earlier = _reports(views, episode, "reported")
        if not outcome.failed and _take_back_crash(views, earlier):
            earlier = []
        values = _values(views, episode, outcome, earlier)
        if earlier and not _adds_to(earlier, values, episode):
            return views.log.repeat(earlier[0].seq, outcome, id)
        agent = views.log[episode.seq].fact.agent
        for name, given in {episode.metric: outcome.value, **outcome.also}.items():
            use_metric(views, name, agent, kind=_kind(views, name, given), needs_goal=False)
        value = values.pop(episode.metric, None)
        fact = OutcomeReported(
            agent=agent, episode=id, value=value, failed=outcome.failed, also=values
        )
        return append(views, fact, NO_PROSE, outcome, id).seq

    return Receipt(project.write(work))


@handles(DISCARD_EPISODE, "write")
def discard_episode(project: Project, discard: Discard, id: str) -> Receipt:
    def work(views: Views) -> int:
        episode = find_episode(views, id)
        if event := views.log.already_written(discard, id):
            return event.seq
        if discards := _reports(views, episode, "discarded"):
            return views.log.repeat(discards[0].seq, discard, id)
        if outcomes := _reports(views, episode, "reported"):
            raise ConflictError(
                f"Episode {id} already has an outcome; retract event {outcomes[0].seq} first"
            )
        fact = EpisodeDiscarded(agent=views.log[episode.seq].fact.agent, episode=id)
        return append(views, fact, Prose(reason=discard.reason), discard, id).seq

    return Receipt(project.write(work))


def _reports(views: Views, episode: EpisodeState, kind: str) -> list[Report]:
    reports = standing_reports(episode, views.rulings.retracted, views.log.head.seq)
    return [report for report in reports if report.kind == kind]


def _take_back_crash(views: Views, earlier: list[Report]) -> bool:
    """A task that was retried or resumed had not ended, so its crash gives way to its outcome."""
    facts = [views.log[report.seq].fact for report in earlier]
    if not all(isinstance(fact, OutcomeReported) and fact.failed for fact in facts):
        return False
    for report, fact in zip(earlier, facts, strict=True):
        retraction = Retracted(agent=fact.agent, target=report.seq)
        append(views, retraction, Prose(reason="The task went on after this crash."))
    return True


def _values(
    views: Views, episode: EpisodeState, outcome: Outcome, earlier: list[Report]
) -> dict[str, float]:
    if episode.metric in outcome.also:
        raise InvalidInputError(f"`also` names {episode.metric!r}, the episode's own metric")
    value = outcome.value
    if value is None:
        first = views.log[earlier[0].seq].fact if earlier else None
        if isinstance(first, OutcomeReported) and first.failed:
            value = first.value  # the worst value may have moved since
        else:
            value = worst_value(views, episode.model, views.rulings.metrics[episode.metric])
    values = {episode.metric: value, **outcome.also}
    return {name: float(each) for name, each in values.items() if each is not None}


def _adds_to(earlier: list[Report], values: dict[str, float], episode: EpisodeState) -> bool:
    """A second report may bring further metrics, but may not change any."""
    for report in earlier:
        for name, old in report.values.items():
            if values.get(name, old) != old:
                field = "value" if name == episode.metric else f"also.{name}"
                raise ConflictError(
                    f"`{field}` was already reported as {old:g}; "
                    f"retract event {report.seq} to report another"
                )
    return any(all(name not in report.values for report in earlier) for name in values)


def _kind(views: Views, metric: str, value: float | None) -> Kind | None:
    if value is None:
        return None
    takes_it_as_yes_no = value in (0, 1) and known_metric(views.rulings, metric).kind == "yes_no"
    return "yes_no" if isinstance(value, bool) or takes_it_as_yes_no else "numeric"
