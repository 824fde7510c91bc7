"""Routes for a conversation: its turns, and its link to a project."""

import asyncio
import itertools
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Header
from fastapi.concurrency import run_in_threadpool

from activities.chat.conversations import Conversation
from activities.chat.turns import ChatMessage, ChatTurn, converse
from domain.chat.slashes import SLASH_COMMANDS
from domain.core.values import Value
from domain.process.commands import Instruction
from scholar.api.lookup import find_project
from scholar.api.service import AnyCaller, RequestBody

router = APIRouter(tags=["chat"])


class ChatRequest(ChatMessage, RequestBody):
    pass


class LinkWanted(RequestBody):
    project: str
    """An id, a unique prefix or a name."""


class SlashView(Value):
    name: str
    description: str
    hint: str


async def _conversation(
    call: AnyCaller,
    scholar_conversation: Annotated[str | None, Header(pattern=r"^[!-~]{1,200}$")] = None,
) -> Conversation:
    loop, sent = asyncio.get_running_loop(), itertools.count(1)

    def send(
        project: str, title: str, instruction: Instruction, revision: int | None = None
    ) -> None:
        # One call may give several commands. Each has a key that follows from the call's.
        keyed = replace(call, command_id=f"{call.command_id}/{next(sent)}")
        sending = keyed.send(project, title, instruction, revision)
        asyncio.run_coroutine_threadsafe(sending, loop).result()

    return Conversation(
        call.installation,
        call.service.services,
        call.actor,
        scholar_conversation,
        send,
        call.service.settings.api.url,
        bound=call.token.binding.project if call.token.binding else None,
        is_console=call.token.use == "cookie",
    )


Chat = Annotated[Conversation, Depends(_conversation)]


@router.post("/chat")
async def say(chat: Chat, said: ChatRequest) -> ChatTurn:
    """Takes one turn of the conversation that the header `Scholar-Conversation` names."""
    return await run_in_threadpool(converse, chat, said)


@router.post("/chat/link")
def link(call: AnyCaller, chat: Chat, wanted: LinkWanted) -> ChatTurn:
    """Links the conversation to one of the caller's projects, unless it has another."""
    # A search would tell a bound token of its person's other projects.
    chat.join(wanted.project if chat.bound else find_project(call, wanted.project))
    return converse(chat, ChatMessage(text="/status"))


@router.get("/chat/commands")
def commands(call: AnyCaller) -> list[SlashView]:
    return [
        SlashView(name=n, description=s.description, hint=s.hint) for n, s in SLASH_COMMANDS.items()
    ]
