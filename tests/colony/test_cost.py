import pytest

from colony.models.cost import Tariff
from colony.settings import Settings
from lessonledger.chat import Usage
from tests.colony.toys import in_turn
from tests.provider import USAGE, completion

PRICE = [2, 10, 0.5]
WRITTEN = {"prompt_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 800}}


@pytest.mark.parametrize(
    ("usage", "label", "low", "high"),
    [
        (USAGE | {"prompt_tokens_details": {"cached_tokens": 800}}, "measured", 0.0018, 0.0018),
        (USAGE | {"prompt_cache_hit_tokens": 800}, "measured", 0.0018, 0.0018),
        (USAGE | {"prompt_tokens_details": {"cached_tokens": 0}}, "measured", 0.003, 0.003),
        (USAGE | {"prompt_tokens_details": None}, "bounded", 0.0015, 0.003),
        (USAGE | {"total_tokens": 1100}, "bounded", 0.0015, 0.003),
        (USAGE | {"total_tokens": 1200}, "bounded", 0.0025, 0.004),  # 100 tokens of reasoning
        (USAGE, "bounded", 0.0015, 0.003),
        (USAGE | WRITTEN, "bounded", 0.00285, 0.00445),
        (None, "unknown", None, None),
    ],
)
def test_cost_says_how_sure_it_is(toy_run, provider, usage, label, low, high):
    provider.answer = in_turn(completion("x = 7", usage=usage))
    cost = toy_run(price=PRICE).cost
    assert (cost.label, cost.low, cost.high) == (label, pytest.approx(low), pytest.approx(high))


def test_writing_to_a_cache_has_its_own_price(toy_run, provider):
    provider.answer = in_turn(completion("x = 7", usage=USAGE | WRITTEN))
    cost = toy_run(price=[*PRICE, 2.5]).cost
    assert (cost.label, cost.high) == ("measured", pytest.approx(0.00325))
    tariff = Tariff(
        Settings(llm="https://openrouter.ai/api/v1", model="anthropic/claude-sonnet-4.5")
    )
    assert (
        tariff.dollars(Usage(10_000, 100, 0, 9_000))[0] > tariff.dollars(Usage(10_000, 100, 0))[1]
    )


def test_a_local_model_is_not_priced_as_the_hosted_one_of_its_name(toy_run):
    cost = toy_run(model="gpt-4o").cost
    assert (cost.label, cost.high, cost.input_tokens) == ("unknown", None, 1000)


def test_a_hosted_models_cached_tokens_are_cheaper():
    tariff = Tariff(Settings(llm="https://api.openai.com/v1", model="gpt-4o"))
    low, high = tariff.dollars(Usage(10_000, 100))
    assert 0 < low < tariff.dollars(Usage(10_000, 100, 5_000))[0] < high


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_budget_in_calls_is_kept_across_resumes(toy_run, provider, concurrency):
    for budget, made in (("6calls", 6), ("6 Calls", 6), ("9calls", 9)):
        summary = toy_run(20, budget=budget, concurrency=concurrency)
        assert (summary.ended, summary.model_calls) == ("budget", made)
        assert len(provider.requests) == summary.children == made


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_budget_in_dollars_is_never_passed(toy_run, provider, concurrency):
    usage = {"prompt_tokens": 200, "completion_tokens": 1000}
    provider.answer = in_turn(completion("x = 7", usage=usage))
    summary = toy_run(99, budget="$0.10", price=PRICE, max_tokens=1000, concurrency=concurrency)
    assert summary.ended == "budget"
    assert 0.07 < summary.cost.high <= 0.10


def test_dollars_that_cannot_be_counted_are_not_spent(toy_run, provider, out):
    with pytest.raises(ValueError, match="price of scripted"):
        toy_run(budget="1usd")
    assert not out.exists()
    provider.answer = in_turn(completion("x = 7", usage=None))
    summary = toy_run(9, budget="1usd", price=PRICE)
    assert (summary.ended, summary.model_calls) == ("error", 1)
