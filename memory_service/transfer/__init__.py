"""Data in and out: readers of files that people already have, and the log as a file."""
