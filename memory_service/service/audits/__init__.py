"""Audits: recording their pairs, and reading them back with a verdict on each rule."""

from . import reading, recording

__all__ = ["reading", "recording"]
