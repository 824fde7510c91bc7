"""The notifications that a DSH runtime sends, with only the fields that we read."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Loose(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class ContentBlock(_Loose):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: str = ""


class MessageContent(_Loose):
    """The data of `user/message`, and the message of `assistant/message` and `tool/result`."""

    content: tuple[ContentBlock, ...] = ()
    tool_call_id: str = ""
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.content if block.type == "text")


class MessageEvent(_Loose):
    message: MessageContent


class _Named(_Loose):
    name: str


class _Header(_Loose):
    tools: tuple[_Named, ...] = ()


class RequestHeaderEvent(_Loose):
    """The data of `request/header`."""

    header: _Header


class _Reason(_Loose):
    kind: str


class TurnEnded(_Loose):
    reason: _Reason


class _Event(_Loose):
    type: str
    time: float
    """In milliseconds."""
    data: object = None


class SessionEvent(_Loose):
    session_id: str
    event: _Event


class SubagentFinished(_Loose):
    child_session_id: str
    status: str
