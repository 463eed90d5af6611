"""Counting failures, so that those which recur can be turned into lessons."""
