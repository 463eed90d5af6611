"""What an event can say. These types are the stored format: add to them, never change them."""

from typing import Any, get_args

from msgspec import Struct

from lessonledger.wire.common import Action, Goal, Scalar
from lessonledger.wire.lessons import Relation
from lessonledger.wire.metrics import Kind
from lessonledger.wire.trials import Verdict

SERVICE = "lessonledger"
"""The agent of the events that the service writes by itself."""


class Prose(Struct, kw_only=True, omit_defaults=True):
    """An event's free text, which is kept outside the chain."""

    text: str | None = None
    note: str | None = None
    reason: str | None = None
    task: str | None = None
    signature: str | None = None
    failure: str | None = None
    """What went wrong in an episode, or what a lesson is written against."""
    metadata: dict[str, Any] = {}
    examples: list[str] = []
    """Tasks that a lesson is meant for."""
    context: list[str] = []
    """The headings and lead-ins over a rule."""
    skill: str | None = None
    files: dict[str, str] = {}
    binaries: dict[str, bytes] = {}
    """A skill's name, its files of text, and its other files."""


class BaseFact(Struct, kw_only=True, omit_defaults=True, gc=False, tag_field="kind"):
    agent: str


class LessonWritten(BaseFact, kw_only=True, tag="lesson"):
    lesson: str
    """The id that the writer was given."""
    wording: str
    """The id of this text: new, unless the same text was already known."""
    model: str | None = None
    family: str | None = None
    tags: list[str] = []
    scope: dict[str, Scalar] = {}
    any_task: bool = False
    incumbent: bool = False
    related: dict[str, Relation] = {}
    compared: bool = False
    """Whether an encoder compared it with the others. If not, that is done later."""
    parent: str | None = None
    """The lesson that this one revises."""
    restated: bool = False
    """Whether a known wording takes this event's spelling and context, as a moved rule does."""
    prevents: int | None = None
    """The kind of failure that it is written against."""
    describes_target: bool = False
    """Whether that kind was named by a text, which this event holds."""


class FileImported(BaseFact, kw_only=True, tag="file"):
    """The rules that a file holds from now on, in its order. The event's text is its path."""

    file: int
    """The event that first imported it."""
    wordings: list[str]
    numbers: list[int | None]
    """Each rule's number in a numbered list."""


class LessonCompared(BaseFact, kw_only=True, tag="compared"):
    """What a lesson that came with no encoder was later found to repeat or contradict."""

    lesson: str
    related: dict[str, Relation]


