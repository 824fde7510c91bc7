"""Published prices and context windows, from the data that genai-prices ships."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from activities.settings.providers import HOSTED, ProviderName
from domain.core.spending import Price, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_ANY_SIZE = 2**53


@dataclass(frozen=True)
class PublishedModel:
    info: "ModelInfo"

    def dearest(self) -> Price | None:
        """The highest rates of any size of request, from now to the same time tomorrow."""
        now = datetime.now(UTC)
        return self._highest([now + timedelta(minutes=15 * n) for n in range(97)], _ANY_SIZE)

    def paid(self, usage: Usage, began: datetime) -> Price | None:
        """The rates that a request paid: the higher ones, if they changed while it ran."""
        return self._highest([began, datetime.now(UTC)], usage.total - usage.output)

    def _highest(self, times: list[datetime], input_tokens: int) -> Price | None:
        tariffs = {id(tariff): tariff for tariff in map(self.info.get_prices, times)}
        prices = [_price(tariff, input_tokens) for tariff in tariffs.values()]
        if None in prices:
            return None
        return Price(**{b: max(getattr(price, b) for price in prices) for b in Price.model_fields})


@lru_cache(maxsize=256)
def published_model(provider: ProviderName, name: str, base_url: str) -> PublishedModel | None:
    """A model's published entry, if any. An OpenAI-compatible one is found by its address."""
    from genai_prices.data_snapshot import get_snapshot

    by_id, by_url = (provider, None) if provider in HOSTED else (None, base_url)
    try:
        return PublishedModel(get_snapshot().find_provider_model(name, None, by_id, by_url)[1])
    except LookupError:
        return None


def _price(tariff: "ModelPrice", input_tokens: int) -> Price | None:
    from genai_prices.types import TieredPrices

    rates = {}
    for bucket in Price.model_fields:
        rate = getattr(tariff, f"{bucket}_mtok", None)
        if isinstance(rate, TieredPrices):
            rate = max([rate.base, *(t.price for t in rate.tiers if input_tokens > t.start)])
        if rate is not None:
            rates[bucket] = float(rate)
    if not {"input", "output"} <= rates.keys():
        return None
    return Price(**{"cache_read": rates["input"], "cache_write": rates["input"], **rates})
