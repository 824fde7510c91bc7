"""One DSH runtime in our sandbox, driven through its SDK.

Its folder keeps the workspace and DSH's own home from one start to the next. All else is made anew
at each start, since an agent may have changed it.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from deepseek_harness.client import HarnessClient, HarnessConfig  # type: ignore[import-untyped]
from deepseek_harness.errors import (  # type: ignore[import-untyped]
    JsonRpcError,
    TransportClosedError,
)
from pydantic import BaseModel, JsonValue

from activities.execution.environments import ExecutionEnvironment
from activities.execution.folders import remove_tree
from activities.execution.launches import Launch, lay_out, variables
from activities.execution.local.sandbox import Sandbox
from activities.execution.local.strays import end_strays
from activities.harness.dsh.patch import PATCH, SOCKET, startup_files
from activities.harness.dsh.requirements import runtime_program
from activities.installation.installation import Installation
from activities.models.routing import Model
from activities.portable.isolation.layouts import ATTEMPT_MARK, JobPaths, ProcessCommand
from activities.settings.jobs import Gpu
from activities.workspaces.environments import environment_of
from domain.core.errors import Code, ScholarError
from domain.core.values import digest
from domain.harness.files import Harness
from domain.study.workspace import Workspace

SESSION = "rollout"
"""The DSH session id of every rollout. One serves all, as each has a DSH home to itself."""
_VARIABLES = {
    "DSH_TELEMETRY_DISABLED": "1",
    "DEEPSEEK_API_KEY": "unused",
    # DSH's own sandbox would only limit writes, inside one that does more.
    "DSH_PERMISSION_MODE": "danger-full-access",
}


class _Nothing(BaseModel):
    pass


class DshRuntime(Launch):
    def __init__(self, installation: Installation, workspace: Workspace, folder: Path) -> None:
        self._installation, self._workspace = installation, workspace
        self.folder, self.checkpoint = folder, folder / "dsh-home"
        self.code, self.secrets = workspace.base, {}
        self.socket = folder / "output" / SOCKET
        self._mark = digest(os.fsencode(folder).hex())
        settings = installation.settings
        self._sandbox = Sandbox(installation.home, settings.jobs, settings.programs)
        self._view = self._sandbox.view(self.layout)
        self._client = HarnessClient(
            HarnessConfig(
                dsh_bin=str(folder / "start"),
                dsh_home=str(self.checkpoint),
                patches=(str(self._view.output / PATCH),),
                cwd=str(folder),
                initialize_timeout_seconds=self.timeout,
            )
        )
        self._notices = self._client.subscribe_notifications()
        self._is_stopping = False

    @cached_property
    def environment(self) -> ExecutionEnvironment:
        usual = environment_of(self._installation, self._workspace)
        roots = (*usual.toolchain.roots, str(runtime_program().parent))
        return replace(usual, toolchain=usual.toolchain.but(roots=roots))

    @property
    def timeout(self) -> float:
        return self._installation.settings.harness.dsh_start_timeout

    def command(self, view: JobPaths, gpus: Sequence[Gpu]) -> ProcessCommand:
        given = _VARIABLES | {"DSH_HOME": str(view.checkpoint), ATTEMPT_MARK: self._mark}
        env = variables(self.environment, view, gpus, given)
        return ProcessCommand([str(runtime_program())], env, view.copy)

    def prepare(self, harness: Harness, instructions: str, model: Model, *, afresh: bool) -> None:
        installation, view, output = self._installation, self._view, self.socket.parent
        end_strays(self._mark, installation.settings.jobs.grace)
        for stale in (output, self.work / "tmp", self.work / "home"):
            remove_tree(stale)
        if afresh:
            self.discard()
            lay_out(self, self.layout, view, installation.blobs)
        files = startup_files(
            harness,
            instructions,
            model,
            installation.settings,
            seen_as=view.output,
            workspace=view.copy,
        )
        for name, text in files.items():
            (output / name).parent.mkdir(parents=True, exist_ok=True)
            (output / name).write_text(text, "utf-8", errors="replace")
        # The SDK hands the worker's variables, keys among them, to the program that it starts.
        sandboxed = self._sandbox.wrap(self.layout, self.command(view, ()), ())
        words = ["/usr/bin/env", "-i", *sandboxed.argv]
        script = f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'
        (self.folder / "start").write_bytes(os.fsencode(script))
        (self.folder / "start").chmod(0o700)

    def start(self) -> None:
        """Starts the runtime, which dies with the calling thread: call it on the event loop."""
        try:
            self._client.start()
        except OSError as error:
            raise ScholarError(
                Code.RUNNER_UNAVAILABLE,
                f"DeepSeek Harness could not be started ({error.strerror}). It needs free memory, "
                "and a SCHOLAR_HOME on a disk that is not mounted `noexec`.",
            ) from None

    def converse(self, model: Model, prompt: str, *, resumes: bool) -> None:
        """Sends the prompt, and blocks until the agent and its subagents are idle, or `stop`."""
        client = self._client
        try:
            client.initialize(
                cwd=str(self._view.copy), provider="deepseek-official", model=model.name
            )
        except (JsonRpcError, TransportClosedError, TimeoutError) as error:
            raise ScholarError(
                Code.RUNNER_UNAVAILABLE,
                f"DeepSeek Harness did not start ({type(error).__name__}). It takes about 400 MB "
                "of memory, within `harness.dsh_start_timeout`. Lower `harness.concurrency`, or "
                "install the extra `dsh` again.",
            ) from None
        # The SDK's errors quote all that the runtime printed, so none is passed on.
        try:
            if resumes:
                self._resume()
            client.session_prompt(SESSION, [{"type": "text", "text": prompt}])
            client.request("session/wait", {"sessionId": SESSION}, response_model=_Nothing)
        except (JsonRpcError, TransportClosedError):
            raise ScholarError(Code.JOB_LOST, "DeepSeek Harness ended in mid-task.") from None

    def _resume(self) -> None:
        try:
            self._client.resume_session(SESSION)
        except JsonRpcError:
            if not self._is_stopping:  # A runtime that shuts down refuses a sound session too.
                self.discard()
            raise ScholarError(Code.JOB_LOST, "DeepSeek Harness lost its session.") from None

    def hand_over(self, hear: Callable[[str, Mapping[str, JsonValue]], None]) -> None:
        """Passes each notification since the last call to `hear`, in order."""
        with suppress(TransportClosedError):
            self._notices.drain(lambda notice: hear(notice.method, notice.payload))

    def stop(self) -> None:
        """Ends the runtime, and returns once no process of its sandbox is left."""
        self._is_stopping = True
        self._client.close()
        end_strays(self._mark, self._installation.settings.jobs.grace)

    @property
    def has_session(self) -> bool:
        return self.checkpoint.exists() and self.copy.exists()

    def discard(self) -> None:
        remove_tree(self.checkpoint)
        remove_tree(self.work)
