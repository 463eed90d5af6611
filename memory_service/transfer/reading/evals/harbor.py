"""Harbor's jobs: a folder with a `result.json` for each of its trials, which are our samples."""

from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct, field

from .runs import Run, Sample, shaped

TOOL = "Harbor"


class _Model(Struct):
    name: str


class _AgentInfo(Struct):
    name: str = ""
    model_info: _Model | None = None


class _AgentConfig(Struct):
    skills: list[str] = []


class _Config(Struct):
    agent: _AgentConfig = field(default_factory=_AgentConfig)
    extra_instruction_paths: list[str] = []


class _Verdict(Struct):
    rewards: dict[str, Any] | None = None


class _Exception(Struct):
    exception_type: str


class _Trial(Struct):
    task_name: str
    trial_name: str
    source: str | None = None
    config: _Config = field(default_factory=_Config)
    agent_info: _AgentInfo = field(default_factory=_AgentInfo)
    verifier_result: _Verdict | None = None
    exception_info: _Exception | None = None
    reward_valid: bool | None = None
    finished_at: str | None = None


def is_trial(document: dict[str, Any]) -> bool:
    return {"task_name", "trial_name", "agent_info"} <= document.keys()


def is_job(document: dict[str, Any]) -> bool:
    return {"n_total_trials", "stats"} <= document.keys()


def read_trials(documents: list[Any], planned: int = 0) -> Run:
    trials = shaped(documents, list[_Trial], "Harbor's results")
    several_agents = len({trial.agent_info.name for trial in trials}) > 1
    run = Run(TOOL, [_sample(trial, several_agents) for trial in trials])
    if graded := [sample for sample in run.samples if sample.error and _is_scored(sample)]:
        run.warnings.append(
            f"{len(graded):,} of the trials raised an exception and keep the reward that they were "
            f"given, such as {graded[0].place} ({graded[0].error})."
        )
    if planned > len(trials):
        run.warnings.append(f"Only {len(trials):,} of the job's {planned:,} trials have a result.")
    return run


def _sample(trial: _Trial, several_agents: bool) -> Sample:
    rewards = (trial.verifier_result and trial.verifier_result.rewards) or {}
    error = trial.exception_info.exception_type if trial.exception_info else ""
    # Older versions do not say whether a zero beside an exception was earned.
    is_valid = trial.reward_valid
    if is_valid is False or (is_valid is None and error and not any(rewards.values())):
        rewards = dict.fromkeys(rewards)
    given = [*trial.config.agent.skills, *trial.config.extra_instruction_paths]
    variant = "+".join(sorted(PurePosixPath(path).name for path in given)) or "none"
    agent = trial.agent_info
    return Sample(
        f"trial {trial.trial_name}",
        trial.task_name,
        dict(sorted(rewards.items(), key=lambda reward: reward[0] != "reward")),
        error,
        model=agent.model_info.name if agent.model_info else "",
        variant=f"{agent.name}: {variant}" if several_agents else variant,
        harness=agent.name,
        benchmark=trial.source or "",
        at=trial.finished_at or "",
    )


def _is_scored(sample: Sample) -> bool:
    return any(reward is not None for reward in sample.scores.values())
