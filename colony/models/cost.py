"""What calls cost, from the tokens that the provider reported, and how sure that is."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from colony.prompts import Prompt
from colony.settings import Settings
from lessonledger.chat import Usage

N = TypeVar("N", int, float)
Range = tuple[float, float]
Label = Literal["measured", "bounded", "unknown"]


class Call(Struct, frozen=True, omit_defaults=True):
    """A model call as the journal keeps it."""

    purpose: str
    prompt: str
    reply: str = ""
    problem: str | None = None
    usage: Usage | None = None
    dollars: Range | None = None
    """The least and the most that it cost, at the prices of its day."""
    earlier: tuple[tuple[str, str], ...] = ()


class Cost(Struct, frozen=True):
    label: Label
    low: float | None
    high: float | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None

    @classmethod
    def of(cls, call: Call) -> "Cost":
        low, high = call.dollars or (None, None)
        tokens = astuple(call.usage)[:3] if call.usage else (None, None, None)
        return cls(_label(low, high), low, high, *tokens)

    @classmethod
    def total(cls, costs: Sequence["Cost"]) -> "Cost":
        """A total is unknown if any of its parts is."""
        low, high = _total([each.low for each in costs]), _total([each.high for each in costs])
        return cls(
            _label(low, high),
            low,
            high,
            _total([each.input_tokens for each in costs]),
            _total([each.output_tokens for each in costs]),
            _total([each.cached_tokens for each in costs]),
        )

    def __str__(self) -> str:
        if self.label == "unknown":
            return "unknown"
        most = f" to ${self.high:,.4f}" if self.label == "bounded" else ""
        return f"${self.low:,.4f}{most} ({self.label})"


class Tariff:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def dollars(self, usage: Usage | None) -> Range | None:
        """A call's least and greatest cost.

        They differ if the provider does not say what was cached.
        """
        if self._settings.simulated:
            return 0.0, 0.0
        if usage is None:
            return None
        shares = {usage.input - usage.cache_written, 0} if usage.cached is None else {usage.cached}
        try:
            prices = [price for cached in shares for price in self._prices(usage, cached)]
        except LookupError:
            return None
        return min(prices), max(prices)

    def worst_case(self, prompt: Prompt) -> float | None:
        """The most that a call can cost, at a token for each byte and a few for the template."""
        most_input = len(f"{prompt.system}{prompt.user}".encode()) + 100
        most_input += sum(len(text.encode()) + 20 for _, text in prompt.earlier)
        dollars = self.dollars(Usage(most_input, self._settings.max_tokens, 0, most_input))
        return dollars and dollars[1]

    def _prices(self, usage: Usage, cached: int) -> list[float]:
        if stated := self._settings.price:
            fresh, output, reread = [*stated, stated[0]][:3]
            rest = fresh * (usage.input - cached - usage.cache_written)
            rest += output * usage.output + reread * cached
            # Providers charge from once to twice the price of input for writing it to a cache.
            writing = stated[3:] or [fresh, 2 * fresh]
            return [(rest + each * usage.cache_written) / 1e6 for each in writing]
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=cached,
            cache_write_tokens=usage.cache_written,
        )
        # Without the URL, a model on the user's own machine would be priced as the hosted one.
        price = genai_prices.calc_price(
            tokens, self._settings.model_name, provider_api_url=str(self._settings.llm)
        )
        return [float(price.total_price)]


def _label(low: float | None, high: float | None) -> Label:
    return "unknown" if low is None else "measured" if low == high else "bounded"


def _total(parts: Sequence[N | None]) -> N | None:
    known = [part for part in parts if part is not None]
    return sum(known) if len(known) == len(parts) else None
