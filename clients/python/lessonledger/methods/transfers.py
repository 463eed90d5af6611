"""Moving data in and out in bulk."""

from ..caller import Caller


class TransferMethods(Caller):
    pass
