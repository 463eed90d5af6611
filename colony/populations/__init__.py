"""Whom to keep, and whom to pick."""
