"""The providers that a profile can name."""

import ipaddress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

ProviderName = Literal["deepseek", "anthropic", "openai", "openai-compatible"]


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str


HOSTED: dict[ProviderName, Provider] = {
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY"),
}


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
