"""smolagents: `add_lessons(agent, memory, score)`."""

from collections.abc import Iterator
from typing import Any, TypeVar, Unpack

from smolagents import FinalAnswerStep, MultiStepAgent

from ..memory import AsyncMemory, Memory
from .experiment import Experiment, Options, Run, Scorer

A = TypeVar("A", bound=MultiStepAgent)


def add_lessons(
    agent: A, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]
) -> A:
    """Changes the agent, and returns it. The framework has no hook around a whole run."""
    experiment, prompt = Experiment(memory, score, **options), ""
    run_agent, system_prompt = agent.run, agent.initialize_system_prompt

    def begin(task: str) -> Run:
        nonlocal prompt
        run = experiment.open(task, agent.model.model_id, agent)
        prompt = run.prompt
        return run

    def streamed(task: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with begin(task) as run:
            for step in run_agent(task, True, *args, **kwargs):
                if isinstance(step, FinalAnswerStep):  # a reader may stop at this one
                    run.finish(step.output)
                yield step

    def run_in_episode(task: str, stream: bool = False, *args: Any, **kwargs: Any) -> Any:
        if stream:
            return streamed(task, *args, **kwargs)
        with begin(task) as run:
            run.finish(result := run_agent(task, False, *args, **kwargs))
        return result

    agent.run, agent.initialize_system_prompt = run_in_episode, lambda: system_prompt() + prompt
    return agent
