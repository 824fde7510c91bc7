"""Tells people that a gate has opened or a project has parked. It is a consumer of the outbox."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import structlog

from activities.core.languages import Translator
from activities.installation.installation import Installation
from activities.installation.leases import HostLease
from activities.settings.notifications import NotificationSettings, Occasion, send
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.process import events as e
from domain.process.decide import PROJECTS
from domain.process.project import Project
from outbox.relay import Delivery
from workers.feeds import DELIVERIES

log = structlog.get_logger()

_OCCASIONS = (e.GateOpened.__name__, e.ProjectParked.__name__)


@dataclass(frozen=True)
class Notifier:
    installation: Installation
    services: Callable[[], ExternalServices]
    console: Callable[[], str]
    lease: HostLease | None = None

    @property
    def delivery(self) -> Delivery:
        return Delivery("notify", self._deliver, DELIVERIES["notify"])

    async def _deliver(self, entries: Sequence[Entry]) -> None:
        if news := [entry for entry in entries if entry.type in _OCCASIONS]:
            if self.lease and not await asyncio.to_thread(self.lease.leads, "notifier"):
                raise ScholarError(Code.CONFLICT, "another host sends the notifications.")
            services = await asyncio.to_thread(self.services)
            rows = services.notifications.items()
            await asyncio.gather(*(self._tell(id, row, services, news) for id, row in rows))

    async def _tell(
        self, id: str, row: NotificationSettings, services: ExternalServices, news: Sequence[Entry]
    ) -> None:
        url = (services.secret(row.url_env) or "").strip()
        for occasion, p in await asyncio.to_thread(list, self._still_current(news)):
            if occasion not in row.on or (row.person and p.members.get(row.person) != "pi"):
                continue
            message = self._message(occasion, p, Translator(row.language))
            for attempt in range(row.attempts if url else 0):
                await asyncio.sleep(row.first_pause * 2 ** (attempt - 1) if attempt else 0)
                if await asyncio.to_thread(send, url, *message):
                    break
            else:
                why = "Apprise could not send it" if url else f"{row.url_env} is not set"
                log.warning("a notification was given up", notification=id, project=p.id, why=why)

    def _still_current(self, news: Sequence[Entry]) -> Iterator[tuple[Occasion, Project]]:
        """The gates still open and projects still parked among these events."""
        for stream, entry in {entry.stream: entry for entry in news}.items():
            try:
                p = self.installation.project(str(PROJECTS.id_in(stream)))
            except ScholarError as error:
                if error.code is not Code.RECORD_CORRUPT:
                    raise
                continue  # It must not hold up the other projects' news.
            event = PROJECTS.event_of(entry)
            if isinstance(event, e.GateOpened) and p.pending and p.pending.id == event.gate.id:
                yield "gate", p
            elif isinstance(event, e.ProjectParked) and p.parked == event.problem:
                yield "parked", p

    def _message(self, occasion: Occasion, p: Project, t: Translator) -> tuple[str, str]:
        """A notification's title and link. A third party gets it, so it holds nobody's words."""
        if occasion == "gate" and p.pending:
            title = t("{}: the {} gate is open", p.id, t(p.pending.kind))
            return title, f"{self.console()}/gates/{p.pending.id}"
        code = p.parked.code if p.parked else ""
        return t("{}: parked with {}", p.id, code), f"{self.console()}/projects/{p.id}"
