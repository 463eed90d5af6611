"""A simulated coding agent's tickets. The policy was never tuned on this world.

It is unlike the help desk on purpose. Every ticket comes wrapped in the same long instructions.
A ticket is a job in a part of the system, and lessons are about either, so no one grouping of the
tickets suits them all. Effects are smaller, the agent usually succeeds, lessons are written as the
work goes on, and the traffic drifts.
"""

import numpy as np

from .runs import Advice, Run

_OPENING = (
    "You are a careful software engineer working in the Larkspur monorepo. "
    "Follow the style of the surrounding code, and do not push to the main branch. "
    "The build runs in a container with no network, and its logs are kept for a week."
)
_CLOSING = "When you have finished, summarise your change in two sentences for the reviewer."
JOBS = {
    "a flaky test": [
        "A test of {} fails about one run in ten. Make it reliable.",
        "CI goes red at random in {}, and passes on a rerun.",
        "Find out why the suite for {} only fails on the build server.",
    ],
    "a schema migration": [
        "Add a nullable column to the table behind {}.",
        "Write the migration that renames a database field used by {}.",
        "Split the main table of {} in two without downtime.",
    ],
    "a slow query": [
        "Requests to {} take four seconds. Speed them up.",
        "Profile {} and cut its latency.",
        "The p99 response time of {} has doubled since Monday.",
    ],
    "a dependency upgrade": [
        "Bump the HTTP library in {} to its next major version.",
        "Update the outdated packages that {} depends on.",
        "Move {} off the deprecated version of its framework.",
    ],
    "documentation": [
        "Write a README for {}.",
        "The docs for {} are out of date. Rewrite them.",
        "Add usage examples to the guide on {}.",
    ],
    "a security hole": [
        "A scanner reports an injection vulnerability in {}.",
        "Stop {} from leaking access tokens into its logs.",
        "Fix the missing permission check in {}.",
    ],
    "a crash": [
        "There is a null pointer exception in {}. The stack trace is attached.",
        "Since the last deploy {} dies at start-up.",
        "Debug the segfault that users hit in {}.",
    ],
    "a refactoring": [
        "Break the thousand-line class in {} into smaller ones.",
        "Remove the duplicated code from {}.",
        "Tidy the module layout of {} with no change in behaviour.",
    ],
}
PARTS = {
    "billing": ["the billing service", "invoice generation", "the payments module"],
    "search": ["the search index", "autocomplete", "the search ranking code"],
    "sign-in": ["the login flow", "single sign-on", "password resets"],
    "email": ["the mailer", "email notifications", "the newsletter sender"],
    "the mobile app": ["the Android app", "the iOS client", "the mobile app"],
    "uploads": ["file uploads", "the image storage service", "attachment handling"],
}
_ASIDES = [
    "",
    "",
    "A customer is waiting.",
    "This blocks Thursday's release.",
    "It came up in the weekly review.",
    "Nobody has touched this for a year.",
]
_HABITS = [
    "read the last five commits first",
    "reproduce it before changing anything",
    "keep the change under fifty lines",
    "run the linter twice",
    "look for a feature flag",
    "clear the local cache",
    "copy the nearest working example",
    "turn on verbose output",
    "ask the owner in the ticket",
    "work on a copy of the fixtures",
    "pin the clock",
    "check the staging settings",
    "write the rollback step down",
    "search the wiki",
    "avoid global state",
]
_GENERAL = ["Plan before you edit.", "Prefer small functions.", "Explain each step as you go."]
_LESSONS = 30


def workshop(seed, length=2000):
    rng = np.random.default_rng([seed, 2])
    jobs, parts = list(JOBS), list(PARTS)
    # Two jobs die out halfway, and two others begin then.
    early, late = np.ones((2, len(jobs)))
    turn = rng.permutation(len(jobs))
    early[turn[:2]] = late[turn[2:4]] = 0
    mixes = [early if number < length / 2 else late for number in range(length)]
    job = np.array([rng.choice(len(jobs), p=mix / mix.sum()) for mix in mixes])
    part = rng.integers(len(parts), size=length)

    def ticket(job, part):
        request = rng.choice(JOBS[jobs[job]]).format(rng.choice(PARTS[parts[part]]))
        return " ".join(filter(None, [_OPENING, request, rng.choice(_ASIDES), _CLOSING]))

    lessons, effects = [], []
    for number in range(_LESSONS):
        its_job, its_part = rng.integers(len(jobs)), rng.integers(len(parts))
        on_job = rng.random() < 0.6
        applies = job == its_job if on_job else part == its_part
        habit = _HABITS[number % len(_HABITS)]
        written_at = 0 if number % 2 else int(rng.integers(length * 3 // 4))
        if number < len(_HABITS):
            subject = f"With {jobs[its_job]}" if on_job else f"In {parts[its_part]}"
            lessons.append(Advice(f"{subject}, {habit}.", written_at=written_at))
        else:
            example = ticket(its_job, its_part)
            lessons.append(Advice(f"Always {habit}.", example, written_at=written_at))
        size = rng.choice([1, -1, 0], p=[0.4, 0.2, 0.4]) * rng.uniform(0.6, 1.6)
        effects.append(size * (applies & (np.arange(length) >= written_at)))
    for text, size in zip(_GENERAL, rng.permutation([0.4, -0.4, 0]), strict=True):
        lessons.append(Advice(text, any_task=True))
        effects.append(np.full(length, size))

    usual = rng.normal(0.6, 0.7, len(jobs))[job] + rng.normal(0, 0.4, len(parts))[part]
    return Run(
        seed,
        lessons,
        tasks=[ticket(*each) for each in zip(job, part, strict=True)],
        kinds=[jobs[each] for each in job],
        ease=usual + rng.normal(0, 0.8, length),
        effects=np.transpose(effects),
        clutter=0.03,
        luck=rng.random(length),
    )
