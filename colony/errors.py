"""The ways in which a run ends early, or a child is never born."""


class StopError(Exception):
    """The run cannot go on now. Its folder is whole, and the same command resumes it."""


class BudgetSpentError(StopError):
    """The next model call could cost more than is left."""


class NoReplyError(Exception):
    """The model gave nothing usable this time, which is no fault of the child's."""


class OutageError(NoReplyError):
    """The server is away or busy, so the same call may work later."""


class CrashError(Exception):
    """What a candidate died of. A task may raise it in place of returning an `error`."""
