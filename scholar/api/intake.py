"""Routes that take a project from a name to a confirmed brief."""

from fastapi import APIRouter

router = APIRouter(tags=["intake"])
