"""Serves one connection on the cluster's login node: a line of JSON in, a line of JSON out.

Every request can be made again, so a connection may be lost at any moment.
"""

import base64
import json
import os
import pwd
import re
import select
import socket
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from activities.portable.collection import problem_json
from activities.portable.home import Home
from activities.portable.inspection.experiments import (
    InputPinner,
    PinnedInputs,
    PinRequest,
    check_places,
)
from activities.portable.inspection.json_types import BlobJson
from activities.portable.isolation.layouts import unpack
from activities.portable.isolation.trials import start_failure
from activities.portable.removal import remove_large_files, remove_tree
from activities.portable.slurm import submission
from activities.portable.slurm.answers import answer_all, mark_unwanted
from activities.portable.slurm.messages import (
    ClusterInfo,
    ClusterOptions,
    JobRequest,
    StatusQuery,
    StatusReply,
)
from activities.portable.slurm.scheduler import Scheduler, slurm_job_name
from activities.portable.slurm.store import ClusterBlobStore, MissingBlobs
from activities.portable.slurm.tickets import ClusterJob, container_of
from domain.core.errors import Code, ScholarError

_NOT_FOR_JOBS = re.compile(r"PATH|HOME|(OLD)?PWD|SHLVL|_.*|BASH_FUNC_.*")


def serve(root: str, code_folder: str, timeout: float) -> None:
    before = f"\n{os.environ.pop('SCHOLAR_BEFORE_SETUP', '')}\n"
    changed = {n: value for n, value in os.environ.items() if f"\n{n}={value}\n" not in before}
    variables = {n: value for n, value in changed.items() if not _NOT_FOR_JOBS.fullmatch(n)}
    server = LoginNodeServer(root, code_folder, Scheduler(timeout), variables)
    print(flush=True)
    # A login node is shared, so we leave when we are not needed.
    while select.select([0], [], [], 2 * timeout)[0] and (line := sys.stdin.buffer.readline()):
        if not line.endswith(b"\n"):
            return
        done = threading.Event()
        pulse = threading.Thread(target=_keep_alive, args=(done, timeout / 4))
        pulse.start()
        try:
            reply = _reply(server, *json.loads(line))
        finally:
            done.set()
            pulse.join()
        print(json.dumps(reply), flush=True)


def _keep_alive(done: threading.Event, every: float) -> None:
    with suppress(OSError):
        while not done.wait(every):
            os.write(1, b"\n")


def _reply(server: "LoginNodeServer", name: str, arguments: dict[str, object]) -> dict[str, object]:
    try:
        return {"value": getattr(server, name)(**arguments)}
    except MissingBlobs as lacking:
        return {"lacking": lacking.args[0]}
    except ScholarError as error:
        if error.code is not Code.DISK_FULL:
            return {"fault": problem_json(error)}
        reason = "its disk, or your quota, is full"
    except OSError as error:
        reason = f"{error.strerror} ({Path(error.filename or '').name})"
    message = f"the runner's `workdir` cannot be used: {reason}."
    return {"fault": problem_json(ScholarError(Code.RUNNER_UNAVAILABLE, message))}


@dataclass
class LoginNodeServer:
    """Answers the worker on a cluster's login node. Each method is one request."""

    root: str
    code_folder: str
    scheduler: Scheduler
    variables: dict[str, str]
    """The environment variables that the runner's `setup` set."""

    def greet(self) -> ClusterInfo:
        user = os.environ.get("USER") or pwd.getpwuid(os.getuid()).pw_name
        path, host = os.environ.get("PATH", os.defpath), socket.gethostname()
        return ClusterInfo(
            root=self.root, home=str(Path.home()), user=user, host=host, search_path=path
        )

    def keep(self, root: str, contents: list[str]) -> None:
        for content in contents:
            ClusterBlobStore(root).put(base64.b64decode(content))

    def fetch(self, root: str, blob: BlobJson) -> str:
        return base64.b64encode(ClusterBlobStore(root).read(blob)).decode()

    def survey(
        self, root: str, request: PinRequest, code: BlobJson, means: ClusterOptions
    ) -> PinnedInputs:
        store, home, folder = ClusterBlobStore(root), Home(Path(root)), Path(request["folder"])
        files, copy = store.code(code), home.run / uuid.uuid4().hex
        check_places(map(Path, request["sources"].values()), folder, home)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            copy.mkdir(parents=True)
            unpack(files, copy, store)
            container = container_of(means, root)
            return InputPinner(request, home, store, container, copy, self.variables).take()
        finally:
            remove_tree(copy)

    def rehearse(self, ticket: JobRequest, requests: list[str]) -> str | None:
        """Tries a job without submitting it, and returns why its program does not start."""
        job = ClusterJob({**ticket, "variables": self.variables})
        folder, isolation = job.layout.folder, job.isolation
        try:
            command = job.lay_out(())
            trial = ["--test-only", *submission.arguments(folder, requests)]
            self.scheduler.submit(trial, submission.script(folder, self.code_folder))
            isolation.prove()
            timeout = ticket["means"]["timeout"]
            return start_failure(command, ticket["python"], isolation, job.layout, (), timeout)
        finally:
            remove_tree(folder)

    def submit(self, ticket: JobRequest, requests: list[str]) -> None:
        job = ClusterJob({**ticket, "variables": self.variables})
        submission.submit(job, requests, self.scheduler, self.code_folder)

    def cancel(self, folder: str) -> None:
        mark_unwanted(Path(folder))
        self.scheduler.cancel(slurm_job_name(Path(folder)))

    def answer(
        self, questions: list[StatusQuery], may_ask: bool, fetch_size: int
    ) -> list[StatusReply]:
        return answer_all(questions, self.scheduler if may_ask else None, fetch_size)

    def free(self, folders: list[str], least: int, dry_run: bool) -> list[list[tuple[str, int]]]:
        """Removes the files of at least `least` bytes from each folder, and lists them."""
        return [list(remove_large_files(Path(folder), least, dry_run)) for folder in folders]
