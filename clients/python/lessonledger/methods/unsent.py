"""Looking into the outbox. An embedded memory has none, and so never has anything unsent."""

from typing import TYPE_CHECKING

from msgspec import structs

from ..caller import Caller
from ..outages.outbox import UnsentWrite
from ..steps import Steps, Work, method

if TYPE_CHECKING:
    from ..outages.shelter import Shelter


class UnsentMethods(Caller):
    _shelter: "Shelter | None"

    @method
    def unsent(self) -> Steps[list[UnsentWrite]]:
        """This project's writes that wait, or that were set aside with a `problem`, in order."""
        return self._unsent()

    @method
    def flush(self, timeout: float = 30.0) -> Steps[bool]:
        """Wait for the outbox to be sent, as before a machine is thrown away. True if all was."""
        if shelter := self._shelter:
            yield Work(shelter.courier.look_for_writes)
            yield Work(lambda: shelter.courier.catch_up(timeout))
        return not (yield from self._unsent())

    @method
    def resend(self, write: UnsentWrite) -> Steps[None]:
        """Queue a write that was set aside again, for whichever store is at the URL now."""
        if shelter := self._shelter:
            again = structs.replace(write, store=None, problem=None, refused=False)
            yield Work(lambda: shelter.courier.post(again))
            yield Work(lambda: shelter.courier.outbox.remove(write))

    @method
    def abandon(self, write: UnsentWrite) -> Steps[None]:
        """Delete an unsent write."""
        if shelter := self._shelter:
            yield Work(lambda: shelter.courier.outbox.remove(write))

    def _unsent(self) -> Steps[list[UnsentWrite]]:
        if self._shelter is None or not (outbox := self._shelter.courier.outbox).exists():
            return []
        return [each for each in (yield Work(outbox.writes)) if each.project == self.project]