class Arm(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    count: int | None = None
    mean: float | None = None
    sd: float | None = None
    total: int


class Paired(Struct, frozen=True, gc=False):
    treated_only: int | float
    control_only: int | float
    both: int | float
    neither: int | float

    @property
    def tasks(self) -> int:
        return round(self.treated_only + self.control_only + self.both + self.neither)


class TrialRun(BaseFact, kw_only=True, tag="trial"):
    lesson: str
    wording: str | None = None
    """The wording that was tested, if it had been merged into `lesson`."""
    model: str
    metric: str
    treated: Arm | None = None
    control: Arm | None = None
    paired: Paired | None = None
    conditions: dict[str, Scalar] = {}
    verdict: Verdict | None = None
    dataset: str | None = None
    shared_control: int = 1
    planned_share: float | None = None
    ran_at: str | None = None


class VerdictGiven(BaseFact, kw_only=True, tag="verdict"):
    lesson: str
    wording: str | None = None
    model: str
    verdict: Verdict
    conditions: dict[str, Scalar] = {}


class FailureSeen(BaseFact, kw_only=True, tag="observation"):
    model: str
    first: int
    """The first observation with this signature."""
    count: int
    conditions: dict[str, Scalar] = {}
    failure: int | None = None
    """Its kind."""


class FailureClaimed(BaseFact, kw_only=True, tag="claim"):
    """Release 0.1: an agent began to distil a lesson from this observation, or gave up."""

    observation: int
    released: bool = False


class ReflectionBegun(BaseFact, kw_only=True, tag="reflection"):
    """An agent was handed a kind of failure to write a lesson against."""

    failure: int
    model: str
    metric: str
    shown: list[int]
    """The failures that it was shown."""


class ReflectionEnded(BaseFact, kw_only=True, tag="reflected"):
    failure: int
    reflection: int
    written: int | None = None
    """The event that holds the lesson, if one came of it."""
    released: bool = False
    """The agent's model gave no answer, so another agent may try at once."""
    resemblance: int | None = None
    """The cosine, in hundredths, between the lesson and the failures that were shown."""


class Coin(Struct, frozen=True, omit_defaults=True, gc=False):
    lesson: str
    chance: float
    given: bool
    nearness: int | None = None
    """The modelled chance, in hundredths, that the lesson is meant for a task like this."""
    target: int | None = None
    """The kind of failure that it was meant to prevent. Logged, so none is picked in hindsight."""
    contested: bool = False
    """Whether other versions of it vied for the place."""


class EpisodeOpened(BaseFact, kw_only=True, tag="episode"):
    model: str
    metric: str
    unit: str | None = None
    conditions: dict[str, Scalar] = {}
    standing: list[str] = []
    """Pinned and incumbent lessons that were given with no coin."""
    candidates: list[Coin] = []
    holdout: float = 0.0
    held_out: bool = False
    topic: int | None = None
    expected: dict[str, float] = {}
    """Each metric's forecast. Logged, so that a better forecaster rewrites no past answer."""
    task_hash: int | None = None
    """Enough bits to tell a few dozen tasks apart, and too few to give a redacted one away."""
    check: int | None = None
    """Random digits that end its id, so that a restored store cannot give the id out again."""


class OutcomeReported(BaseFact, kw_only=True, tag="outcome"):
    episode: str
    value: float | None
    """None for a failure, which is priced when it is read. Release 0.1 logged its price."""
    failed: bool = False
    also: dict[str, float] = {}
    failure: int | None = None
    """The kind of failure, if it was one."""
    by_topic: bool = False
    """Whether that kind is no more than the task's topic."""
    concerns: str | None = None
    """The lesson whose words the failure's resemble most. It may move chances, but no proof."""
    resemblance: int | None = None
    """Their cosine, in hundredths."""


class EpisodeExpired(BaseFact, kw_only=True, tag="expired"):
    episode: str
    value: float | None


class EpisodeDiscarded(BaseFact, kw_only=True, tag="discard"):
    episode: str


class AuditedRule(Struct, frozen=True, omit_defaults=True, gc=False):
    wording: str
    line: int | None = None
    last_line: int | None = None
    tokens: int | None = None
    keep: bool = False


class AuditOpened(BaseFact, kw_only=True, tag="audit"):
    """Its name and its document are free text. Retracting it sets all its pairs aside."""

    model: str
    metric: str
    tasks: int
    rules: list[AuditedRule] = []
    against: bool = False


class PairRun(BaseFact, kw_only=True, tag="pair"):
    """One task, run twice in an audit."""

    audit: int
    model: str
    task: str
    """A digest, which is the same in every audit of that task."""
    first: list[str] = []
    second: list[str] = []
    """The wordings that a fair coin gave to that run alone."""
    outcomes: dict[str, tuple[float, float]]
    revisit: bool = False
    """The task was chosen because of its earlier outcomes."""
    comparison: bool = False
    """The runs had the new and the old version of the whole document."""


class AuditEnded(BaseFact, kw_only=True, tag="audited"):
    audit: int
    runs: int
    cut: list[int] = []
    """The places of the rules that it proposed to cut."""
    failed: bool = False


class MetricDeclared(BaseFact, kw_only=True, tag="metric"):
    name: str
    goal: Goal | None
    values: Kind | None
    window: float
    default: float | None = None
    guardrail: bool = False
    tentative: bool = False
    """It is yes/no only because its first value was 0 or 1. Any other number makes it numeric."""


class Retracted(BaseFact, kw_only=True, tag="retract"):
    target: int


class Merged(BaseFact, kw_only=True, tag="merge"):
    lesson: str
    into: str


class SplitOff(BaseFact, kw_only=True, tag="split"):
    lesson: str


class RuledDistinct(BaseFact, kw_only=True, tag="distinct"):
    lesson: str
    other: str


class Aliased(BaseFact, kw_only=True, tag="alias"):
    model: str
    into: str


class Pinned(BaseFact, kw_only=True, tag="pin"):
    lesson: str


class Archived(BaseFact, kw_only=True, tag="archive"):
    lesson: str
    by: str | None = None
    outdated: bool = False
    """Set by an import or a revision, either of which undoes it if the text comes back."""


class Restored(BaseFact, kw_only=True, tag="restore"):
    """An outdated lesson came back. Unlike a retraction, this needs no replay of the rulings."""

    lesson: str


class FormerAction(Struct, frozen=True):
    lesson: str
    model: str
    metric: str
    action: Action


class Retested(BaseFact, kw_only=True, tag="retest"):
    lesson: str | None = None
    model: str | None = None
    follows: str | None = None
    former: list[FormerAction] = []
    """Each action until now, which sets the first chances of the new test."""


class Quarantined(BaseFact, kw_only=True, tag="quarantine"):
    suspect: str
    events: list[int] = []
    """Retracted. For a lesson, that undoes the tags and reach that it gave to another."""
    lessons: list[str] = []
    """Archived."""


class SpanSetAside(BaseFact, kw_only=True, tag="set_aside"):
    """The episodes that began from one event to another count for nothing."""

    first: int
    last: int
    model: str | None = None


class HoldoutSet(BaseFact, kw_only=True, tag="holdout"):
    share: float


class ApprovalRequired(BaseFact, kw_only=True, tag="require_approval"):
    pass


class Approved(BaseFact, kw_only=True, tag="approve"):
    lesson: str


class Redacted(BaseFact, kw_only=True, tag="redact"):
    events: list[int]
    """Those whose text was blanked."""
    labels: dict[int, str] = {}
    """Those whose labels were given pseudonyms, each with the hash of the new labels."""


Closing = OutcomeReported | EpisodeExpired | EpisodeDiscarded
Auditing = AuditOpened | PairRun
Ruling = (
    MetricDeclared
    | Retracted
    | Merged
    | SplitOff
    | RuledDistinct
    | Aliased
    | Pinned
    | Archived
    | Restored
    | Retested
    | Quarantined
    | SpanSetAside
    | HoldoutSet
    | ApprovalRequired
    | Approved
)
Fact = (
    LessonWritten
    | LessonCompared
    | FileImported
    | TrialRun
    | VerdictGiven
    | FailureSeen
    | FailureClaimed
    | ReflectionBegun
    | ReflectionEnded
    | EpisodeOpened
    | Redacted
    | AuditEnded
    | Auditing
    | Closing
    | Ruling
)


_KINDS = {kind: str(kind.__struct_config__.tag) for kind in get_args(Fact)}


def kind_of(fact: Fact) -> str:
    return _KINDS[type(fact)]


def retracted_by(fact: Fact) -> list[int]:
    if isinstance(fact, Retracted):
        return [fact.target]
    return fact.events if isinstance(fact, Quarantined) else []


def lesson_id(seq: int) -> str:
    return f"les_{seq}"


def episode_id(seq: int, check: int | None = None) -> str:
    return f"ep_{seq}" if check is None else f"ep_{seq}_{check}"


def audit_id(seq: int) -> str:
    return f"audit_{seq}"


def seq_of(identifier: str) -> int:
    """The event that a well-formed lesson or episode id is named after."""
    return int(identifier.split("_")[1])
