"""A frozen set of tasks, and its grader. No run is ever given the grader or a score."""

import math
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from domain.core.durations import Seconds
from domain.core.errors import Code, ScholarError
from domain.core.fields import Argument, Prose
from domain.core.validation import decode, parse_toml, validate
from domain.core.values import Value

MANIFEST, TASK = "taskset.toml", "task.md"


class TaskSetFile(Value):
    grader: tuple[Argument, ...] = Field(min_length=1)
    domain: Prose = ""
    score_range: float = Field(default=1, gt=0)
    timeout: Seconds = 300


@dataclass(frozen=True)
class TaskSet:
    folder: Path
    manifest: TaskSetFile
    tasks: dict[str, str]

    def inputs(self, task: str) -> Path | None:
        path = self.folder / task / "inputs"
        return path if path.is_dir() else None

    def grade(self, task: str, deliverable: Path) -> float | str:
        """Runs the grader on a deliverable. Gives the score, or the reason why there is none."""
        words = [word.replace("{python}", sys.executable) for word in self.manifest.grader]
        try:
            done = subprocess.run(
                [*words, self.folder / task, deliverable],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self.manifest.timeout,
            )
        except subprocess.TimeoutExpired:
            return f"the grader took longer than {self.manifest.timeout:g} s."
        with suppress(ValueError, IndexError):
            score = float(done.stdout.strip().splitlines()[-1])
            if done.returncode == 0 and math.isfinite(score):
                return score
        last = "".join(done.stderr.strip().splitlines()[-1:])
        return f"the grader exited with {done.returncode}, and gave no score. {last}".strip()


def read_task_set(folder: Path) -> TaskSet:
    code, folder = Code.INVALID_TASK_SET, folder.resolve()
    if not (folder / MANIFEST).is_file():
        raise ScholarError(Code.FILE_MISSING, f"{folder} has no {MANIFEST}.")
    tables = parse_toml((folder / MANIFEST).read_bytes(), MANIFEST, code)
    manifest = validate(TaskSetFile, tables, MANIFEST, code)
    tasks = {
        path.parent.name: decode(path.read_bytes(), f"{path.parent.name}/{TASK}", code)
        for path in sorted(folder.glob(f"*/{TASK}"))
    }
    if not tasks:
        raise ScholarError(code, f"{folder} has no task: a folder with a {TASK} in it.")
    if blank := [name for name, text in tasks.items() if not text.strip()]:
        raise ScholarError(code, f"{blank[0]}/{TASK} is empty.")
    return TaskSet(folder, manifest, tasks)
