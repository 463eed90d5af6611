"""Simulated deployments, in which days pass on a clock that the test moves."""

import heapq
import random
import time
from datetime import timedelta

import pytest

from lessonledger import Memory

HOUR = 3600 * 10**9


@pytest.fixture
def clock(monkeypatch):
    nanoseconds = [time.time_ns()]
    monkeypatch.setattr(time, "time_ns", lambda: nanoseconds[0])
    return nanoseconds


@pytest.fixture
def desk(tmp_path):
    with Memory.open(tmp_path / "desk.db", model="old", encoder="none") as memory:
        yield memory


def test_a_lesson_that_kills_its_agents_is_not_acted_on_though_the_survivors_look_better(
    desk, clock
):
    lesson, luck, survivors = (
        desk.remember("Try everything."),
        random.Random(0),
        {True: [], False: []},
    )
    for number in range(400):
        clock[0] += HOUR // 4
        episode = desk.episode(key=str(number))
        given = bool(episode.lessons)
        if not given or luck.random() < 0.3:
            survivors[given].append(luck.random() < (0.95 if given else 0.6))
            episode.report(survivors[given][-1])
        assert not desk.should_act(lesson)
    with_it, without = (sum(each) / len(each) for each in survivors.values())
    assert with_it > without + 0.2
    assert desk.should_act(lesson).effect.estimate < -0.2


RULE = "Never ask for a password."
HELPS, HURTS, WORDY = "Ask for the order number.", "Blame the courier.", "Explain at length."
EFFECTS = {
    "old": {HELPS: 0.3, HURTS: -0.3, WORDY: 0.3},
    "new": {HELPS: -0.35, HURTS: 0.35, WORDY: 0.0},
}


def test_a_support_desk_ends_with_the_right_answers(desk, clock, tmp_path):
    luck, replies = random.Random(0), []
    desk.declare_metric("success", window=timedelta(days=5))
    desk.declare_metric("tokens", goal="decrease", guardrail=True)
    desk.remember_all(EFFECTS["old"])
    desk.pin(desk.remember(RULE))
    workers = [
        Memory.open(tmp_path / "desk.db", agent=f"worker-{n}", encoder="none") for n in range(4)
    ]

    def hear_back():
        while replies and replies[0][0] <= clock[0]:
            _, ticket, solved, tokens = heapq.heappop(replies)
            luck.choice(workers).report_outcome(solved, unit=ticket, tokens=tokens)

    def serve(model, tickets):
        for number in range(tickets):
            clock[0] += HOUR
            hear_back()
            ticket = f"{model}-{number}"
            turns = {
                each.episode(unit=ticket, model=model).prompt for each in luck.sample(workers, 2)
            }
            (prompt,) = turns
            assert RULE in prompt
            rate = 0.35 + sum(effect for text, effect in EFFECTS[model].items() if text in prompt)
            tokens = luck.gauss(700 if WORDY in prompt else 600, 150)
            due = clock[0] + int(luck.uniform(48, 96) * HOUR)
            heapq.heappush(replies, (due, ticket, luck.random() < rate, tokens))
        while replies:
            clock[0] += HOUR
            hear_back()
        return {each.text: each for each in desk.decisions(model=model)}

    old = serve("old", 900)
    assert [text for text, decision in old.items() if decision] == [HELPS, RULE]
    assert old[HURTS].effect.estimate < 0
    assert "guardrail tokens" in old[WORDY].reason

    desk.retest(model="new", follows="old")
    new = serve("new", 600)
    assert [text for text, decision in new.items() if decision] == [HURTS, RULE]
    assert new[HELPS].effect.estimate < 0
    assert [lesson.text for lesson in desk.playbook(model="old").lessons] == [RULE, HELPS]
    assert not any(event["kind"] == "expired" for event in desk.events())
