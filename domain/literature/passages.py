"""Cuts abstracts and full texts into passages, and finds those that answer a question."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from domain.literature.relevance import TextIndex, best_first
from domain.literature.works import Passage, Reference

LONGEST_PASSAGE = 1200
_BREAKS = (re.compile(r"[.!?]\s|[。！？]"), re.compile(r"\s|[，；]"))
_REFERENCES = re.compile(r"(?im)^[\d. ]*(?:references|bibliography|参考文献) *$")
_APPENDIX = re.compile(r"(?m)^(?:Appendix|APPENDIX|Supplementary Material|附录)\b")


def abstract_passages(work: Reference) -> list[Passage]:
    return [
        Passage(id=f"{work.key}:abstract.{number}", key=work.key, origin="abstract", text=text)
        for number, text in enumerate(split_passages(work.abstract), start=1)
    ]


def page_passages(key: str, pages: Sequence[str]) -> list[Passage]:
    return [
        Passage(id=f"{key}:{page}.{number}", key=key, origin=f"full text, page {page}", text=text)
        for page, content in enumerate(_without_references(pages), start=1)
        for number, text in enumerate(split_passages(_as_running_text(content)), start=1)
    ]


def split_passages(text: str) -> Iterator[str]:
    """Cuts a text into passages, after a sentence or else between words, so numbers stay whole."""
    start = 0
    while len(text) - start > LONGEST_PASSAGE:
        window = (start + LONGEST_PASSAGE // 3, start + LONGEST_PASSAGE)
        ends = ([found.end() for found in pattern.finditer(text, *window)] for pattern in _BREAKS)
        end = next((found[-1] for found in ends if found), window[1])
        yield text[start:end].strip()
        start = end
    if rest := text[start:].strip():
        yield rest


def look_up(passages: Sequence[Passage], question: str) -> list[Passage]:
    """The passages that share a word with the question, the best first."""
    scores = TextIndex(passage.text for passage in passages).scores(question)
    return [passages[at] for at in best_first(scores) if scores[at]]


def _without_references(pages: Sequence[str]) -> Iterator[str]:
    """Drops a paper's reference list, which would match every question and ground any number."""
    listing = False
    for number, page in enumerate(pages):
        kept = ""
        # A table of contents names the list too.
        if not listing and number >= len(pages) // 4 and (start := _REFERENCES.search(page)):
            kept, page, listing = page[: start.start()], page[start.end() :], True
        if listing and (end := _APPENDIX.search(page)):
            page, listing = page[end.start() :], False
        yield kept if listing else kept + page


def _as_running_text(page: str) -> str:
    page = re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), page)
    page = re.sub(r"(?<=[a-z])-\n(?=[a-z])|(?<=[\u3400-\u9fff])\n(?=[\u3400-\u9fff])", "", page)
    return " ".join(page.split())
