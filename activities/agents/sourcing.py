"""Checks what agents say about the literature against the corpus."""

from collections.abc import Collection, Iterator

from activities.agents.tools.tool import ToolContext
from domain.core.grounding import ungrounded_numbers
from domain.core.validation import nearest
from domain.literature.works import Corpus


def unknown_key_faults(keys: Collection[str], corpus: Corpus) -> Iterator[str]:
    known = [work.key for work in corpus.references]
    for key in keys:
        if key not in known:
            hint = f"The nearest is `{nearest(key, known)}`." if known else "There are none."
            yield f"`{key}` is not the key of a work that you were given. {hint}"


def unsourced_number_faults(
    text: str, keys: Collection[str], context: ToolContext
) -> Iterator[str]:
    """A fault for each number in `text` that is in neither the brief nor the works in `keys`."""
    snapshot, study = context.snapshot, context.project.study
    works = (work for work in snapshot.corpus.references if work.key in keys)
    sources = [
        study.name,
        study.brief.model_dump_json(),
        *(f"{work.key} {work.title} {work.year or ''} {work.abstract}" for work in works),
        *(passage.text for passage in snapshot.passages if passage.key in keys),
    ]
    for number in ungrounded_numbers(text, sources):
        yield f"“{number}” is in neither the brief nor the works that you name. Leave it out."
