"""What the holder of a token may do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from msgspec import structs

from lessonledger.errors import AccessError
from lessonledger.wire.audits import NewAudit
from lessonledger.wire.common import DEFAULT_AGENTS, Operation, Page
from lessonledger.wire.episodes import Discard, Outcome
from lessonledger.wire.metrics import MetricDeclaration
from lessonledger.wire.standing import Standing
from lessonledger.wire.transfers import Import
from memory_service.views.project import Views

from .dispatch import HANDLERS
from .episodes.details import find_episode
from .project import Project
from .tokens import RIGHTS, Right, Token

T = TypeVar("T")

# For an operation that spans projects: the project of each item of its answer.
_PROJECT_OF_ITEM: dict[str, Callable[[Any], str]] = {
    "list_projects": lambda name: name,
    "list_chain_ends": lambda end: end.project,
}
_METRIC_FIELDS = ("goal", "kind", "window", "default", "guardrail")


def require(token: Token, right: Right | None, project: str | None) -> None:
    if right is None:
        raise AccessError("No token is allowed this yet")
    if project is not None and not token.sees(project):
        raise AccessError(f"This token is for the project {token.project!r} only")
    if RIGHTS.index(token.right) < RIGHTS.index(right):
        raise AccessError(f"This needs a token with the right {right}; this one has {token.right}")


def perform_as(
    token: Token, operation: Operation[Any, Any], project: Project, request: Any, *ids: str
) -> Any:
    handler = HANDLERS[operation]
    require(token, handler.right, project.name if operation.in_project else None)
    if token.agent is not None and operation.method == "POST":
        request = _signed(request, token.agent)
    project = replace(project, holder=token)
    if condition := _condition(token, request, *ids):
        project = _Conditional(**vars(project), condition=condition)
    answer = handler.run(project, request, *ids)
    if isinstance(answer, Standing):
        return structs.replace(answer, agent=token.agent)
    if operation.in_project:
        return answer
    project_of = _PROJECT_OF_ITEM[operation.name]
    return Page([item for item in answer.items if token.sees(project_of(item))], answer.next)


def _signed(request: Any, agent: str, path: str = "$") -> Any:
    """The request in the name of the token's agent. One in another's name is refused."""
    if isinstance(request, list):
        return [_signed(item, agent, f"{path}[{index}]") for index, item in enumerate(request)]
    if isinstance(request, Import):
        parts = ("trials", "lessons", "files", "outdated")
        signed = {part: _signed(getattr(request, part), agent, f"{path}.{part}") for part in parts}
        return structs.replace(request, **signed)
    # A write that names no author, and is not known to need none, is refused.
    author = getattr(request, "agent", None)
    if author == agent or isinstance(request, Outcome | Discard):
        return request
    if author in DEFAULT_AGENTS:
        return structs.replace(request, agent=agent)
    raise AccessError(f"This token writes only as the agent {agent!r} - at `{path}.agent`")


def _condition(token: Token, request: Any, *ids: str) -> Callable[[Views], None] | None:
    if token.agent is not None and isinstance(request, Outcome | Discard):
        return partial(_opened_by, token.agent, ids[0])
    if token.right != "admin" and isinstance(request, MetricDeclaration):
        return partial(_changes_nothing_settled, request)
    if token.right != "admin" and isinstance(request, NewAudit):
        return partial(_guards_nothing_settled, request)
    return None


def _opened_by(agent: str, id: str, views: Views) -> None:
    if views.log[find_episode(views, id).seq].fact.agent != agent:
        raise AccessError(f"This token writes only as the agent {agent!r}, and {id} is another's")


def _changes_nothing_settled(request: MetricDeclaration, views: Views) -> None:
    """Programs declare their metrics at every start. But a changed goal reverses every decision."""
    old = views.rulings.metrics.get(request.name)
    if old is None or old.goal is None:
        return
    for field in _METRIC_FIELDS:
        if getattr(request, field) not in (None, getattr(old, field)):
            raise AccessError(
                f"Changing `{field}` of {old.name!r} needs a token with the right admin"
            )


def _guards_nothing_settled(request: NewAudit, views: Views) -> None:
    for name in request.guardrails:
        _changes_nothing_settled(MetricDeclaration(name=name, guardrail=True), views)


@dataclass(frozen=True, kw_only=True)
class _Conditional(Project):
    """Checks inside each write's own transaction, so that no other write can slip between."""

    condition: Callable[[Views], None]

    def write(self, work: Callable[[Views], T]) -> T:
        def checked(views: Views) -> T:
            self.condition(views)
            return work(views)

        return super().write(checked)
