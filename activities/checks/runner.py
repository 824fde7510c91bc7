"""Advances a run of checks. It keeps no state, so it can be killed, or run twice at once."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from activities.checks.copies import contents_after, products_of
from activities.checks.orders import CheckOrder, commit_check_command, load_repository
from activities.execution.commands import (
    AttemptState,
    CommandEnding,
    SandboxCommand,
    granted_places,
)
from activities.installation.installation import Installation
from domain.checks.manifests import reachable_from
from domain.checks.receipts import Outcome, Receipt
from domain.checks.runs import CheckRun, EndTask, StartTask, TaskAttempt, TaskResult
from domain.checks.sources import contents_of, differences, source_digest
from domain.checks.tasks import CheckTask
from domain.core.errors import Code, ScholarError
from domain.core.signatures import sign
from domain.core.values import Blob, Problem, Tree, digest, slug
from outbox.disk import disk_full

POLL_SECONDS = 0.1
"""Seconds between two looks at a run."""
_MOST_REWRITTEN = 100
_HINTS = {
    rb"Read-only file system": "Installed packages are read-only in the sandbox.",
    rb"Network is unreachable|name resolution|Could not resolve host|EAI_AGAIN|ENOTFOUND": (
        "The sandbox has no network, so install packages beforehand."
    ),
    rb"No module named (pytest|mypy)|: (command )?not found": (
        "A program may not be installed. See `scholar check doctor`."
    ),
}


def attempt_folder(installation: Installation, id: str, attempt: TaskAttempt) -> Path:
    name = f"{slug(attempt.task, 'task')}-{digest(attempt.task)[:8]}-{attempt.number}"
    return installation.home.jobs / "checks" / id / name


@dataclass
class CheckRunner:
    installation: Installation
    id: str
    number: int
    _codes: dict[tuple[Blob, ...], Blob] = field(default_factory=dict, init=False)

    @property
    def run(self) -> CheckRun:
        return load_repository(self.installation, self.id).run(self.number)

    def advance(self) -> bool:
        """Records what has ended and starts what can start. Returns whether the run is over."""
        commands, run = self.installation.commands, self.run
        for attempt in run.open_attempts:
            if run.cancelling:
                commands.cancel(self._folder(attempt))
            if (run.cancelling or run.is_ready(attempt)) and (
                ending := commands.ending(self._command(attempt, self._order.source))
            ):
                self._end(attempt, self._result(attempt, ending))
        run = self.run
        for attempt in filter(run.is_ready, () if run.cancelling else run.open_attempts):
            if not self._start(run, attempt):
                break
        if not run.open_attempts:  # A driver that was killed may have left a copy.
            for attempt in run.attempts.values():
                commands.tidy(self._folder(attempt))
        return not run.open_attempts

    @cached_property
    def _order(self) -> CheckOrder:
        return self.installation.blobs.read_value(self.run.request.order, CheckOrder)

    @cached_property
    def _tasks(self) -> dict[str, CheckTask]:
        return {task.id: task for task in self._order.plan.tasks}

    @cached_property
    def _source(self) -> Tree:
        return self.installation.blobs.read_value(self._order.source, Tree)

    def _folder(self, attempt: TaskAttempt) -> Path:
        return attempt_folder(self.installation, self.id, attempt)

    def _command(self, attempt: TaskAttempt, code: Blob) -> SandboxCommand:
        task, order = self._tasks[attempt.task], self._order
        timeout, variables = task.timeout or order.timeout, order.variables(task)
        folder = self._folder(attempt)
        return SandboxCommand(
            folder, task.command, code, order.environment, timeout, task.workspace, variables
        )

    def _start(self, run: CheckRun, attempt: TaskAttempt) -> bool:
        """Starts an attempt if it is due. False while the machine has no free slot."""
        commands = self.installation.commands
        is_due = commands.look(self._folder(attempt)) in (AttemptState.ABSENT, AttemptState.LOST)
        try:
            if is_due and not commands.start(self._command(attempt, self._code(run, attempt))):
                return False
        except ScholarError as error:
            if error.code not in (Code.LINK_ESCAPES, Code.INVALID_REQUEST):  # Not the code's fault.
                raise
            self._end(attempt, TaskResult(status="aborted", problem=Problem.of(error)))
            return True
        if not attempt.started:
            started = StartTask(run=self.number, task=attempt.task, attempt=attempt.number)
            commit_check_command(self.installation, self.id, started)
        return True

    def _code(self, run: CheckRun, attempt: TaskAttempt) -> Blob:
        """The source, with the links to its workspaces and what earlier tasks have built."""
        blobs, order = self.installation.blobs, self._order
        needed = reachable_from(attempt.needs, {task: a.needs for task, a in run.attempts.items()})
        results = (a.result for task, a in run.attempts.items() if task in needed)
        built = tuple(result.products for result in results if result and result.products)
        if built not in self._codes:
            products = [file for blob in built for file in blobs.read_value(blob, Tree).files]
            files = {file.path: file for file in (*products, *order.links, *self._source.files)}
            tree = Tree(files=tuple(files[path] for path in sorted(files)))
            self._codes[built] = blobs.put_value(tree)
        return self._codes[built]

    def _end(self, attempt: TaskAttempt, result: TaskResult) -> None:
        ended = EndTask(run=self.number, task=attempt.task, attempt=attempt.number, result=result)
        commit_check_command(self.installation, self.id, ended)
        self.installation.commands.tidy(self._folder(attempt))

    def _result(self, attempt: TaskAttempt, ending: CommandEnding) -> TaskResult:
        installation, order, task = self.installation, self._order, self._tasks[attempt.task]
        if ending.reason in ("lost", "disk"):
            lost = ScholarError(Code.JOB_LOST, "the machine lost it on every attempt.")
            fault = Problem.of(lost if ending.reason == "lost" else disk_full())
            return TaskResult(status="aborted", log=ending.log, problem=fault)
        problem, products = self._problem(task, ending), None
        if ending.copy and not problem and any(task.id in t.needs for t in order.plan.tasks):
            given = {file.path for file in self._source.files} | granted_places(order.environment)
            try:
                products = installation.blobs.put_value(
                    products_of(installation, ending.copy, given)
                )
            except ScholarError as error:
                if error.code.retryable:
                    raise
                problem = Problem.of(error)
        outcome: Outcome = (
            "cancelled" if ending.reason == "cancel" else "failed" if problem else "passed"
        )
        after = contents_after(ending.copy, self._source) if ending.copy else None
        rewritten = [] if after is None else differences(contents_of(self._source), after)
        receipt = Receipt(
            project=self.id,
            run=self.number,
            task=task.id,
            attempt=attempt.number,
            manifest=digest(task),
            plan=str(order.plan.digest),
            command=task.command,
            outcome=outcome,
            exit_status=ending.status,
            problem=problem,
            source_before=attempt.source,
            source_after=None if after is None else source_digest(after, order.options.outputs),
            rewritten=tuple(rewritten[:_MOST_REWRITTEN]),
            started_at=ending.started_at,
            seconds=ending.seconds,
            isolation=ending.isolation,
            log=ending.log,
        )
        signed = installation.blobs.put_value(sign("receipt", receipt, installation.key))
        return TaskResult(
            status=outcome, receipt=signed, log=ending.log, products=products, problem=problem
        )

    def _problem(self, task: CheckTask, ending: CommandEnding) -> Problem | None:
        """Why a task failed, or None. How it ended decides; its log only adds a hint."""
        if ending.succeeded:
            return None
        if ending.reason == "cancel":
            return Problem(code=Code.JOB_CANCELLED, message="it was cancelled.")
        if ending.reason == "timeout":
            seconds = task.timeout or self._order.timeout
            return Problem(
                code=Code.JOB_TIMEOUT,
                message=f"it was ended after {seconds:g} s. Raise its `timeout` in "
                "scholar-checks.toml, or the setting `checks.timeout`.",
            )
        if ending.reason == "memory":
            return Problem(code=Code.JOB_FAILED, message="it was ended for passing `memory`.")
        log_end = self.installation.blobs.read(ending.log)[-4096:]
        if log_end.startswith(b"bwrap: execvp"):
            message = f"`{task.command[0]}` is neither on your PATH nor in the environment."
            return Problem(code=Code.PROGRAM_MISSING, message=message)
        hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, log_end)), "")
        message = f"it ended with exit status {ending.status}. {hint}".strip()
        return Problem(code=Code.JOB_FAILED, message=message)
