"""Routes through which a host's agent lists and calls its tools."""

from fastapi import APIRouter

router = APIRouter(tags=["tools"])
