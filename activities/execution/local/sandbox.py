"""The `sandbox` runner on this machine, where bubblewrap is downloaded if it is missing."""

from activities.core.programs.locate import find_program
from activities.portable.home import Home
from activities.portable.isolation.bubblewrap import Bubblewrap
from activities.settings.jobs import JobSettings
from activities.settings.programs import ProgramSettings
from domain.core.errors import ScholarError


class Sandbox(Bubblewrap):
    def __init__(self, home: Home, settings: JobSettings, programs: ProgramSettings) -> None:
        super().__init__(home.root, settings.system_paths, settings.preflight_timeout)
        self._programs = programs

    def located(self) -> str:
        try:
            return str(find_program("bwrap", self._programs).absolute())
        except ScholarError as error:
            raise self._unavailable(error.message) from None
