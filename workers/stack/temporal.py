"""The embedded Temporal server: its command line and its store."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from workers.stack.ports import LOOPBACK, local_address, request_json

SEARCH_ATTRIBUTES = ("ScholarProject", "ScholarState", "ScholarGate")

_SET_UP = "set-up-3"
"""Marks a store that is ready. Any other is replaced, and so is one from before format 3, whose
histories hold briefs and plans. The reconciler starts its workflows again from the log."""
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL")
_TUNING = (
    # The stock server throttles its own task queues, which makes each activity take 90 ms.
    "history.transferProcessorMaxPollRPS=1000",
    "history.timerProcessorMaxPollRPS=1000",
    "system.enableActivityEagerExecution=true",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
    # Otherwise the server reports to its makers.
    "frontend.enableServerVersionCheck=false",
)


def has_store(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("store.sqlite", _SET_UP))


@dataclass(frozen=True)
class TemporalServer:
    program: Path
    folder: Path
    port: int
    ui_port: int
    http_port: int
    namespace: str
    retention: float

    @property
    def address(self) -> str:
        return local_address(LOOPBACK, self.port)

    @property
    def ui_url(self) -> str:
        return f"http://{local_address(LOOPBACK, self.ui_port)}"

    @property
    def command(self) -> list[str]:
        return [
            *(str(self.program), "server", "start-dev", f"--ip={LOOPBACK}", f"--port={self.port}"),
            *(f"--ui-port={self.ui_port}", f"--http-port={self.http_port}"),
            # Relative to `folder`, since the server puts this name into a URL unescaped.
            "--db-filename=store.sqlite",
            *(f"--namespace={self.namespace}", "--log-level=warn", "--log-format=json"),
            *("--disable-config-file", "--disable-config-env"),
            *(f"--search-attribute={name}=Keyword" for name in SEARCH_ATTRIBUTES),
            *(f"--sqlite-pragma={pragma}" for pragma in _PRAGMAS),
            *(f"--dynamic-config-value={value}" for value in _TUNING),
        ]

    @property
    def environment(self) -> dict[str, str]:
        """The server's variables, without the user's TEMPORAL_*, OTEL_* and proxy ones."""
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
        return {**kept, "GOGC": "50"}  # A seventh less memory after work, at the same speed.

    def prepare_store(self) -> None:
        # The server creates its tables only with a new file, so it could never open a store
        # whose first start was cut short.
        if not has_store(self.folder):
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True, exist_ok=True)

    def finish_setup(self) -> bool:
        """Sets the retention. False while the server does not answer yet."""
        config = {"workflowExecutionRetentionTtl": f"{self.retention:.0f}s"}
        if not self._ask("update", {"config": config}):
            return False
        (self.folder / _SET_UP).touch()
        return True

    def is_polled(self, task_queue: str) -> bool:
        return bool(self._ask(f"task-queues/{quote(task_queue, safe='')}").get("pollers"))

    def _ask(self, path: str, body: object = None) -> dict[str, object]:
        namespace = f"/api/v1/namespaces/{quote(self.namespace, safe='')}"
        return request_json(local_address(LOOPBACK, self.http_port), f"{namespace}/{path}", body)
