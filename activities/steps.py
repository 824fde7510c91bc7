"""The activity that takes a project's next step, and commits what it made."""

import asyncio
from dataclasses import dataclass

from temporalio import activity

from activities import definitions as d
from activities.failures import attended
from activities.installation import Installation
from activities.products import make_product, make_product_aside
from activities.runners.slurm.mirrors import leave_note
from activities.runners.slurm.settings import SlurmSettings
from activities.side_process import SideProcess
from domain.commands import FinishStep, Product
from domain.errors import Code, ScholarError
from domain.progress import due_step


@dataclass(frozen=True)
class StepActivities:
    installation: Installation
    side: SideProcess

    @activity.defn(name=d.TAKE_STEP)
    async def take_step(self, ref: d.StepRef) -> None:
        installation = self.installation
        async with attended():
            if (product := await self._patiently(ref)) is not None:
                finished = FinishStep(step=ref.step, epoch=ref.epoch, product=product)
                key = f"step/{ref.step}/{ref.epoch}"
                await asyncio.to_thread(installation.report, ref.project, finished, key)

    async def _patiently(self, ref: d.StepRef) -> Product | None:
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

    async def _make(self, ref: d.StepRef) -> Product | None:
        installation = self.installation
        p = await asyncio.to_thread(installation.project, ref.project)
        if (due_step(p), p.epoch) != (ref.step, ref.epoch):
            return None
        if ref.step == "survey":
            return await asyncio.to_thread(make_product, installation, ref)
        return await self.side.call(
            make_product_aside, installation.home, installation.settings, ref
        )
