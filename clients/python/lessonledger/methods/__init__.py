"""What a memory can do, a topic to a file. `memory.py` gathers them."""
