"""Pooled-evidence reports."""

from ..caller import Caller


class ReportMethods(Caller):
    pass
