"""The kinds of failure, as people read them."""

from collections import Counter
from textwrap import shorten

from lessonledger.caller import ends
from lessonledger.wire.failures import LIST_FAILURES, FailureKind, FailureQuery
from memory_service.evidence.targets import UNDESCRIBED
from memory_service.similarity import labels
from memory_service.views.failure_kinds import NO_TOPIC, Sighting
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..dispatch import handles
from ..metrics import metric_asked
from ..project import Project

LATELY = 500
"""How many of the latest failures show what is common now."""
_EXAMPLES, _EXAMPLE_LENGTH = 3, 300
_TEXTS_IN_LABEL, _LABEL_LENGTH = 8, 100


@handles(LIST_FAILURES, "read")
def list_failures(project: Project, query: FailureQuery) -> list[FailureKind]:
    with project.reading() as views:
        kinds, rulings = views.failures, views.rulings
        metric = metric_asked(rulings, query.metric).name
        models = rulings.model_names(rulings.model(query.model)) if query.model else kinds.models()
        episodes, observations = kinds.counts(models, metric, rulings)
        newest = kinds.newest_on(models, metric, LATELY)
        lately = [each for each in newest if each.stands(rulings)]
        recent, total = Counter(each.kind for each in lately), episodes + observations
        failed = [each for each in lately if each.episode is not None]
        since = min(each.episode or 0 for each in failed) if failed and newest[LATELY - 1 :] else 0
        ended = views.episodes.count_closed(models, metric, since, rulings) if failed else 1
        in_episodes = Counter(each.kind for each in failed)
        return [
            FailureKind(
                id=kind,
                label=label(views, kind, views.log.head.seq),
                examples=_examples(views, kind),
                topic=kinds.first_of(kind, 1)[0].topic or None,
                episodes=episodes[kind],
                observations=observations[kind],
                rate=min(in_episodes[kind] / ended, 1.0),
                lessons=[lesson.id for lesson in lessons_against(views, kind)],
            )
            for kind in sorted(total, key=lambda k: (-recent[k], -total[k], k))[: query.limit]
        ]


def lessons_against(views: Views, kind: int) -> list[LessonRecord]:
    """Those that were written against a kind, whatever became of them."""
    ids = dict.fromkeys(map(views.rulings.root, views.failures.targeting(kind)))
    views.lessons.load(ids)
    return [views.lessons[id] for id in ids]


def label(views: Views, kind: int, until: int) -> str:
    """The most typical of its first texts. Never stored, so redaction reaches it."""
    if kind == UNDESCRIBED:
        return "undescribed failures"
    first = [each for each in views.failures.first_of(kind, _TEXTS_IN_LABEL) if each.seq <= until]
    if first and (topic := first[0].topic) is not None:
        about = "" if topic == NO_TOPIC else f" on tasks about {views.topics.label(topic, until)}"
        return f"undescribed failures{about}"
    texts = [text for each in first if (text := _signature(views, each, until))]
    if not texts:
        return f"failure {kind}"
    required = views.rulings.approval_required
    if required is not None and required <= until:  # a label reaches models, and nobody approved it
        return labels.label(texts, []) or f"failure {kind}"
    text = labels.most_typical(texts)
    is_spaced = " " in text[: _LABEL_LENGTH - 1]
    return shorten(text, _LABEL_LENGTH, placeholder="…") if is_spaced else text[:_LABEL_LENGTH]


def _signature(views: Views, sighting: Sighting, until: int) -> str | None:
    is_retracted = views.rulings.retracted.get(sighting.seq, until + 1) <= until
    return None if is_retracted else views.log[sighting.seq].prose.signature


def _examples(views: Views, kind: int) -> list[str]:
    newest = views.failures.newest_of(kind, 3 * _EXAMPLES)
    texts = (views.failures.text(e) for e in newest if e.fingerprint and e.stands(views.rulings))
    return list(dict.fromkeys(ends(text, _EXAMPLE_LENGTH) for text in texts))[:_EXAMPLES]
