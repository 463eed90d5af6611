"""Which lessons say the same thing, and which suit a task.

Nothing is imported here, so that commands which only decide never load a numeric library.
"""
