"""A guest that does nothing, with which to find out whether a sandbox starts."""
