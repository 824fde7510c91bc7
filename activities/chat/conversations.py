"""One caller's conversation: the project that it is linked to, and how it gives commands."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from activities.installation.installation import Installation
from activities.settings.services import ExternalServices
from domain.chat.links import CONVERSATIONS, ConversationLinked, conversation_id
from domain.core.errors import Code, ScholarError
from domain.core.people import Actor
from domain.core.values import digest, slug
from domain.literature.works import Corpus
from domain.process.commands import Instruction, OpenProject
from domain.process.project import Project
from domain.process.rules.guards import authorise
from domain.study.submissions import ProjectOpening


class Send(Protocol):
    def __call__(
        self, project: str, title: str, instruction: Instruction, revision: int | None = None
    ) -> None: ...


@dataclass(frozen=True)
class Conversation:
    installation: Installation
    services: Callable[[], ExternalServices]
    actor: Actor
    key: str | None
    send: Send
    console: str
    """The console's address."""
    bound: str | None = None
    """The project that the caller's token is limited to, if any. It takes the link's place."""
    is_console: bool = False

    @property
    def link(self) -> ConversationLinked | None:
        if self.bound or not self.key:
            return ConversationLinked(project=self.bound) if self.bound else None
        return self.installation.record.load(CONVERSATIONS, self._id).state.link

    def project(self, named: str | None = None) -> Project | None:
        """The project that the conversation is linked to, else the one that is `named`."""
        link = self.link
        if link and named and named != link.project:
            raise ScholarError(Code.FORBIDDEN, f"you are bound to {link.project}, and no other.")
        if not (id := link.project if link else named):
            return None
        if link and link.opening and not self.installation.project(id).exists:
            try:
                self.send(id, link.opening.name, OpenProject(opening=link.opening))
            except ScholarError as error:
                if error.code is not Code.CONFLICT:  # Else a twin of this call has just done it.
                    raise
        p = self.installation.project(id)
        authorise(p, self.actor, "read")
        return p

    def join(self, project: str) -> None:
        self._refuse_another(project)
        authorise(self.installation.project(project), self.actor, "read")
        self._link(ConversationLinked(project=project))

    def create(self, name: str) -> None:
        """Links the conversation to a new project, which is then opened on first use."""
        self.installation.registry.require_spender(self.actor.name)
        opening = ProjectOpening(
            name=name,
            sources=self.services().literature.default_sources,
            corpus=self.installation.blobs.put_value(Corpus()),
        )
        id = f"{slug(name, 'project')}-{digest([self._id, name])[:8]}"
        self._link(ConversationLinked(project=id, opening=opening))

    def _refuse_another(self, project: str) -> None:
        if self.bound and self.bound != project:
            raise ScholarError(Code.FORBIDDEN, f"you are bound to {self.bound}, and no other.")

    def _link(self, link: ConversationLinked) -> None:
        self._refuse_another(link.project)
        self.installation.record.commit(
            CONVERSATIONS, self._id, link, actor=self.actor, command_id=uuid.uuid4().hex
        )

    @property
    def _id(self) -> str:
        if not self.key:
            raise ScholarError(
                Code.INVALID_REQUEST, "name the conversation in the header `Scholar-Conversation`."
            )
        return conversation_id(self.actor.name, self.key)
