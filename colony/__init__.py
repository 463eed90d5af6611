"""An evolution lab, and the memory's first client. See docs/lab/colony.md."""

from colony.errors import CrashError
from colony.monty import run_python
from colony.parts import Breeder, Candidate, Child, Evaluation, Order, Population, Task
from colony.running import run_colony

__all__ = [
    "Breeder",
    "Candidate",
    "Child",
    "CrashError",
    "Evaluation",
    "Order",
    "Population",
    "Task",
    "run_colony",
    "run_python",
]
