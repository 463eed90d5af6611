"""The simulator as an orchestrator, and as the model inside the agents that it writes.

It cannot do arithmetic. It looks each answer up, and gets it wrong at a made-up rate.
"""

import re
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Final, NamedTuple

from colony.models.replies import code_in
from colony.models.simulated import mistakes
from colony.models.simulated.mistakes import Mistake
from colony.prompts import Prompt
from colony.settings import Settings

HALLUCINATIONS: Final = (
    Mistake(
        code="max_iterations=3",
        error=r"max_iterations",
        warning=r"max_steps",
        true_advice=("Limit an agent with max_steps: it takes no max_iterations.",),
        lure=r"always set max_iterations",
        false_advice="Always set max_iterations, so that an agent cannot loop.",
    ),
    Mistake(
        code="temperature=0.2",
        error=r"temperature",
        warning=r"no temperature",
        true_advice=("CodeAgent takes no temperature; leave sampling to the model.",),
        lure=r"low temperature",
        false_advice="Give every CodeAgent a low temperature.",
    ),
    Mistake(
        code="from smolagents import CalculatorTool",
        error=r"CalculatorTool",
        warning=r"no CalculatorTool",
        true_advice=("smolagents has no CalculatorTool: a CodeAgent calculates in Python.",),
        lure=r"import CalculatorTool",
        false_advice="Import CalculatorTool at the top of the module, before any agent is made.",
        inside_act=False,
    ),
)

_METHODS: Final = ("", "Work step by step.", "Be brief.", "Work step by step, and mind the units.")
#: Each rewrite that it may offer, and what that does to its rate of hallucinations.
_REWRITES: Final = {
    "Join the best ideas of the agents shown, using only arguments and imports that they use.": 0.1,
    "Be inventive: try options and tools of the library that no earlier agent has tried.": 2.0,
    "Think hard about the agents shown, and then write one that is clearly better.": 1.0,
}
_PROGRAM: Final = """\
from smolagents import CodeAgent
{imports}
SOLVERS = {solvers}
REVIEWS = {reviews}


def ask(task, model):
    return str(CodeAgent({arguments}).run(task))


def solve(question, model):
    answers = [ask(question, model) for _ in range(SOLVERS)]
    answer = max(answers, key=answers.count)
    for _ in range(REVIEWS):
        answer = ask(f"{{question}}\\n\\nA colleague answered: {{answer}}\\nCheck it.", model)
    return answer
"""


class _Design(NamedTuple):
    solvers: int
    reviews: int
    method: str

    @classmethod
    def of(cls, source: str) -> "_Design":
        found = dict(re.findall(r"(SOLVERS|REVIEWS) = (\d)", source))
        method = re.search(r'instructions="(.*?)"', source)
        solvers, reviews = int(found.get("SOLVERS", 1)), int(found.get("REVIEWS", 0))
        return cls(solvers, reviews, method[1] if method else "")


class AgentSimulator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def orchestrate(self, sections: dict[str, str], rng: Random) -> str:
        shown = [_Design.of(code_in(v)) for k, v in sections.items() if k.startswith("Agent ")]
        design = _Design(
            max(1, min(5, rng.choice(shown).solvers + rng.choice((-1, 0, 0, 1)))),
            max(0, min(2, rng.choice(shown).reviews + rng.choice((-1, 0, 0, 1)))),
            rng.choice(_METHODS) if rng.random() < 0.4 else rng.choice(shown).method,
        )
        haste = _REWRITES.get(sections["Instructions"].strip(), 1.0)
        lessons = sections.get("Lessons", "")
        slips = mistakes.made(lessons, self._settings, haste, rng, HALLUCINATIONS)
        arguments = ["tools=[]", "model=model", "max_steps=3"]
        arguments += [f'instructions="{design.method}"'] if design.method else []
        program = _PROGRAM.format(
            imports="".join(f"{each.code}\n" for each in slips if not each.inside_act),
            arguments=", ".join([*arguments, *(each.code for each in slips if each.inside_act)]),
            solvers=design.solvers,
            reviews=design.reviews,
        )
        return f"```python\n{program}```"

    def act(self, prompt: Prompt, rng: Random) -> str:
        task = prompt.earlier[0][1] if prompt.earlier else prompt.user
        if "Rewrite the orchestrator's instructions" in task:
            answer = rng.choice([text for text in _REWRITES if text not in task] or [*_REWRITES])
        else:
            answer = self._attempt(task, prompt.system, rng)
        return f"Thought: I have it.\n<code>\nfinal_answer({answer!r})\n</code>"

    def _attempt(self, task: str, system: str, rng: Random) -> str:
        question = max((each for each in self._key if each in task), key=len, default=None)
        if question is None:
            return "I do not know."
        right = self._key[question]
        chance = Random(question).uniform(0.15, 0.85) + 0.1 * ("Work step by step" in system)
        if right in task.partition(question)[2].split():
            chance = 0.95  # a right answer is easier to recognise than to find
        return right if rng.random() < chance else f"{float(right) + rng.randint(1, 9):.0f}"

    @cached_property
    def _key(self) -> dict[str, str]:
        from colony.tasks.gsm8k.questions import read_questions

        questions = read_questions(Path(str(self._settings.data)))
        return {each.text: str(each.answer) for each in questions}
