"""A whole rollout on DSH, as one activity. Called again, it resumes the runtime's session."""

import asyncio
import fcntl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from temporalio import activity

from activities.agents.prompting import render
from activities.agents.turns import AgentTurn
from activities.core.messages import AgentRef
from activities.execution.folders import remove_tree
from activities.harness.dsh.journal import RolloutJournal
from activities.harness.dsh.messages import client_for
from activities.harness.dsh.meter import MeteredModel
from activities.harness.dsh.proxy import ModelProxy
from activities.harness.dsh.requirements import messages_url
from activities.harness.dsh.runtime import DshRuntime
from activities.harness.procedure import PAUSING_CODES
from activities.harness.procedure.prompt_specs import Deliverable
from activities.models.routing import require_price, route
from activities.workspaces.changes import WorkspaceChanges
from activities.workspaces.guards import WorkspaceGuard
from domain.core.amounts import duration
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Problem
from domain.harness.files import Harness
from domain.sessions import events as e
from domain.sessions.agents import CANCELLED
from domain.study.workspace import Workspace
from domain.workspaces.paths import tree_from
from outbox.disk import reporting_full_disk, write_atomically
from outbox.watch import LogWatch

_POLL_SECONDS = 0.25


async def roll_out(turn: AgentTurn, watch: LogWatch) -> None:
    """Runs a rollout on DSH and records its end, or raises an error that a retry can mend."""
    folder = turn.installation.home.steps / "dsh" / turn.id
    with reporting_full_disk():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            await _acquire(lock.fileno())
            rollout = await asyncio.to_thread(_Rollout, turn, folder)
            try:
                await rollout.run(watch)
                problem = None
            except ScholarError as error:
                problem = Problem.of(error)
                if error.code.retryable and not _is_lost_too_often(turn, problem):
                    raise
            await asyncio.to_thread(rollout.conclude, problem)


async def _acquire(lock: int) -> None:
    """Waits for the rollout's lock, which an abandoned attempt holds until its runtime ends."""
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await asyncio.sleep(_POLL_SECONDS)


def _is_lost_too_often(turn: AgentTurn, problem: Problem) -> bool:
    most = turn.installation.settings.jobs.attempts
    return problem.code is Code.JOB_LOST and activity.info().attempt >= most


