"""Grouping failures into kinds, so that those which recur can be turned into lessons."""
