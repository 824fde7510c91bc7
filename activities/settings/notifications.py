"""A row of a profile's `[notifications]`, and the sending of one message through Apprise."""

import logging
from typing import Literal

from pydantic import Field

from domain.core.durations import Seconds
from domain.core.fields import Variable
from domain.core.people import Person
from domain.core.values import Value

Occasion = Literal["gate", "parked"]


class NotificationSettings(Value):
    url_env: Variable
    """The variable that holds its Apprise URL, which is a secret. `.env` can set it."""
    person: Person | None = None
    """Only for the projects of which this person is a PI. Default: all projects."""
    on: tuple[Occasion, ...] = ("gate", "parked")
    """Whether it is told when a gate opens, and when a project parks."""
    language: Literal["en", "zh"] = "en"
    """The language of its messages."""
    attempts: int = Field(default=4, ge=1, le=10)
    """How often one message is tried before it is given up."""
    first_pause: Seconds = 5
    """The pause before the second attempt. It then doubles."""
    disabled: bool = False
    """Turns the row off."""


def send(url: str, title: str, body: str) -> bool:
    import apprise

    logging.getLogger("apprise").disabled = True  # Its lines can hold the URL.
    sender = apprise.Apprise()
    if not sender.add(url):
        return False
    return bool(sender.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT))
