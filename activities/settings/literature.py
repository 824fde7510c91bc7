"""The `[literature]` table of a profile."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field

from domain.core.durations import Seconds
from domain.core.fields import Name, Size, Variable, as_list
from domain.core.values import Value
from domain.literature.works import SourceName


def _is_a_base_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url.strip()):
        raise ValueError('write an address such as "https://host/path", with no query or password.')
    return url.strip().rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_is_a_base_url)]


class OpenAlexSettings(Value):
    base_url: BaseUrl = "https://api.openalex.org"
    """Where OpenAlex answers."""
    api_key_env: Variable = "OPENALEX_API_KEY"
    """The variable that holds its key, which is free and which real use needs."""
    pause: Seconds = 0.1
    """The least time between two requests."""


class CrossrefSettings(Value):
    base_url: BaseUrl = "https://api.crossref.org"
    """Where Crossref answers."""
    mailto: Name | None = None
    """Your e-mail address, which admits you to its faster pool. Only Crossref gets it."""
    pause: Seconds = 1
    """The least time between two requests. Its replies can ask for more."""


class ArxivSettings(Value):
    base_url: BaseUrl = "https://export.arxiv.org"
    """Where arXiv answers."""
    pause: Seconds = 3
    """The least time between two requests. Its terms ask for 3 s across all your machines."""


class WebSettings(Value):
    provider: Name | None = None
    """The web-search provider's id. Default: the only one that is usable."""
    pause: Seconds = 1
    """The least time between two searches."""


class MiniMaxSettings(Value):
    base_url: BaseUrl = "https://api.minimax.io"
    """Where MiniMax answers. In China it is `https://api.minimaxi.com`."""
    api_key_env: Variable = "MINIMAX_API_KEY"
    """The variable that holds its key."""


class FullTextSettings(Value):
    works: int = Field(default=8, ge=0, le=1000)
    """Of how many of the most relevant works the open PDF is fetched. 0 fetches none."""
    max_size: Size = ByteSize(30 * 1024**2)
    """The largest PDF that is fetched."""
    max_pages: int = Field(default=60, gt=0)
    """How many of a PDF's pages are read."""
    max_characters: int = Field(default=200_000, gt=0)
    """How much of its text is kept."""
    timeout: Seconds = 60
    """How long fetching a PDF may take, and how long reading one may."""
    pause: Seconds = 3
    """The least time between two requests to one host."""
    private_hosts: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = ()
    """Hosts that a link may lead to although their address is not public, such as a mirror."""


class LiteratureSettings(Value):
    default_sources: tuple[SourceName, ...] = ("openalex", "crossref", "arxiv")
    """Where a project that begins as a name searches, unless `--source` says otherwise."""
    hits: int = Field(default=50, gt=0, le=1000)
    """How many hits each source is asked for, for each query."""
    max_works: int = Field(default=80, gt=0)
    """How many of the found works a snapshot keeps, beside your own."""
    timeout: Seconds = 30
    """How long one request may take, to the last byte of its reply."""
    max_reply_size: Size = ByteSize(32 * 1024**2)
    """The largest reply to a search, once unpacked."""
    attempts: int = Field(default=4, gt=0, le=20)
    """How often one request is tried, when a retry can help."""
    first_pause: Seconds = 2
    """The pause before the second attempt, unless the service names one. It then doubles."""
    longest_wait: Seconds = 60
    """The longest wait before a retry. A source that asks for more is marked failed."""
    longest_rest: Seconds = 3600
    """For how long at most such a source is then left alone."""
    cache_for: Seconds = 7 * 86_400
    """How long a reply is used again."""
    openalex: OpenAlexSettings = OpenAlexSettings()
    crossref: CrossrefSettings = CrossrefSettings()
    arxiv: ArxivSettings = ArxivSettings()
    web: WebSettings = WebSettings()
    minimax: MiniMaxSettings = MiniMaxSettings()
    full_text: FullTextSettings = FullTextSettings()
