"""One turn of a conversation: what was asked, what was done, and the reply."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from activities.chat.answers import answer, status_lines
from activities.chat.conversations import Conversation
from activities.core.languages import Language, Translator
from domain.chat.grammar import Intent, intent_of, plain_name
from domain.chat.slashes import CONSOLE_SLASH_COMMANDS, SLASH_COMMANDS, SlashCommand
from domain.core.errors import Code
from domain.core.fields import Name, Text
from domain.core.validation import nearest, validate
from domain.core.values import Value
from domain.process import status, work
from domain.process.commands import ConfirmBrief, Retry
from domain.process.decide import PROJECTS
from domain.process.next_action import NextAction, next_action
from domain.process.project import Project
from domain.study.states import State

ProjectName = Annotated[Name, StringConstraints(max_length=120)]
Outcome = Literal["read", "created", "executed", "suggested", "needs_name", "needs_person"]


class ChatMessage(Value):
    text: Annotated[Text, Field(max_length=4000)]
    """The person's own words, unchanged, or a slash command."""
    project_name: ProjectName | None = None
    """If they ask for a new project: its full name, exactly as they wrote it."""
    project_id: str | None = None
    locale: Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}([-_]\w+)*$")] = "en"
    """`en` or `zh`."""


class Execution(Value):
    status: Outcome
    """Only `created` and `executed` have written anything."""
    command: str | None = None
    """A slash command for the person to edit and send."""
    link: str | None = None
    """Where in the console they see it, or decide."""


class ProjectSummary(Value):
    id: str
    name: str
    state: State
    revision: int
    link: str
    jobs: status.JobCounts
    open_gates: int
    claims: int


class ChatTurn(Value):
    intent: str
    execution: Execution
    project: ProjectSummary | None
    stages: tuple[status.Stage, ...]
    next_action: NextAction | None
    assistant_text: str


class _Named(Value):
    name: ProjectName


def converse(chat: Conversation, said: ChatMessage) -> ChatTurn:
    language: Language = "zh" if said.locale.lower().startswith("zh") else "en"
    turn = _Turn(chat, said, Translator(language))
    intent, execution = turn.slash() if said.text.startswith("/") else turn.sentence()
    p = chat.project(None if execution.status == "created" else said.project_id)
    lines = [*turn.lines, *filter(None, [execution.command, execution.link])]
    return ChatTurn(
        intent=intent,
        execution=execution,
        project=p and summary_of(chat, p),
        stages=status.stages(p) if p else (),
        next_action=p and next_action(p),
        assistant_text="\n".join(lines),
    )


def summary_of(chat: Conversation, p: Project) -> ProjectSummary:
    return ProjectSummary(
        id=p.id,
        name=p.name,
        state=p.state,
        revision=chat.installation.record.load(PROJECTS, p.id).revision,
        link=f"{chat.console}/projects/{p.id}",
        jobs=status.count(p, status.current_jobs(p)),
        open_gates=int(p.pending is not None),
        claims=len(p.analysis.claims) if p.analysis else 0,
    )


class _Turn:
    def __init__(self, chat: Conversation, said: ChatMessage, t: Translator) -> None:
        self.chat, self.said, self.t, self.lines = chat, said, t, list[str]()
        self.p = chat.project(said.project_id)

    def sentence(self) -> tuple[str, Execution]:
        intent: Intent = intent_of(self.said.text)
        match intent.kind:
            case "create":
                is_agreed = intent.name == plain_name(self.said.project_name or "")
                return intent.kind, self._create(intent.name, is_agreed)
            case "work":
                return intent.kind, self._carry_out(SLASH_COMMANDS[intent.command[1:]])
            case "suggestion":
                self.lines += status_lines(self.p, self.t) if self.p else ()
                return intent.kind, self._suggest(intent.command)
            case "decision":
                return intent.kind, self._for_a_person()
            case "other":
                return intent.kind, self._carry_out(SLASH_COMMANDS["status"])
            case topic:
                return topic, self._carry_out(SlashCommand("", topic))

    def slash(self) -> tuple[str, Execution]:
        word, _, rest = plain_name(self.said.text)[1:].partition(" ")
        known = CONSOLE_SLASH_COMMANDS if self.chat.is_console else SLASH_COMMANDS
        if word.lower() == "confirm-brief" and not self.chat.is_console:
            return "decision", self._for_a_person()
        if (slash := known.get(word.lower())) is None:
            self.lines += status_lines(self.p, self.t) if self.p else ()
            self.lines.append(self.t("Did you mean this?"))
            closest = nearest(word, list(known))
            return "suggestion", Execution(status="suggested", command=f"/{closest}")
        if slash.special == "new":
            return "create", self._create(rest, is_agreed=True)
        if rest and (slash.work or slash.special):  # Such as "/run not yet".
            return "suggestion", self._suggest(f"/{word}")
        return word.lower(), self._carry_out(slash)

    def _create(self, name: str, is_agreed: bool) -> Execution:
        t, link = self.t, self.chat.link
        if self.p and (link or not self.chat.key):  # A project's own chat has no key.
            is_a_repeat = is_agreed and link and link.opening and link.opening.name == name
            if not is_a_repeat:
                self.lines.append(
                    t("This conversation has a project. Begin another for a new one.")
                )
                return self._carry_out(SLASH_COMMANDS["status"])
        if not name:
            self.lines.append(t("What should the project be called?"))
            return Execution(status="needs_name", command="/new ")
        if not is_agreed:
            return self._suggest(f"/new {name}")
        self.chat.create(validate(_Named, {"name": name}, "/new", Code.INVALID_REQUEST).name)
        p = self.chat.project()
        assert p is not None, "it has just been linked"
        self.lines += [t("Created {}.", p.name), *status_lines(p, t)]
        return Execution(status="created", link=f"{self.chat.console}/projects/{p.id}")

    def _carry_out(self, slash: SlashCommand) -> Execution:
        p, chat, outcome = self.p, self.chat, Execution(status="read")
        if p and slash.special == "release":
            return self._for_a_person()
        if p and slash.special == "confirm":
            chat.send(p.id, p.name, ConfirmBrief())
            outcome = Execution(status="executed")
        elif p and slash.work:
            version = chat.installation.record.load(PROJECTS, p.id)
            found = work.work_state(version.state, slash.work)
            if found.may_retry:
                chat.send(p.id, p.name, Retry(), version.revision)
                outcome = Execution(status="executed")
            self.lines.append(self.t(_WORK["retried" if found.may_retry else found.state]))
        p = p and chat.project(p.id)
        self.lines += answer(slash.reads, chat, p, self.t)
        is_of_project = slash.reads not in ("help", "list")
        return outcome.but(link=self._link(p)) if p and is_of_project else outcome

    def _suggest(self, command: str) -> Execution:
        self.lines.append(self.t("Nothing was changed. If you want that, send this:"))
        return Execution(status="suggested", command=command)

    def _for_a_person(self) -> Execution:
        self.lines.append(self.t("Only the PI decides, in the console. Nothing was changed."))
        self.lines += answer("gates", self.chat, self.p, self.t)
        return Execution(status="needs_person", link=self._link(self.p) if self.p else None)

    def _link(self, p: Project) -> str:
        return self.chat.console + (f"/gates/{p.pending.id}" if p.pending else f"/projects/{p.id}")


_WORK = {
    "retried": "It is being tried again.",
    "done": "That is done.",
    "running": "That is under way.",
    "parked": "That needs the PI first.",
    "not due": "That starts by itself, once what comes before it is done.",
    "never": "The project is over.",
}
