"""What a report concludes, through a server."""

import numpy as np
import pytest

from memory_service.web.documents import FORMATS


def run(random, text, model, effect, **fields):
    treated, control = random.binomial(20, [0.4 + effect, 0.4]).tolist()
    return {
        "text": text,
        "model": model,
        "treated": (treated, 20),
        "control": (control, 20),
        **fields,
    }


def test_lessons_rejected_alone_are_true_together_on_one_model_only(remote):
    random = np.random.default_rng(2)
    remote.record_trials(
        run(random, f"{n}.", model, effect, family="f", agent=f"a{n % 14}", verdict="no_effect")
        for model, effect in (("strong", 0.09), ("weak", 0))
        for n in range(174)
    )
    report = remote.report(family="f")
    strong, weak = report.groups
    assert (strong.action, strong.basis, strong.agents) == ("act", "family", 14)
    assert strong.clustered.positive >= 12
    followed = {decision.lesson for decision in remote.decisions(model="strong", action="act")}
    assert {each.lesson for each in strong.rejected_alone} == followed
    assert len(followed) > 100
    assert "act (a bet on its family)" in FORMATS["text"].write(report)
    assert weak.action == "inert"
    # Among so many lessons one may be proven by luck, but it is no discovery.
    assert len(weak.rejected_alone) <= 2
    assert not any(row.cells[1].discovery for row in report.receivers[0].rows)
    (difference,) = report.receivers[0].differences
    assert (difference.model, difference.other) == ("strong", "weak")
    assert 0 < difference.low < 0.09 < difference.high
    assert not any(
        each.adjusted_p < 0.05 for r in report.receivers[0].rows for each in r.differences
    )


def test_an_agent_that_came_round_no_longer_rejects(remote):
    remote.record_trial("A.", treated=(900, 1000), control=(500, 1000))
    for agent, verdicts in {"x": ["hurt", "helped"], "y": ["no_effect"]}.items():
        for verdict in verdicts:
            remote.using(agent=agent).record_verdict("A.", verdict)
    remote.using(agent="z").record_verdict("A.", "hurt", model="another")
    (found,) = remote.report().groups[0].rejected_alone
    assert (found.rejected_by, found.judged_by, found.basis) == (["y"], 2, "own")


def test_the_receiver_table(remote):
    remote.record_trial("A.", treated=(700, 1000), control=(500, 1000))
    remote.record_trial("A.", treated=(200, 1000), control=(200, 1000), model="n")
    remote.record_trial("B.", treated=(300, 1000), control=(500, 1000))
    (table,) = remote.report().receivers
    first, second = table.rows
    assert [(c.model, c.control_mean, c.action) for c in first.cells] == [
        ("m", 0.5, "act"),
        ("n", 0.2, "trial"),
    ]
    (difference,) = first.differences
    se = ((0.7 * 0.3 + 0.25 + 2 * 0.16) / 1000) ** 0.5
    assert (difference.estimate, difference.se) == pytest.approx((0.2, se))
    assert (second.cells[0].discovery, second.differences) == ("harm", [])
    # The two models tested different lessons, so their overall effects are not comparable.
    assert table.differences == []


def test_a_proof_among_many_lessons_needs_more_to_be_a_discovery(remote):
    effects = {"Sure.": 80, "Lucky.": 73} | {f"Idle {n}.": 50 for n in range(40)}
    remote.record_trials(
        {"text": text, "treated": (count, 100), "control": (50, 100)}
        for text, count in effects.items()
    )
    cells = {row.text: row.cells[0] for row in remote.report().receivers[0].rows}
    assert [text for text, cell in cells.items() if cell.action == "act"] == ["Sure.", "Lucky."]
    assert [text for text, cell in cells.items() if cell.discovery] == ["Sure."]


@pytest.mark.parametrize(("size", "warned"), [(100, False), (900, True)])
def test_one_agent_that_dominates_is_named(remote, size, warned):
    for agent, total in (("x", size), ("y", 100), ("z", 100)):
        arm = (total // 2, total)
        remote.using(agent=agent).record_trial("A.", treated=arm, control=arm)
    warnings = remote.report().groups[0].warnings
    assert [w[:34] for w in warnings] == warned * ["One agent dominates: x holds 81% o"]


def test_many_small_trials_mislead_inverse_variance_weights(remote):
    random = np.random.default_rng(0)
    remote.record_trials(run(random, "A.", "m", 0.4) for _ in range(600))
    (group,) = remote.report().groups
    assert (
        group.mantel_haenszel.low < 0.4 < min(group.mantel_haenszel.high, group.common_effect.low)
    )
    assert any("Prefer Mantel-Haenszel" in warning for warning in group.warnings)


def test_the_forest_lists_the_largest_trials_and_pools_the_rest(remote):
    remote.record_trials(
        {"text": "A.", "treated": (size // 2, size), "control": (size // 3, size + 5)}
        for size in range(10, 110)
    )
    (group,) = remote.report(limit=3).groups
    assert ([row.treated for row in group.forest], group.remainder.trials) == ([107, 108, 109], 97)
    average = sum(row.weight * row.estimate for row in (*group.forest, group.remainder))
    assert average == pytest.approx(group.mantel_haenszel.estimate)
