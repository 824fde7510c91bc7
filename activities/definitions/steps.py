"""The activities of a project's steps. Each commits what it made, and says so in a few words."""

import asyncio
from dataclasses import dataclass

from temporalio import activity

from activities.core import messages as m
from activities.core.failures import heartbeating
from activities.core.side_process import SideProcess
from activities.definitions.products import make_product, make_product_aside
from activities.execution.slurm.mirrors import leave_note
from activities.installation.installation import Installation
from activities.settings.slurm import SlurmSettings
from domain.core.errors import Code, ScholarError
from domain.process.commands import FinishStep, Product
from domain.process.phases import due_step


@dataclass(frozen=True)
class StepActivities:
    installation: Installation
    side: SideProcess

    @activity.defn
    async def freeze_corpus(self, ref: m.StepRef) -> str:
        return await self._take(ref, "Froze the bibliography as the corpus.")

    @activity.defn
    async def run_preflight(self, ref: m.StepRef) -> str:
        return await self._take(ref, "The program, the runner and the typesetter work.")

    @activity.defn
    async def analyse(self, ref: m.StepRef) -> str:
        return await self._take(ref, "Accepted the runs as evidence, and judged each comparison.")

    @activity.defn
    async def build_manuscript(self, ref: m.StepRef) -> str:
        return await self._take(ref, "Built the PDF.")

    @activity.defn
    async def check_manuscript(self, ref: m.StepRef) -> str:
        return await self._take(ref, "Checked the manuscript against the analysis.")

    @activity.defn
    async def seal_bundle(self, ref: m.StepRef) -> str:
        return await self._take(ref, "Sealed and verified the bundle.")

    async def _take(self, ref: m.StepRef, done: str) -> str:
        async with heartbeating():
            if (product := await self._make_when_reachable(ref)) is not None:
                finished = FinishStep(step=ref.step, epoch=ref.epoch, product=product)
                key = f"step/{ref.step}/{ref.epoch}"
                if await asyncio.to_thread(self.installation.report, ref.project, finished, key):
                    return done
        return "The study changed, so this step was dropped."

    async def _make_when_reachable(self, ref: m.StepRef) -> Product | None:
        """Waits for a cluster that the step needs, and says so in the project's status."""
        folder, runners = (
            self.installation.home.jobs / ref.project,
            self.installation.settings.runners,
        )
        try:
            while True:
                try:
                    return await self._make(ref)
                except ScholarError as error:
                    if error.code is not Code.CLUSTER_UNREACHABLE:
                        raise
                    leave_note(folder, error.message)
                await asyncio.sleep(min(row.poll for row in [SlurmSettings(), *runners.values()]))
        finally:
            leave_note(folder, "")

    async def _make(self, ref: m.StepRef) -> Product | None:
        installation = self.installation
        p = await asyncio.to_thread(installation.project, ref.project)
        if (due_step(p), p.epoch) != (ref.step, ref.epoch):
            return None
        if ref.step == "survey":
            return await asyncio.to_thread(make_product, installation, ref)
        return await self.side.call(
            make_product_aside, installation.home, installation.settings, ref
        )
