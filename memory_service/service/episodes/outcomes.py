"""Closing an episode, with how it went or with why it should not count."""

from lessonledger.errors import ConflictError, InvalidInputError
from lessonledger.wire.common import Receipt
from lessonledger.wire.episodes import DISCARD_EPISODE, REPORT_OUTCOME, Discard, Outcome
from lessonledger.wire.metrics import Kind
from memory_service.ledger.facts import EpisodeDiscarded, EpisodeOpened, OutcomeReported, Prose
from memory_service.ledger.log import NO_PROSE
from memory_service.views.episodes import EpisodeState, OutcomeReport, price
from memory_service.views.project import Views

from ..dispatch import handles
from ..failures import kinds
from ..metrics import known_metric, use_metric
from ..project import Project
from ..writing import append
from .details import find_episode


@handles(REPORT_OUTCOME, "write")
def report_outcome(project: Project, outcome: Outcome, id: str) -> Receipt:
    failure = kinds.read(project, outcome.failure, id)

    def work(views: Views) -> int:
        episode = find_episode(views, id)
        if event := views.log.already_written(outcome, id):
            return event.seq
        if discards := _reports(views, episode, "discarded"):
            raise ConflictError(f"Episode {id} was discarded by event {discards[0].seq}")
        if episode.metric in outcome.also:
            raise InvalidInputError(f"`also` names {episode.metric!r}, the episode's own metric")
        if (repeated := _repeated(views, episode, outcome)) is not None:
            return views.log.repeat(repeated, outcome, id)
        opening = views.log[episode.seq].fact
        assert isinstance(opening, EpisodeOpened)
        agent = opening.agent
        for name, given in {episode.metric: outcome.value, **outcome.also}.items():
            kind, tentative = _kind(views, episode.model, name, given)
            use_metric(views, name, agent, kind=kind, tentative=tentative, needs_goal=False)
        value = None if outcome.value is None else float(outcome.value)
        values = {name: float(each) for name, each in outcome.also.items()}
        fact = OutcomeReported(
            agent=agent, episode=id, value=value, failed=outcome.failed, also=values
        )
        prose = NO_PROSE
        if _is_new_failure(views, episode, value, is_described=failure is not None):
            if failure is not None:
                fact.failure = kinds.kind_of(views, failure)
                fact.concerns, fact.resemblance = failure.concerns, failure.resemblance
                prose = Prose(failure=failure.text, signature=failure.signature)
            if fact.failure is None:
                fact.failure, fact.by_topic = kinds.kind_of_topic(views, opening.topic), True
        return append(views, fact, prose, outcome, id).seq

    return Receipt(project.write(work))


@handles(DISCARD_EPISODE, "write")
def discard_episode(project: Project, discard: Discard, id: str) -> Receipt:
    def work(views: Views) -> int:
        episode = find_episode(views, id)
        if event := views.log.already_written(discard, id):
            return event.seq
        if discards := _reports(views, episode, "discarded"):
            return views.log.repeat(discards[0].seq, discard, id)
        if outcomes := _reports(views, episode, "reported", "failed"):
            raise ConflictError(
                f"Episode {id} already has an outcome; retract event {outcomes[0].seq} first"
            )
        fact = EpisodeDiscarded(agent=views.log[episode.seq].fact.agent, episode=id)
        return append(views, fact, Prose(reason=discard.reason), discard, id).seq

    return Receipt(project.write(work))


def _reports(views: Views, episode: EpisodeState, *kinds: str) -> list[OutcomeReport]:
    return [report for report in episode.unretracted_reports(views.rulings) if report.kind in kinds]


def _is_new_failure(
    views: Views, episode: EpisodeState, value: float | None, *, is_described: bool
) -> bool:
    """A grader may comment on a success too. Only the caller knows which numbers are bad."""
    if _reports(views, episode, "reported"):
        return False
    if value is None:
        return True
    if views.rulings.metrics[episode.metric].kind == "numeric":
        return is_described
    return value == price(views.rulings, episode.metric, None)


def _repeated(views: Views, episode: EpisodeState, outcome: Outcome) -> int | None:
    """The event that already says all this.

    A second report may bring further metrics, but may not change any. A crash is the exception:
    if the task was retried or resumed, it had not ended.
    """
    earlier, values = _reports(views, episode, "reported"), dict(outcome.also)
    if outcome.value is not None:
        values[episode.metric] = outcome.value
    elif earlier and episode.unit is None:  # a unit's later turns may crash at no cost
        prices = views.episodes.stream(episode.model, episode.metric).prices
        values[episode.metric] = price(views.rulings, episode.metric, prices) or 0.0
    elif not earlier:
        earlier = _reports(views, episode, "failed")
    for report in earlier:
        for name, old in report.values.items():
            if values.get(name, old) != old:
                field = "value" if name == episode.metric else f"also.{name}"
                raise ConflictError(
                    f"`{field}` was already reported as {old:g}; "
                    f"retract event {report.seq} to report another"
                )
    is_known = all(any(name in report.values for report in earlier) for name in values)
    return earlier[0].seq if earlier and is_known else None


def _kind(views: Views, model: str, name: str, value: float | None) -> tuple[Kind | None, bool]:
    """The kind of metric that a value calls for, and whether that is only a guess."""
    metric = known_metric(views.rulings, name)
    if value is None or value not in (0, 1):
        return None if value is None else "numeric", False
    if metric.kind is None:
        is_number = not isinstance(value, bool)
        return "numeric" if is_number and not 0 <= (
            metric.default or 0
        ) <= 1 else "yes_no", is_number
    if metric.kind == "numeric" and isinstance(value, bool):
        # A score from 0 to 1 takes a yes or a no. A count of seconds does not.
        low, high = views.episodes.stream(model, name).prices or (-1, -1)
        return "numeric" if low >= 0 and high <= 1 else "yes_no", False
    return metric.kind, False
