"""The only way to the model: each call is budgeted, journalled, and never made twice."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from colony.errors import BudgetSpentError, NoReplyError, StopError
from colony.journal import Journal
from colony.models import Model
from colony.models.cost import Call, Tariff
from colony.models.replies import without_reasoning
from colony.prompts import Prompt
from colony.settings import Budget, Settings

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
        self.calls = len(earlier)
        self._dollars = sum(map(_most_spent, earlier))
        self._briefs = set(journal.under("brief", str))

    def ask(self, key: str, prompt: Prompt) -> str:
        """The reply, without its reasoning. Raises NoReplyError if there is none to use."""
        call = self._journal.get(f"call/{key}", Call) or self._call(key, prompt)
        if call.problem is not None:
            raise NoReplyError(call.problem)
        return without_reasoning(call.reply)

    def _call(self, key: str, prompt: Prompt) -> Call:
        with self._reserving(prompt):
            reply = self._model.complete(prompt, key)
            dollars = self._tariff.dollars(reply.usage)
            if dollars is None and reply.problem and (worst := self._tariff.worst_case(prompt)):
                dollars = 0.0, worst
            call = Call(
                prompt.purpose, prompt.user, reply.text, reply.problem, reply.usage, dollars
            )
            self._journal.add(f"call/{key}", call, durable=self._paid)
            self._count(call, key, prompt.system)
        if self._useless >= MOST_USELESS:
            raise StopError(f"{MOST_USELESS} replies in a row were of no use: {call.problem}")
        return call

    def _count(self, call: Call, key: str, brief: str) -> None:
        with self._lock:
            self.calls += 1
            self._dollars += _most_spent(call)
            self._unanswered = 0
            self._useless = self._useless + 1 if call.problem else 0
            if brief not in self._briefs:
                self._briefs.add(brief)
                self._journal.add(f"brief/{key}", brief)

    @contextmanager
    def _reserving(self, prompt: Prompt) -> Iterator[None]:
        """Calls in flight count at their worst, so that together they cannot pass the budget."""
        worst = (self._tariff.worst_case(prompt) if self._budget.dollars < math.inf else 0.0) or 0.0
        with self._lock:
            self._check_budget(worst)
            self.calls += 1
            self._dollars += worst
        try:
            yield
        except NoReplyError as error:
            with self._lock:
                self._unanswered += 1
            if self._unanswered >= MOST_UNANSWERED:
                raise StopError(f"{MOST_UNANSWERED} calls in a row failed: {error}") from None
            raise
        finally:
            with self._lock:
                self.calls -= 1
                self._dollars -= worst

    def _check_budget(self, worst: float) -> None:
        budget = self._budget
        if self.calls >= budget.calls:
            raise BudgetSpentError(f"the budget of {budget.calls:,} calls is spent")
        if math.isinf(self._dollars) and budget.dollars < math.inf:
            raise StopError("a call's cost is unknown, so give the budget in calls, not dollars")
        if self._dollars + worst > budget.dollars:
            raise BudgetSpentError(f"the next call could pass the budget of ${budget.dollars:g}")


def check_budget_can_be_kept(settings: Settings) -> None:
    in_dollars = Budget.parse(settings.budget).dollars < math.inf
    if in_dollars and Tariff(settings).worst_case(Prompt("", "", "")) is None:
        raise ValueError(
            f"The price of {settings.model} at this URL is unknown. "
            "State it with `price`, or give the budget in calls"
        )


def _most_spent(call: Call) -> float:
    return math.inf if call.dollars is None else call.dollars[1]
