"""Sums and indexes kept in step with the log. All of them can be rebuilt from it."""
