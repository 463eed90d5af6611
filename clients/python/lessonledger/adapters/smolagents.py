"""smolagents: `add_lessons(agent, memory, score)`."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, Unpack

from smolagents import ChatMessage, FinalAnswerStep, MessageRole, MultiStepAgent

from ..memory import AsyncMemory, Memory
from .experiment import Experiment, Options, Run, Scorer

A = TypeVar("A", bound=MultiStepAgent)

_WITHOUT_SYSTEM_PROMPT = (
    ("planning", "initial_plan"),
    ("planning", "update_plan_post_messages"),
    ("final_answer", "post_messages"),
)
"""A template for each model call that leaves the system prompt out."""


def add_lessons(
    agent: A, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]
) -> A:
    """Changes the agent, and returns it. The framework has no hook around a whole run."""
    experiment, run_agent = Experiment(memory, score, **options), agent.run

    def ask(prompt: str) -> str:
        message = ChatMessage(MessageRole.USER, [{"type": "text", "text": prompt}])
        return str(agent.model.generate([message]).content or "")

    @contextmanager
    def episode(task: str) -> Iterator[Run]:
        experiment.reflector.offer(agent.model.model_id, ask)
        earlier = list(agent.memory.steps)
        with Run(experiment) as run, _given(agent, run.open(task, agent.model.model_id, agent)):
            try:
                yield run
            finally:
                steps = (s for s in agent.memory.steps if all(s is not old for old in earlier))
                run.answered = any(getattr(step, "model_output_message", None) for step in steps)

    def streamed(task: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with episode(task) as run:
            steps = run_agent(task, True, *args, **kwargs)
            for step in steps:
                # A reader may stop at any step that says it is final, so the score comes first.
                ending = [step]
                while getattr(ending[-1], "is_final_answer", False):
                    ending.append(next(steps))
                if isinstance(ending[-1], FinalAnswerStep):
                    run.finish(ending[-1].output)
                yield from ending

    def run_in_episode(task: str, stream: bool = False, *args: Any, **kwargs: Any) -> Any:
        if stream:
            return streamed(task, *args, **kwargs)
        with episode(task) as run:
            run.finish(result := run_agent(task, False, *args, **kwargs))
        return result

    agent.run = run_in_episode
    return agent


@contextmanager
def _given(agent: Any, prompt: str) -> Iterator[None]:
    """Adds the lessons for one run, so that an agent that is saved or reused keeps none."""
    system_prompt, templates = agent.initialize_system_prompt, agent.prompt_templates
    agent.prompt_templates = copy.deepcopy(templates)
    for group, name in _WITHOUT_SYSTEM_PROMPT:
        # As a Jinja string, since a lesson may hold braces.
        agent.prompt_templates[group][name] += "{{ " + repr(prompt) + " }}"
    agent.initialize_system_prompt = lambda: system_prompt() + prompt
    try:
        yield
    finally:
        agent.initialize_system_prompt, agent.prompt_templates = system_prompt, templates
