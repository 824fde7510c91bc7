"""What the chat says about a project, in either language."""

from collections.abc import Iterator

from activities.chat.conversations import Conversation
from activities.core.languages import Translator
from domain.chat.grammar import ChatTopic
from domain.chat.slashes import CONSOLE_SLASH_COMMANDS, SLASH_COMMANDS
from domain.core.numbers import with_plus_sign
from domain.manuscript.results import Results
from domain.process.next_action import next_action
from domain.process.project import Project
from domain.process.status import count, current_jobs
from domain.study.states import STAGE_OF
from outbox.views import list_every_project

_MOST = 20


def answer(topic: ChatTopic, chat: Conversation, p: Project | None, t: Translator) -> list[str]:
    if topic == "help":
        slashes = CONSOLE_SLASH_COMMANDS if chat.is_console else SLASH_COMMANDS
        return [f"{f'/{n} {s.hint}'.strip()}: {t(s.description)}" for n, s in slashes.items()]
    if topic == "list":
        rows = list_every_project(chat.installation.record, chat.actor.name)
        names = [f"{row.name} ({row.id})" for row in rows[::-1] if chat.bound in (None, row.id)]
        return _some(names, t) or [t("There is no project yet.")]
    if p is None:
        return [t("This conversation has no project. Start one with /new NAME, or see /list.")]
    return [*_some(list(_about(topic, p, t)), t), *status_lines(p, t)]


def _some(lines: list[str], t: Translator) -> list[str]:
    rest = lines[_MOST:]
    return [*lines[:_MOST], t("and {} more", len(rest))] if rest else lines


def status_lines(p: Project, t: Translator) -> list[str]:
    stage = t("{} is at the stage “{}”.", p.name, t(STAGE_OF[p.phase]))
    return [stage, t.said(next_action(p).reason)]


def _about(topic: ChatTopic, p: Project, t: Translator) -> Iterator[str]:
    analysis, contract = p.analysis, p.contract
    if topic == "gates":
        yield t("The {} gate is open.", t(p.pending.kind)) if p.pending else t("No gate is open.")
    elif topic == "jobs":
        counts = [f"{t(name)} {n}" for name, n in count(p, current_jobs(p)) if n]
        yield ", ".join(counts) or t("No job has been queued.")
    elif topic == "ideas":
        ideas = p.proposal.ideas if p.proposal else ()
        for number, idea in enumerate(ideas, start=1):
            yield f"{number}. {idea.card.hypothesis} ({t(idea.audit.verdict)})"
        if p.draft and p.study.idea:
            yield f"{t('Hypothesis')}: {p.study.idea.hypothesis}"
        elif not ideas:
            yield t("No idea has been proposed.")
    elif topic == "survey":
        yield (
            t("The corpus holds {} works.", p.corpus.references)
            if p.corpus
            else t("There is no corpus yet.")
        )
    elif topic == "contract":
        yield (
            t("Contract {} is in force, with {} jobs.", contract.version, len(contract.jobs))
            if contract
            else t("No contract is in force.")
        )
    elif topic in ("claims", "evidence") and analysis is None:
        yield t("There are no results yet.")
    elif topic == "evidence" and analysis:
        yield t("{} runs are accepted as evidence.", len(analysis.evidence))
    elif topic == "claims" and analysis:
        results = Results(p)
        for c in results.claims:
            effect = with_plus_sign(results.of(c, "effect").text)
            subject = f"{c.arm} − {c.against}, {c.metric} {c.condition}".strip()
            yield f"{subject}: {effect} ({t(c.verdict)})"
        for reported in analysis.reproduction.numbers if analysis.reproduction else ():
            yield f"{reported.label}: {t(reported.verdict)}"
