"""The works that a manuscript may cite."""

from domain.values import Blob, Value


class Author(Value):
    family: str
    """Or the whole name of an organisation."""
    given: str = ""


class Reference(Value):
    """Every field is plain Unicode text, with no TeX left in it."""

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


class Corpus(Value):
    references: tuple[Reference, ...] = ()


class FrozenCorpus(Value):
    corpus: Blob
    references: int
