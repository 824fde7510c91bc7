"""A Temporal server with no stack around it."""

from activities.core.programs.locate import find_program
from activities.settings.programs import ProgramSettings
from tests.servers.daemons import Daemon, free_port
from workers.stack.temporal import TemporalServer


class Temporal(Daemon):
    def __init__(self, root):
        program, ports = (
            find_program("temporal", ProgramSettings()),
            (free_port() for _ in range(3)),
        )
        self.server = server = TemporalServer(program, root / "temporal", *ports, "default", 86_400)
        place = {"cwd": server.folder, "env": server.environment}
        super().__init__(server.command, root / "temporal.log", server.finish_setup, **place)

    def start(self):
        self.server.prepare_store()
        return super().start()
