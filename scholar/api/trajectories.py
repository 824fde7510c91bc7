"""Routes that show what agents did. Reading wakes no agent."""

from fastapi import APIRouter

router = APIRouter(tags=["trajectories"])
