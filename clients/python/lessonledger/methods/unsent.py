"""Looking into the outbox. An embedded memory has none, and so never has anything unsent."""

from typing import TYPE_CHECKING

from msgspec import structs

from ..caller import Caller
from ..queued import UnsentWrite
from ..steps import Steps, Work, method
from ..transport import Transport

if TYPE_CHECKING:
    from ..outages.outbox_sender import OutboxSender


class UnsentMethods(Caller):
    _transport: Transport

    @method
    def unsent(self) -> Steps[list[UnsentWrite]]:
        """This project's writes that wait, or that were set aside with a `problem`, in order."""
        writes: list[UnsentWrite] = yield Work(self._unsent)
        return writes

    @method
    def flush(self, timeout: float = 30.0) -> Steps[bool]:
        """Wait for the outbox to be sent, as before a machine is thrown away. True if all was."""
        if sender := self._sender:
            yield Work(lambda: sender.catch_up(timeout))
        return not (yield Work(self._unsent))

    @method
    def resend(self, write: UnsentWrite) -> Steps[None]:
        """Queue a write that was set aside again, for whichever store is at the URL now."""
        if sender := self._sender:
            again = structs.replace(write, store=None, problem=None, refused=False)
            yield Work(lambda: sender.post(again))
            yield Work(lambda: sender.outbox.remove(write))

    @method
    def abandon(self, write: UnsentWrite) -> Steps[None]:
        """Delete an unsent write."""
        if sender := self._sender:
            yield Work(lambda: sender.outbox.remove(write))

    @property
    def _sender(self) -> "OutboxSender | None":
        return getattr(self._transport, "sender", None)

    def _unsent(self) -> list[UnsentWrite]:
        if self._sender is None or not self._sender.outbox.exists():
            return []
        return [each for each in self._sender.outbox.writes() if each.project == self.project]
