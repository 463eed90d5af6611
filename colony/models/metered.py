"""The only way to the model: each call is budgeted, journalled, and never made twice."""

import math
import threading
from typing import Final, Protocol, runtime_checkable

from colony.errors import BudgetSpentError, NoReplyError, StopError
from colony.journal import Journal
from colony.models import Model
from colony.models.cost import Call, Tariff
from colony.prompts import Prompt
from colony.settings import Budget, Settings
from lessonledger.replies import without_reasoning

#: Calls in a row after which a run stops. Each unanswered one has already been retried.
MOST_UNANSWERED: Final = 3
MOST_USELESS: Final = 10


class MeteredModel:
    def __init__(self, model: Model, settings: Settings, journal: Journal) -> None:
        self._model, self._journal, self._paid = model, journal, not settings.simulated
        self._budget, self._tariff = Budget.parse(settings.budget), Tariff(settings)
        self._lock = threading.Lock()
        self._unanswered = self._useless = 0
        earlier = journal.under("call", Call)
        self._calls = len(earlier)
        self._dollars = sum(map(_most_spent, earlier))
        self._briefs = set(journal.under("brief", str))

    def ask(self, key: str, prompt: Prompt) -> str:
        """The reply, without its reasoning. Raises NoReplyError if there is none to use."""
        call = self.call(key, prompt)
        if call.problem is not None:
            raise NoReplyError(call.problem)
        return without_reasoning(call.reply)

    def call(self, key: str, prompt: Prompt) -> Call:
        """The whole record, even of a reply that was cut short."""
        return self._journal.get(f"call/{key}", Call) or self._call(key, prompt)

    def _call(self, key: str, prompt: Prompt) -> Call:
        reserved = self._reserve(prompt)
        try:
            reply = self._model.complete(prompt, key)
        except NoReplyError as error:
            self._refund(reserved, error)
            raise
        dollars = self._tariff.dollars(reply.usage)
        if dollars is None and reply.problem and (worst := self._tariff.worst_case(prompt)):
            dollars = 0.0, worst  # it may have been billed
        call = Call(
            prompt.purpose,
            prompt.user,
            reply.text,
            reply.problem,
            reply.usage,
            dollars,
            prompt.earlier,
        )
        self._journal.add(f"call/{key}", call, durable=self._paid)
        with self._lock:
            if prompt.system not in self._briefs:  # journalled once, as it seldom changes
                self._briefs.add(prompt.system)
                self._journal.add(f"brief/{key}", prompt.system)
            self._dollars += _most_spent(call) - reserved
            self._unanswered = 0
            self._useless = self._useless + 1 if call.problem else 0
            if self._useless >= MOST_USELESS:
                raise StopError(f"{MOST_USELESS} replies in a row were of no use: {call.problem}")
        return call

    def _reserve(self, prompt: Prompt) -> float:
        """Reserves a call's worst cost, so that calls in flight cannot pass the budget together."""
        in_dollars = self._budget.dollars < math.inf
        worst = (self._tariff.worst_case(prompt) or 0.0) if in_dollars else 0.0
        with self._lock:
            self._check_budget(worst)
            self._calls += 1
            self._dollars += worst
        return worst

    def _refund(self, reserved: float, error: NoReplyError) -> None:
        with self._lock:
            self._calls -= 1
            self._dollars -= reserved
            self._unanswered += 1
            if self._unanswered >= MOST_UNANSWERED:
                raise StopError(f"{MOST_UNANSWERED} calls in a row failed: {error}") from None

    def _check_budget(self, worst: float) -> None:
        budget = self._budget
        if self._calls >= budget.calls:
            raise BudgetSpentError(f"the budget of {budget.calls:,} calls is spent")
        if math.isinf(self._dollars) and budget.dollars < math.inf:
            raise StopError("a call's cost is unknown, so give the budget in calls, not dollars")
        if self._dollars + worst > budget.dollars:
            raise BudgetSpentError(f"the next call could pass the budget of ${budget.dollars:g}")


@runtime_checkable
class UsesModel(Protocol):
    """A task whose candidates call the model while they are evaluated."""

    def connect(self, model: MeteredModel, journal: Journal) -> None: ...


def check_budget_can_be_kept(settings: Settings) -> None:
    in_dollars = Budget.parse(settings.budget).dollars < math.inf
    if in_dollars and Tariff(settings).worst_case(Prompt("", "", "")) is None:
        raise ValueError(
            f"The price of {settings.model} at this URL is unknown. "
            "State it with `price`, or give the budget in calls"
        )


def _most_spent(call: Call) -> float:
    return math.inf if call.dollars is None else call.dollars[1]
