"""What model requests use and cost, and the limits on that."""

from typing import Self

from pydantic import Field

from domain.core.values import Value


class Usage(Value):
    """Tokens in four buckets that do not overlap."""

    input: int = 0
    """The input tokens that were neither read from nor written to a cache."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.output

    def __add__(self, other: Self) -> Self:
        return self.but(**{name: count + getattr(other, name) for name, count in self})


class Charge(Value):
    """An amount that counts against the limits."""

    tokens: int = 0
    usd: float = 0
    """The cost of the tokens whose price is known."""
    unpriced: int = 0
    """How many of the tokens have no known price."""

    def __add__(self, other: Self) -> Self:
        return self.but(**{name: amount + getattr(other, name) for name, amount in self})

    @property
    def cost(self) -> float | None:
        """The cost in dollars, or None if any token's price is unknown."""
        return None if self.unpriced else self.usd


class Price(Value):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    """Default: the price of input."""
    cache_write: float | None = Field(default=None, ge=0)
    """Default: the price of input."""

    def rate(self, bucket: str) -> float:
        own: float | None = getattr(self, bucket)
        return (self.input if own is None else own) / 1e6


class Limits(Value):
    tokens: int | None = Field(default=None, ge=0, lt=2**53)
    """The most tokens to spend. None stands for the profile's limit, so one always applies."""
    usd: float | None = Field(default=None, ge=0)

    def allow(self, charge: Charge) -> bool:
        assert self.tokens is not None, "a token limit always applies"
        return charge.tokens <= self.tokens and (self.usd is None or charge.usd <= self.usd)


class Shortfall(Value):
    """A model request that exceeds the budget, with no other in flight that could free room."""

    limits: Limits
    spent: Charge
    wanted: Charge

    def proposal(self) -> Limits:
        """Doubles each limit that is in the way, or raises it to twice what is needed now."""
        needed, limits = self.spent + self.wanted, self.limits
        if limits.tokens is not None and needed.tokens > limits.tokens:
            limits = limits.but(tokens=_rounded_up(2 * needed.tokens))
        if limits.usd is not None and needed.usd > limits.usd:
            limits = limits.but(usd=_rounded_up(int(200 * needed.usd) + 1) / 100)
        return limits


def charge_for(usage: Usage, price: Price | None) -> Charge:
    if price is None:
        return Charge(tokens=usage.total, unpriced=usage.total)
    return Charge(tokens=usage.total, usd=sum(n * price.rate(bucket) for bucket, n in usage))


def worst_case(input_tokens: int, max_tokens: int, price: Price | None) -> Charge:
    """The most that a request can cost: all input at its dearest rate, and the longest reply."""
    buckets = ("input", "cache_read", "cache_write")
    dearest = max(buckets, key=price.rate) if price else "input"
    return charge_for(Usage(**{dearest: input_tokens}, output=max_tokens), price)


def _rounded_up(amount: int) -> int:
    unit: int = 10 ** max(len(str(amount)) - 2, 0)
    return -(-amount // unit) * unit
