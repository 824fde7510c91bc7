"""An attempt at a job: one experiment, condition, arm and seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activities.execution.environments import ExecutionEnvironment
from activities.execution.launches import Launch, filled, import_hook, variables, with_hook
from activities.execution.scores.printed import literal_words
from activities.portable.isolation.layouts import STEPS, Command, JobPaths
from activities.settings.jobs import Gpu
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.study.places import Site
from domain.study.plans import Design


@dataclass(frozen=True)
class Attempt(Launch):
    folder: Path
    checkpoint: Path
    """Shared by the job's attempts."""
    design: Design
    code: Blob
    site: Site
    condition: str
    arm: str
    seed: int
    secrets: Mapping[str, str]

    @cached_property
    def environment(self) -> ExecutionEnvironment:
        return ExecutionEnvironment.of(self.design, self.site)

    @property
    def timeout(self) -> float:
        return self.design.timeout

    @property
    def absent(self) -> list[str] | None:
        absences = self.site.facts.absences if self.site.facts else ()
        return [a.path.rstrip("/") for a in absences if not a.is_pointer] if absences else None

    def command(self, view: JobPaths, gpus: Sequence[Gpu]) -> Command:
        site, toolchain = self.environment.site, self.environment.toolchain
        job = filled(self.design.invocation(self.condition, self.arm, self.seed), site, view)
        given = {**job.env, "SCHOLAR_SEED": str(self.seed), "SCHOLAR_ARM": self.arm}
        interpreter = [toolchain.python] if toolchain.interpret and toolchain.python else []
        argv = [*interpreter, toolchain.launch or job.argv[0], *job.argv[1:]]
        env = variables(self.environment, view, gpus, given)
        env = env if toolchain.images else with_hook(env, view)
        return Command(argv, env, view.copy, self.secret_values())

    @property
    def arguments(self) -> list[str]:
        """The seed and the arm's arguments, by which a wrapper's main step is known."""
        own = next(arm.arguments for arm in self.design.arms if arm.name == self.arm)
        return [str(self.seed), *(word for word in own if "{" not in word)]

    def startup_code(self, view: JobPaths) -> str | None:
        """Adds the `witness`, except in a container, whose own PYTHONPATH must stay."""
        if self.environment.toolchain.images:
            return super().startup_code(view)
        patterns = [metric.pattern for metric in self.design.metrics if metric.pattern]
        words = sorted({word for pattern in patterns for word in literal_words(pattern) or [""]})
        source = (Path(__file__).parent / "scores/witness.py").read_text("utf-8")
        source += f"\ninstall{(str(view.hook / STEPS.name), str(view.copy), words)!a}\n"
        hook = import_hook(self.environment, view, always=True)
        return f"{hook}exec(compile({source!a}, '<scholar>', 'exec'), {{'__name__': 'scholar'}})\n"

    def secret_values(self) -> dict[str, str]:
        for name in self.design.secrets:
            if not self.secrets.get(name):
                raise ScholarError(
                    Code.SECRET_MISSING,
                    f"the secret {name} is not set. Export it, then use `scholar run` again. In a "
                    "lab, put it in `keys/secrets/jobs.env` on each host of the queue.",
                )
        return {name: self.secrets[name] for name in self.design.secrets}
