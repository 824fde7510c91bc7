"""A cited work as it is printed."""

from urllib.parse import quote

from domain.literature.works import Reference
from domain.manuscript.document import Link, Styled, Text, joined, say, sentence
from domain.study.changes import join_words

_MOST_AUTHORS = 10


def short_name(work: Reference) -> str:
    """A work's authors and year, such as "Simard et al. (2003)"."""
    names = [author.family for author in work.authors]
    who = (
        f"{names[0]} et al."
        if names and (len(names) > 2 or work.more_authors)
        else join_words(names)
    )
    who = who or f"“{work.title or work.key}”"
    return f"{who} ({work.year})" if work.year else who


def entry(work: Reference) -> Text:
    names = [f"{author.given} {author.family}".strip() for author in work.authors]
    if names and (work.more_authors or len(names) > _MOST_AUTHORS):
        who = f"{', '.join(names[:_MOST_AUTHORS])}, et al."
    else:
        who = join_words(names)
    volume = work.volume + (f"({work.number})" if work.number else "")
    pages = f"{volume}:{work.pages}" if volume else f"pages {work.pages}"
    preprint = work.arxiv and work.arxiv not in f"{work.venue} {work.volume}"
    details = [
        pages if work.pages else volume,
        "" if work.kind == "article" and work.venue else work.publisher,
        f"arXiv:{work.arxiv}" if preprint else "",
        str(work.year or ""),
    ]
    within = "In " if work.kind in ("inproceedings", "incollection") else ""
    venue = say("{}{}", within, Styled("emphasis", (work.venue,))) if work.venue else ()
    source = joined([venue, *((detail,) for detail in details if detail)], ", ")
    heading = " ".join(map(sentence, filter(None, [who, work.title]))) or sentence(work.key)
    retracted = (Styled("strong", ("Retracted.",)),) if work.retracted else ()
    return joined([(heading,), source and say("{}.", source), retracted, _address(work)])


def safe_url(url: str) -> str:
    """A URL with each character that TeX or a PDF could take for syntax percent-encoded."""
    return quote(url, safe="%/:=&?~#+!,;@()*[]")


def _address(work: Reference) -> Text:
    if work.doi:
        return (Link(f"https://doi.org/{quote(work.doi)}", (f"doi:{work.doi}",)),)
    if work.url.startswith(("http://", "https://")):
        return (Link(safe_url(work.url), (work.url,)),)
    return (work.url,) if work.url else ()
