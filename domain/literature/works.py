"""The works that a manuscript may cite, and the record of how they were found."""

from typing import Literal

from domain.core.values import Blob, Problem, Sha256, Value

SourceName = Literal["openalex", "crossref", "arxiv", "web"]


class Author(Value):
    family: str
    """The family name, or the whole name of an organisation."""
    given: str = ""


class Reference(Value):
    """A work that can be cited. Every field is plain Unicode text, with no TeX left in it."""

    key: str
    kind: str = "misc"
    """A BibTeX entry type."""
    title: str = ""
    authors: tuple[Author, ...] = ()
    more_authors: bool = False
    year: int | None = None
    month: int | None = None
    venue: str = ""
    publisher: str = ""
    volume: str = ""
    number: str = ""
    pages: str = ""
    doi: str = ""
    arxiv: str = ""
    url: str = ""
    abstract: str = ""
    pdf: str | None = None
    """The URL of the full text, where a source says that it is open to all."""
    retracted: bool | None = None


class Corpus(Value):
    references: tuple[Reference, ...] = ()


class SourceStatus(Value):
    source: SourceName
    status: Literal["ok", "partial", "failed"]
    """How the source answered; `partial` if some queries failed. A failure is not "no results"."""
    found: int
    problem: Problem | None = None


class SearchResults(Value):
    """What a search turned up: each work once, under a key of its own."""

    works: tuple[Reference, ...] = ()
    sources: tuple[SourceStatus, ...] = ()


class Passage(Value):
    id: str
    key: str | None = None
    """The work that it is from. Adopted notes and results have none, and cannot be cited."""
    origin: str
    """Where the text is from: `abstract`, `full text, page 3`, or an adopted file's name."""
    text: str


class FullText(Value):
    """The outcome of reading a work's open PDF."""

    key: str
    pages: int = 0
    problem: Problem | None = None


class CorpusSnapshot(Value):
    """A corpus with its passages. Full texts may not be passed on, so no bundle holds it."""

    corpus: Corpus
    """The works, the most relevant first."""
    passages: tuple[Passage, ...] = ()
    queries: tuple[str, ...] = ()
    sources: tuple[SourceStatus, ...] = ()
    full_texts: tuple[FullText, ...] | None = None


class Theme(Value):
    title: str
    """A line of work, in a few words."""
    summary: str
    """What these works establish and where they disagree, in two to four sentences."""
    works: tuple[str, ...]
    """The keys of the works that the summary rests on."""


class Survey(Value):
    themes: tuple[Theme, ...]
    gaps: tuple[str, ...]
    """What the corpus leaves open that bears on the brief, a sentence or two each."""


class Search(Value):
    """The record of a literature search: its queries, its sources and what it found."""

    inputs: Sha256
    snapshot: Blob
    queries: tuple[str, ...]
    sources: tuple[SourceStatus, ...]
    survey: Survey | None = None
    """A model's reading of the corpus."""
    models: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    """The panel's members that failed, each with why."""


class FrozenCorpus(Value):
    corpus: Blob
    references: int
    search: Search | None = None
