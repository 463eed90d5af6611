"""One set of errors, whether the memory is embedded or remote."""


class LedgerError(Exception):
    """The base of every error that the memory raises. `detail` names the cause."""

    status = 500

    def __init__(self, detail: str, item: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.item = item
        """In a request of many items, the index of the one that was refused."""

    @property
    def cause(self) -> str:
        """`detail` without the item's place."""
        return self.detail if self.item is None else self.detail.rpartition(" - at `")[0]

    def at(self, item: int, field: str = "") -> "LedgerError":
        """The same error, about one item of the request or of one of its fields."""
        path = f"$.{field}" if field else "$"
        return type(self)(f"{self.cause} - at `{path}[{item}]`", item)


class InvalidInputError(LedgerError, ValueError):
    """The request was refused, and nothing was stored."""

    status = 422


class TooLargeError(InvalidInputError):
    """The request is over a limit of size."""

    status = 413


class AccessError(LedgerError):
    """The server does not let this caller do that."""

    status = 403


class NotFoundError(LedgerError, LookupError):
    """An id names nothing in this project, or dates from before a backup was restored."""

    status = 404


class ConflictError(LedgerError):
    """The request contradicts what the log already holds, and nothing was stored."""

    status = 409


class SetupError(LedgerError):
    """An audit stopped because its agent, its check or its tasks could show nothing."""


class UnavailableError(LedgerError):
    """The server or its database cannot be used now. A retry with the same key is safe."""

    status = 503
    timed_out = False
    may_have_arrived = True
    """False only if the request certainly never reached the server."""


_BY_STATUS: dict[int, type[LedgerError]] = {
    400: InvalidInputError,
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    422: InvalidInputError,
    **dict.fromkeys((408, 429, 502, 503, 504), UnavailableError),
}


def error_for(status: int, detail: str, item: int | None = None) -> LedgerError:
    return _BY_STATUS.get(status, LedgerError)(detail, item)
