"""The draft: the writer writes the sections that the PI did not, or revises them."""

from collections.abc import Iterator

from pydantic import Field

from activities.agents.context import AgentTask, ProcedureContext
from activities.agents.procedures.survey import WORKS_IN_PROMPT
from activities.agents.prompt_specs import PromptSpec
from activities.agents.tools.literature import CORPUS_SNAPSHOT, PASSAGE_LOOKUP
from activities.agents.tools.tool import ToolContext
from activities.manuscript.citable import citable_works
from activities.manuscript.writer_briefing import writer_briefing, written_sections
from domain.core.fields import Prose, first_duplicate
from domain.core.values import Value
from domain.manuscript.results import Results
from domain.manuscript.sections import slot_of
from domain.study.changes import join_words
from domain.study.papers import AgentProse, Critique


class Section(Value):
    name: str
    markdown: str
    """The whole section, with no heading."""


class Sections(Value):
    sections: tuple[Section, ...]
    response: Prose = Field(default="", max_length=4000)
    """For the PI, when you revise: what you changed, and what you did not and why."""

    def named(self, wanted: tuple[str, ...]) -> dict[str, str]:
        """The sections' Markdown by the names in `wanted`. "Related work" means `related_work`."""
        names = {slot_of(name): name for name in wanted}
        return {
            names.get(slot_of(s.name), s.name): s.markdown.strip() + "\n" for s in self.sections
        }


def _check(context: ToolContext, answer: Sections) -> Iterator[str]:
    # It loads the typesetter, which a worker that only surveys has no need of.
    from activities.manuscript.drafts import draft_faults

    p, installation = context.project, context.installation
    if p.analysis is None:  # The study has just changed, so the answer will be dropped.
        return
    wanted, earlier = p.study.staff.sections, written_sections(p, installation.blobs)
    given = answer.named(wanted)
    if twice := first_duplicate(slot_of(section.name) for section in answer.sections):
        yield f"You gave `{twice}` twice."
    for name in given.keys() - set(wanted):
        yield f"`{name[:60]}` is not yours to write. Your sections are {join_words(wanted)}."
    yield from (f"`{name}` is missing." for name in wanted if name not in earlier | given)
    if p.feedback and not answer.response:
        yield "Say in `response` what you changed, and what you did not and why."
    sections = {name: text for name, text in (earlier | given).items() if name in wanted}
    snapshot = context.snapshot.but(corpus=citable_works(p, installation.blobs))
    yield from draft_faults(sections, Results(p), snapshot, installation.settings.manuscript)


WRITE = PromptSpec("draft", "writer", Sections, (CORPUS_SNAPSHOT, PASSAGE_LOOKUP), _check)


def draft(context: ProcedureContext) -> AgentProse:
    p, blobs = context.project, context.blobs
    wanted, earlier = p.study.staff.sections, written_sections(p, blobs)
    critique = p.feedback if isinstance(p.feedback, Critique) else None
    works = citable_works(p, blobs).references
    values = {
        "study": p.study,
        "dossier": writer_briefing(p, blobs, context.settings.manuscript),
        "survey": p.corpus and p.corpus.search and p.corpus.search.survey,
        "works": works[:WORKS_IN_PROMPT],
        "corpus_size": len(works),
        "wanted": [name for name in wanted if p.feedback or name not in earlier],
        "earlier": earlier,
        "critique": critique,
        "reason": None if critique else p.feedback,
    }
    label = "Revise the paper" if earlier else "Write the paper"
    answer = context.ask(AgentTask("writer", label, WRITE, values))
    sections = earlier | answer.named(wanted)
    models = (*(p.prose.models if p.prose and earlier else ()), *context.models_used)
    return AgentProse(
        sections={name: blobs.put(sections[name].encode()) for name in wanted},
        models=tuple(dict.fromkeys(models)),
        response=answer.response if p.feedback else "",
    )
