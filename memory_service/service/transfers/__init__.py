"""Moving data in and out in bulk."""

from . import exports, imports  # noqa: F401
