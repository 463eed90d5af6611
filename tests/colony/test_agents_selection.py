"""Questions, marks, intervals, the reservoir and the front."""

from collections import Counter
from decimal import Decimal
from random import Random

import pytest
from scipy.stats import binomtest

from colony import Candidate, Child, Evaluation
from colony.populations.pareto import front
from colony.populations.reservoir import CAPACITY, Reservoir
from colony.tasks.gsm8k.exam import paired_difference, wilson
from colony.tasks.gsm8k.questions import Question, read_questions
from tests.shared_data import DATA, needs_data

ROW = '{"question": "How many?", "answer": "3 + 4\\n#### 1,007"}'


def agent(name, score, tokens=100, seconds=1, length=20):
    evaluation = Evaluation(score=score, details={"tokens": tokens, "seconds": seconds})
    source = Candidate(str(name).ljust(length))
    return Child(name=str(name), number=1, status="scored", candidate=source, evaluation=evaluation)


@needs_data
def test_gsm8k_is_read_whole():
    answers = [each.answer for each in read_questions(DATA / "gsm8k" / "test.jsonl")]
    assert (len(answers), answers[0], answers[-1]) == (1_319, 18, 14)
    assert sum(answer < 0 for answer in answers) == 2


def test_a_file_as_editors_save_it_reads_the_same(tmp_path):
    (path := tmp_path / "q.jsonl").write_bytes(f"\ufeff{ROW}\r\n\r\n{ROW}".encode())
    assert read_questions(path) == [Question("How many?", Decimal(1007))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{ROW}\n{{".encode(), "line 2, is not a JSON object"),
        (b'{"question": "Why?"}', "`answer`"),
        (b'{"question": "Why?", "answer": "3 or 4"}', "line 1: the answer must be a number"),
        (f"{ROW}\n{ROW.replace('007', '008')}".encode(), "with another answer"),
        (ROW.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "q.jsonl").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_questions(path)


@pytest.mark.parametrize(
    ("reply", "answer", "right"),
    [
        ("She earns $1,250.00.", 1250, True),
        ("17.999999999999996", 18, True),
        ("It falls to -10 degrees", -10, True),
        ("-$10", 10, False),
        ("pages 5-10", 10, True),
        ("18, or perhaps 19", 18, False),
        ("1.8", 8, False),
        ("None", 0, False),
    ],
)
def test_the_last_number_is_marked(reply, answer, right):
    assert Question("?", Decimal(answer)).is_answered_by(reply) is right


@pytest.mark.parametrize(("right", "asked"), [(0, 3), (13, 20), (100, 100)])
def test_the_interval_of_an_accuracy_is_wilsons(right, asked):
    expected = binomtest(right, asked).proportion_ci(method="wilson")
    assert wilson(right, asked)[1:] == pytest.approx(tuple(expected))


def test_the_interval_of_a_gain_covers_the_truth_19_times_in_20():
    rng, covered = Random(0), 0
    for _ in range(1_000):
        ease = [rng.uniform(0.1, 0.8) for _ in range(40)]
        first, second = ([rng.random() < p + edge for p in ease] for edge in (0.1, 0))
        _, low, high = paired_difference(first, second)
        covered += low <= 0.1 <= high
    assert 930 <= covered <= 975


def test_the_front_is_exactly_those_that_nothing_beats():
    rng = Random(0)
    for _ in range(30):
        costs = list({tuple(rng.randrange(4) for _ in range(4)) for _ in range(15)})
        agents = [agent(i, -a, b, c, 10 + d) for i, (a, b, c, d) in enumerate(costs)]
        unbeaten = {
            str(i)
            for i, own in enumerate(costs)
            if sum(all(map(int.__le__, other, own)) for other in costs) == 1
        }
        assert {each.name for each in front(agents, timed=True)} == unbeaten


def test_parents_are_picked_by_score_and_the_front_counts_double():
    reservoir, rng = Reservoir(), Random(0)
    for each in (agent("best", 0.9), agent("poor", 0.4), agent("cheap", 0.4, tokens=1)):
        reservoir.admit(each)
    picks = Counter(reservoir.pick(1, rng)[0].name for _ in range(3_000))
    assert picks == pytest.approx({"best": 2_400, "cheap": 400, "poor": 200}, abs=60)
    assert len({each.name for each in reservoir.pick(5, rng)}) == 3


def test_a_full_reservoir_keeps_the_best_and_the_thrifty_and_no_copy():
    reservoir = Reservoir()
    reservoir.admit(agent("cheap", 0, tokens=1))
    for number in range(1, 50):
        assert reservoir.admit(agent(number, number / 50))
    assert not reservoir.admit(agent("late", 0.01))
    assert not reservoir.admit(agent(49, 1))
    kept = [each.name for each in reservoir.members]
    assert kept == ["cheap", *map(str, range(51 - CAPACITY, 50))]
