"""The part of a profile that reaches outside services. An edit to it needs no restart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from activities.settings.literature import LiteratureSettings
from activities.settings.models import ModelSettings
from activities.settings.notifications import NotificationSettings


@dataclass(frozen=True)
class ExternalServices:
    models: Mapping[str, ModelSettings]
    """The profile's models by id, without those that are disabled."""
    literature: LiteratureSettings
    secret: Callable[[str], str | None]
    """Looks up a variable's value, in the environment or the profile's `.env`."""
    fault: str | None = None
    """Why the profile's latest edit is not in force."""
    notifications: Mapping[str, NotificationSettings] = field(default_factory=dict)
