"""The activity that takes a project's next step, and commits what it made."""

import asyncio
from dataclasses import dataclass

from temporalio import activity

from activities import definitions as d
from activities.failures import attended
from activities.installation import Installation
from activities.products import make_product, make_product_aside
from activities.side_process import SideProcess
from domain.commands import FinishStep
from domain.progress import due_step


@dataclass(frozen=True)
class StepActivities:
    installation: Installation
    side: SideProcess

    @activity.defn(name=d.TAKE_STEP)
    async def take_step(self, ref: d.StepRef) -> None:
        installation = self.installation
        async with attended():
            p = await asyncio.to_thread(installation.project, ref.project)
            if (due_step(p), p.epoch) != (ref.step, ref.epoch):
                return
            if ref.step == "survey":
                product = await asyncio.to_thread(make_product, installation, ref)
            else:
                product = await self.side.call(
                    make_product_aside, installation.home, installation.settings, ref
                )
            if product is not None:
                finished = FinishStep(step=ref.step, epoch=ref.epoch, product=product)
                key = f"step/{ref.step}/{ref.epoch}"
                await asyncio.to_thread(installation.report, ref.project, finished, key)
