"""Routes for a team's review of a folder or a manuscript."""

from fastapi import APIRouter

router = APIRouter(tags=["teams"])
