"""What the tools that ask for work have in common."""

from activities.tools.tool import Arguments, Scene
from domain.commands import Retry
from domain.work import Standing, Work, standing


class Request(Arguments):
    retry: bool = False
    """Try it again if it is parked. Read why first: most causes need a person to mend them."""


def request(scene: Scene, work: Work, retry: bool) -> Standing:
    """Retries only a failure of this very work, so that no role moves on what is another's."""
    if retry and standing(scene.project, work).may_retry:
        scene.order(Retry())
    return standing(scene.project, work)
