"""The queries for a brief when no model plans the search."""

from domain.core.words import keywords
from domain.study.study_file import Brief

_FILLER = """affect affects better change changes effect explore find help helps improve improves
    investigate know make makes really see show study understand work works"""
_MOST_QUERIES = 4
_MOST_WORDS = 6
"""The longest query. Two of the services need every word to match, so a long one finds nothing."""
_LONGEST_WORD = 40


def keyword_queries(brief: Brief) -> tuple[str, ...]:
    """Search queries made of the first keywords of a brief's problem, questions and scope."""
    queries: dict[frozenset[str], str] = {}
    for text in (brief.problem, *brief.questions, brief.scope):
        found = [word[:_LONGEST_WORD] for word in keywords(text) if not word.isdecimal()]
        found = [word for word in found if word not in _FILLER.split()] or found
        parts = [found[:_MOST_WORDS]]
        if text is brief.problem and len(found) > _MOST_WORDS:
            parts.append(found[: 2 * _MOST_WORDS][-_MOST_WORDS:])
        for part in parts:
            # A lone word would bring a whole field, unless it is all that there is.
            if len(part) > 1 or (part and (not queries or not part[0].isascii())):
                queries.setdefault(frozenset(part), " ".join(part))
    return tuple(queries.values())[:_MOST_QUERIES] or (" ".join(brief.problem.split())[:200],)
