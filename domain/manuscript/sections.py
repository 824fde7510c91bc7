"""The names of a manuscript's sections, and which of them are left to the writer."""

import re

from domain.submissions import Writing

WRITTEN_BY_AGENT = ("abstract", "introduction", "related_work", "results", "discussion")
_SYNONYMS = {
    "introduction": "question",
    "intro": "question",
    "methods": "method",
    "related": "related work",
    "related works": "related work",
    "prior work": "related work",
    "literature review": "related work",
    "result": "results",
    "ai": "use of ai",
}


def words_of(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name)


def slot_of(name: str) -> str:
    """The same for every name that a section goes by."""
    words = words_of(name).lower()
    return _SYNONYMS.get(words, words)


def sections_for_writer(writing: Writing) -> tuple[str, ...]:
    """Those that the PI has not supplied. A paper in their own LaTeX is theirs throughout."""
    if writing.latex:
        return ()
    # One file may stand for two, as `results_and_discussion` does.
    parts = (re.split(r"(?i) (?:and|&) ", words_of(section.name)) for section in writing.sections)
    supplied = {slot_of(part) for names in parts for part in names}
    return tuple(name for name in WRITTEN_BY_AGENT if slot_of(name) not in supplied)
