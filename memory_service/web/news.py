"""A change of decision in words, for the dashboard, the digest and notifications alike."""

from lessonledger.wire.changes import Change

from .figures import ACTIONS

_BY_EVIDENCE = {
    "act": "Found to help",
    "avoid": "Found to do harm",
    "inert": "Found to give no benefit",
    "trial": "Back under test",
}
_EVIDENCE = ("trial", "outcome", "expired", "discard", "pair")
_BY_A_PERSON = {"pin": "Pinned", "archive": "Archived", "retest": "Being tested afresh"}


def headline(change: Change) -> str:
    if change.cause not in _EVIDENCE:
        return _BY_A_PERSON.get(change.cause, f"Now “{ACTIONS[change.after]}”, after a correction")
    if change.before == "act" and change.after != "trial":
        return "Stopped working"
    return _BY_EVIDENCE[change.after]
