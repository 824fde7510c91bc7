"""What the tools that ask for work have in common."""

from activities.agents.tools.tool import Arguments, ToolContext
from domain.process.commands import Retry
from domain.process.work import Work, WorkState, work_state


class WorkRequest(Arguments):
    retry: bool = False
    """Try it again if it is parked. Read why first: most causes need a person to mend them."""


def request_work(context: ToolContext, work: Work, retry: bool) -> WorkState:
    """The state of some work. `retry` first retries it, if this very work is what failed."""
    if retry and work_state(context.project, work).may_retry:
        context.order(Retry())
    return work_state(context.project, work)
