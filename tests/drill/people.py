"""The work that goes on meanwhile. Like the command line, it sends again what got no answer."""

import time
import uuid
from dataclasses import dataclass, field

import httpx

from tests.lab import Study

PATIENCE = 600


@dataclass
class Piece:
    """One study, panel or harness run."""

    cluster: object
    kind: str
    number: int
    id: str = ""
    study: Study | None = None
    acknowledged: list[str] = field(default_factory=list)
    parks: list[str] = field(default_factory=list)

    def run(self):
        self._deadline = time.monotonic() + PATIENCE
        getattr(self, f"_{self.kind}")()
        return self

    def _study(self):
        self.study = self.cluster.study("time.sleep(1)", folder=f"study-{self.number}")
        folder = {"folder": str(self.study.folder), "search_path": self.cluster.path}
        self.id = self._ask("POST", "studies", **folder)["status"]["id"]
        while (status := self._settled())["state"] != "RELEASED":
            self._approve(status)

    def _panel(self):
        self.id = self._ask("POST", "projects", name=f"Panel {self.number}")["id"]
        self._order("AnswerQuestion", topic="problem", answer="Do shifted copies of digits help?")
        self._order("AllowPanels", allowed=True)
        self._order("ConfirmBrief")
        while (status := self._settled())["gates"]:
            self._approve(status)
        assert status["next_action"]["code"] == "write_experiment", status

    def _harness(self):
        self.id = self._ask("POST", "harness/runs", task="Write words.", k=2, seed=self.number)[
            "id"
        ]
        while (run := self._ask("GET", f"harness/runs/{self.id}?wait=5"))["status"] == "running":
            pass
        assert run["status"] == "succeeded", run

    def _order(self, type, **fields):
        self.acknowledged.append(self._command(f"projects/{self.id}/commands", type=type, **fields))

    def _approve(self, status):
        path = f"gates/{status['gates'][0]['id']}/decision"
        self.acknowledged.append(self._command(path, decision="approve"))

    def _command(self, path, **body):
        self._ask("POST", path, key := uuid.uuid4().hex, **body)
        return key

    def _settled(self):
        revision = -1
        while True:
            status = self._ask("GET", f"projects/{self.id}?after={revision}&wait=5")
            action, revision = status["next_action"], status["revision"]
            if status["error"]:
                self.parks.append(f"{status['error']['code']}: {status['error']['message']}")
                self._order("Retry")
            elif action["state"] != "running":
                return status

    def _ask(self, method, path, key=None, /, **body):
        headers = {"Idempotency-Key": key or uuid.uuid4().hex}
        while True:
            assert time.monotonic() < self._deadline, f"the {self.kind} {self.id} is stuck"
            try:
                response = self.cluster.request(method, path, headers=headers, json=body or None)
            except httpx.TransportError:
                time.sleep(0.5)
                continue
            if response.status_code != 503:
                assert response.is_success, f"{method} {path}: {response.text}"
                return response.json()
            time.sleep(0.5)
