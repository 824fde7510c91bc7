"""The owner's page of what everyone has spent, and of who may."""

from fastapi import APIRouter, Response

from scholar.api.spending import spending
from scholar.console.pages import Visitor

router = APIRouter()


@router.get("/spend")
def spend(visit: Visitor) -> Response:
    return visit.show("spend", spending=spending(visit.call))
