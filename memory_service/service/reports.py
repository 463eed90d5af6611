"""Pooled-evidence reports."""
