"""An evolution lab, and the memory's first client. See docs/colony.md."""

from colony.parts import Breeder, Candidate, Child, Evaluation, Order, Population, Task
from colony.running import run_colony

__all__ = [
    "Breeder",
    "Candidate",
    "Child",
    "Evaluation",
    "Order",
    "Population",
    "Task",
    "run_colony",
]