class _Rollout:
    def __init__(self, turn: AgentTurn, folder: Path) -> None:
        installation, spec = turn.installation, turn.agent.spec
        assert spec.workspace is not None, "a rollout has a workspace"
        self.model = route(turn.services, spec.role, turn.terms.models)
        require_price(self.model, turn.terms.limits.usd)
        messages_url(self.model)
        self.turn, self.blobs = turn, installation.blobs
        self.workspace = self.blobs.read_value(spec.workspace, Workspace)
        self.runtime = DshRuntime(installation, self.workspace, folder)
        self.journal = RolloutJournal(turn, self.runtime, self.model.name)
        self.answer = folder / "answer"
        """The file of the final answer. Once it exists, no later attempt asks for it again."""

    async def run(self, watch: LogWatch) -> None:
        runtime, journal, model = self.runtime, self.journal, self.model
        if self.answer.exists():
            await asyncio.to_thread(runtime.stop)
            return await asyncio.to_thread(journal.close_books)
        prompt, resumes = await asyncio.to_thread(self._prepare)
        http = await asyncio.to_thread(client_for, model)
        meter = MeteredModel(journal, model, http, watch)
        proxy = ModelProxy(meter, self.turn.installation.settings.harness.dsh_max_request_size)
        # Not one of the worker's threads: the proxy needs those, and this one waits for it.
        thread = ThreadPoolExecutor(1)
        try:
            async with http, proxy.listening(runtime.socket):
                runtime.start()
                talk = thread.submit(runtime.converse, model, prompt, resumes=resumes)
                try:
                    await self._supervise(asyncio.wrap_future(talk), proxy)
                    await asyncio.to_thread(self._keep_answer, meter)
                finally:
                    await asyncio.shield(asyncio.to_thread(runtime.stop))
        finally:
            thread.shutdown(wait=False)
            await asyncio.shield(asyncio.to_thread(journal.catch_up))
            await asyncio.shield(asyncio.to_thread(journal.close_books))

    def _keep_answer(self, meter: MeteredModel) -> None:
        journal = self.journal
        journal.catch_up()
        if not meter.requests:
            message = "DeepSeek Harness never reached the model. Install the extra `dsh` again."
            raise ScholarError(Code.RUNNER_UNAVAILABLE, message)
        if journal.ending not in ("completed", "max-tokens"):
            message = "DeepSeek Harness could not use the model's reply, and ended its turn."
            raise ScholarError(Code.REPLY_INVALID, message)
        write_atomically(self.answer, journal.answer.encode())

    def _prepare(self) -> tuple[str, bool]:
        self.journal.close_books()
        agent = self.journal.turn().agent
        spec = agent.spec
        # DSH writes its session to the disk before each request.
        resumes = agent.charge.tokens > 0 and self.runtime.has_session
        harness = self.blobs.read_value(spec.harness, Harness) if spec.harness else Harness()
        instructions = self.blobs.read(spec.instructions).decode()
        self.runtime.prepare(harness, instructions, self.model, afresh=not resumes)
        task = self.blobs.read(agent.turns[0].content).decode()
        return render("dsh-resumed") if resumes else task, resumes

    async def _supervise(self, talk: asyncio.Future[None], proxy: ModelProxy) -> None:
        journal, patience = self.journal, self.turn.installation.settings.harness.dsh_silence
        journal.heard_at = time.monotonic()
        try:
            while not talk.done():
                either: list[asyncio.Future[Any]] = [talk, proxy.halt]
                await asyncio.wait(either, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
                if proxy.halt.done():
                    raise proxy.halt.result()
                if not await asyncio.to_thread(self.turn.is_wanted):
                    raise CANCELLED.error()
                await asyncio.to_thread(journal.turn)  # It raises if a cancel has come and gone.
                if proxy.is_busy:
                    journal.heard_at = time.monotonic()
                elif time.monotonic() - journal.heard_at > patience:
                    raise ScholarError(
                        Code.AGENT_TIMEOUT,
                        f"DeepSeek Harness was silent for {duration(patience)} "
                        "(setting `harness.dsh_silence`).",
                    )
            talk.result()
        finally:
            talk.cancel()

    def conclude(self, problem: Problem | None) -> None:
        """Records how the rollout ended, and removes its folder unless a person can resume it."""
        if problem and problem.code is Code.AGENT_CANCELLED:
            return
        is_final, files = not (problem and problem.code in PAUSING_CODES), None
        try:
            files = self._files() if self.runtime.copy.is_dir() else None
        except ScholarError as error:
            if not error.code.refuses_input:
                raise
            problem = problem or Problem.of(error)
        ref = AgentRef(scope=self.turn.terms.scope, agent=self.turn.id)
        turn = AgentTurn.find(self.turn.installation, self.turn.services, ref)
        if turn and problem:
            turn.record(turn.failure(problem.code, problem.message).but(files=files))
        elif turn:
            output = self.blobs.put_value(Deliverable(answer=self.answer.read_bytes().decode()))
            turn.record(e.AnswerAccepted(agent=turn.id, output=output, files=files))
        if turn and is_final:
            remove_tree(self.runtime.folder)

    def _files(self) -> Blob:
        guard = WorkspaceGuard(self.turn.installation, self.workspace)
        seen_as = Path(self.runtime.environment.site.folder)
        found = WorkspaceChanges(guard, self.runtime.copy, seen_as, guard.base).files()
        return self.blobs.put_value(tree_from(guard.admit(guard.base, found)[0]))
