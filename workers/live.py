"""Keeps a running process's models and literature settings in step with its profile."""

import os
from collections.abc import Callable

from activities.home import Home
from activities.literature.settings import LiteratureSettings
from activities.outside import Outside
from workers.settings import Settings


def live_outside(home: Home, settings: Settings) -> Callable[[], Outside]:
    return lambda: Outside({}, LiteratureSettings(), os.environ.get)
