from activities.agents.desk import Desk
from activities.agents.kinds import AnyKind
from domain.values import Value

KINDS: tuple[AnyKind, ...] = ()


def survey(desk: Desk) -> Value:
    raise NotImplementedError
