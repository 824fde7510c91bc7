"""The `[models.ID]` tables of a profile."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from activities.settings.providers import HOSTED, ProviderName, is_local
from domain.core.durations import Seconds
from domain.core.fields import Name, PathText
from domain.core.spending import Price
from domain.core.values import Value

_KEY_FIELDS = {"api_key", "apikey", "api-key", "key", "token", "api_token", "secret", "password"}


# These messages leave out what was written, which may hold a key.
def _base_url(text: object) -> str:
    url = str(text).strip()
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or not re.fullmatch(r"[!-~]+", url):
        raise ValueError('write a URL such as "http://127.0.0.1:8080/v1".')
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("write it with no password or query. Name a key with `api_key_env`.")
    return re.sub(r"/(chat/completions|responses|messages)$", "", url.rstrip("/"))


def _variable(text: object) -> str:
    # Some keys would pass for a name, but for their length and their lower-case letters.
    if not isinstance(text, str) or not re.fullmatch(
        r"[A-Z_][A-Z0-9_]*|[A-Za-z_]\w{0,23}|[a-z_]+", text, re.ASCII
    ):
        raise ValueError('write the name of a variable, such as "MY_KEY", with no $ and no key.')
    return text


def _key_file(path: str) -> str:
    if re.fullmatch(r"sk-[\w-]{20,}", path):
        raise ValueError("write the path of a file that holds the key, and not the key.")
    return path


def _row_id(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", text):
        raise ValueError("an id holds lower-case letters and digits, with - or _ between them.")
    return text


ModelId = Annotated[str, AfterValidator(_row_id)]


class ModelSettings(Value):
    provider: ProviderName
    """Who serves the model."""
    name: Name
    """The provider's name for the model. Any name is accepted."""
    base_url: Annotated[str, BeforeValidator(_base_url)] | None = None
    """Where requests go. `openai-compatible` needs it. Default: the provider's own address."""
    api_key_env: Annotated[str, BeforeValidator(_variable)] | None = None
    """The variable that holds the key, in the environment or the profile's `.env`. Default:
    `DEEPSEEK_API_KEY`, `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`; none for `openai-compatible`."""
    api_key_file: Annotated[PathText, AfterValidator(_key_file)] | None = None
    """A file that holds the key alone. A relative path starts at the profile's folder."""
    context: int | None = Field(default=None, ge=1024, le=10**8)
    """The tokens that a request and its reply may take together. Default: the model's published
    window, up to 256,000; if that is unknown, 128,000, or 32,768 for `openai-compatible`."""
    max_tokens: int | None = Field(default=None, ge=16, le=10**7)
    """The longest reply, thinking included. Default: an eighth of `context`, from 8,000 to 32,000,
    and never over a quarter of it."""
    timeout: Seconds = 600
    """How long one request may take."""
    trial_timeout: Seconds = 60
    """How long `scholar doctor` waits for the answer to its one small request."""
    max_reply_size: ByteSize = Field(default=ByteSize(4 * 2**20), gt=0)
    """The largest reply that is read."""
    price: Price | None = None
    """Dollars for a million tokens: `{input = 0.3, output = 1.2}`, with `cache_read` and
    `cache_write` if they differ from `input`. Default: the published price, if it is known."""
    disabled: bool = False
    """Turns the row off."""

    @model_validator(mode="before")
    @classmethod
    def _holds_no_key(cls, row: object) -> object:
        if not isinstance(row, dict | cls):
            raise ValueError(
                'each model is a table with an id: `[models.default]`, then `provider = "..."` '
                'and `name = "..."`.'
            )
        if isinstance(row, dict) and (written := [k for k in row if k.lower() in _KEY_FIELDS]):
            raise ValueError(
                f"a key is never written in a profile. Remove `{written[0]}`, and export the key "
                "or put it in the profile's `.env`. `api_key_env` names its variable."
            )
        return row

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.provider not in HOSTED and not self.base_url:
            raise ValueError('add `base_url`, such as "http://127.0.0.1:8080/v1".')
        if self.api_key_env and self.api_key_file:
            raise ValueError("give `api_key_env` or `api_key_file`, not both.")
        if self.provider in HOSTED and not (self.key_variable or self.api_key_file):
            raise ValueError(
                f"{HOSTED[self.provider].key_variable} is not sent to another host unless you say "
                "so. Name the key for this `base_url` with `api_key_env`."
            )
        if self.context and self.max_tokens and self.max_tokens >= self.context:
            raise ValueError("`max_tokens` must be less than `context`, which holds the reply too.")
        return self

    @property
    def url(self) -> str:
        return self.base_url or HOSTED[self.provider].base_url

    @property
    def key_variable(self) -> str | None:
        """The key's variable. A provider's usual one goes only to it, or to a local proxy."""
        usual = HOSTED.get(self.provider)
        if self.api_key_env or self.api_key_file or usual is None:
            return self.api_key_env
        is_own = urlsplit(self.url)[:2] == urlsplit(usual.base_url)[:2]
        return usual.key_variable if is_own or is_local(self.url) else None
