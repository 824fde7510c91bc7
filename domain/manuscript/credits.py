"""The statement on the use of AI: which models did what, as far as the record shows."""

from collections.abc import Iterator

from domain.literature.ideas import AuditedIdea
from domain.manuscript.document import Paragraph, Text, count, paragraph, say
from domain.manuscript.results import Results
from domain.manuscript.sections import (
    drafted_slots,
    sections_for_writer,
    slot_of,
    words_of,
    writers_sections,
)
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.engineering import ProposedExperiment
from domain.study.states import AgentStep


def use_of_ai(results: Results) -> Paragraph:
    p = results.project
    uses = [*_research(results), *_engineering(results), *_writing(p), *_reviews(p)]
    supplied = ["the question", *(() if chosen_idea(results) else ["the hypothesis"])]
    supplied.append("the starting code" if _engineered(results) else "the code")
    if p.study.writing.latex:
        supplied.append("the text")
    elif own := [
        s.name for s in p.study.writing.sections if slot_of(s.name) not in drafted_slots(p)
    ]:
        supplied.append(f"some prose ({join_words([words_of(name) for name in own])})")
    rest = "the rest of this report" if writers_sections(p) else "this report"
    return paragraph(
        *uses or [say("The study’s record shows no use of a language model.")],
        say(
            "A program computed the results and verdicts{}.",
            "" if p.study.writing.latex else f", and assembled {rest}",
        ),
        say(
            "The authors supplied {}; the record does not show how those were written.",
            join_words(supplied),
        ),
    )


def chosen_idea(results: Results) -> AuditedIdea | None:
    """The agents' idea, if it is the one that the study tested."""
    proposal, tested = results.project.proposal, results.contract.plan.hypothesis
    return next(
        (i for i in (proposal.ideas if proposal else ()) if i.card.hypothesis == tested), None
    )


def _research(results: Results) -> Iterator[Text]:
    p = results.project
    if models := _models(p, "search"):
        search = p.corpus and p.corpus.search
        tasks = ["chose the search queries"] if search and search.models and search.queries else []
        tasks += ["summarised the works that were gathered"] if search and search.survey else []
        yield say("{} {}.", _subject(models), join_words(tasks) or "helped with an earlier survey")
    if models := _models(p, "ideate"):
        outcome = (
            "including the one that is tested here"
            if chosen_idea(results)
            else "and the authors then stated the one that is tested here"
        )
        yield say("{} proposed and assessed hypotheses, {}.", _subject(models), outcome)


def _engineered(results: Results) -> ProposedExperiment | None:
    """The agents' experiment, if its code is what ran."""
    proposal = results.project.engineered
    return proposal if proposal and proposal.version.code == results.contract.plan.code else None


def _engineering(results: Results) -> Iterator[Text]:
    p, proposal = results.project, _engineered(results)
    models = _models(p, "engineer")
    subject = _subject(models) if models else "An AI agent"
    if proposal:
        files = count(len(proposal.version.files), "file")
        yield say("{} built the experiment, changing {}, and drafted its plan.", subject, files)
        yield say(
            "That version was chosen after {}, whose results are no part of the analysis.",
            count(len(p.pilots), "pilot"),
        )
    elif p.engineered:
        yield say("{} built an earlier version of the experiment.", subject)


def _writing(p: Project) -> Iterator[Text]:
    if (sections := writers_sections(p)) and p.prose:
        revised = f", in {count(p.drafts, 'draft')}" if p.drafts > 1 else ""
        names = join_words([words_of(name) for name in sections])
        yield say("{} wrote the text of the {}{}.", _subject(p.prose.models), names, revised)
        yield say(
            "In that text, a program filled in each result, and checked that each citation is in "
            "the study’s corpus and that each other number has a source. It cannot check that a "
            "sentence is fair to its source."
        )
    drafted = dict.fromkeys(name for each in p.contributions for name in each.sections)
    if taken := [name for name in drafted if name not in sections_for_writer(p.study.writing)]:
        yield say(
            "{} drafted the {}, which the authors then took over.",
            _subject(_models(p, "draft")),
            join_words([words_of(name) for name in taken]),
        )
    elif drafted and not sections:
        yield say("{} wrote an earlier draft of the paper.", _subject(_models(p, "draft")))


def _reviews(p: Project) -> Iterator[Text]:
    """Words on the reviews so far. A manuscript is built before its own, so it cannot name that."""
    if models := _models(p, "critique"):
        versions = sum(each.step == "critique" for each in p.contributions)
        earlier = "an earlier version" if versions == 1 else f"{versions} earlier versions"
        yield say("{} reviewed {}.", _subject(models), earlier)
    if p.study.staff.team:
        yield say(
            "This version goes to a team of language-model reviewers before release; the bundle "
            "holds their report and names their models. That is not peer review."
        )


def _models(p: Project, step: AgentStep) -> tuple[str, ...]:
    return tuple(dict.fromkeys(m for c in p.contributions if c.step == step for m in c.models))


def _subject(models: tuple[str, ...]) -> str:
    return f"{'A language model' if len(models) == 1 else 'Language models'} ({', '.join(models)})"
