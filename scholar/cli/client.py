"""The command line's side of the API.

It uses `http.client`, since a fuller client would take longer to import than a command to run.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode, urlsplit

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli.output import note
from workers.stack.client import edit_fault, ensure_stack, running_stack

Document = dict[str, Any]
"""A JSON object as the API sent it. The models that define it are too slow to import here."""

ProjectArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[PROJECT]",
        help="An id, a unique prefix or a name. Default: the project of this study folder.",
        show_default=False,
    ),
]

ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        metavar="PROJECT",
        help="An id, a unique prefix or a name. Default: the project of this study folder.",
    ),
]
_RECONNECT_SECONDS = 30


class Api:
    def __init__(self) -> None:
        """Starts the home's stack if it is not running, unless SCHOLAR_URL names another API."""
        self.home = Home.locate()
        self.token = os.environ.get("SCHOLAR_TOKEN")
        """The bearer token. With none, the owner's is used."""
        self.headers = {"Content-Type": "application/json"}
        self._remote = _remote_url(self.token)
        self._url = self._remote or ensure_stack(self.home)
        if not self._remote and (fault := edit_fault(self.home)):
            note(f"warning: {fault} Until that is put right, the last good settings stay.")

    def get(self, *path: str, **query: object) -> Any:
        with self.open("GET", path, query) as response:
            return _document(response)

    def post(self, *path: str, body: object = None) -> Any:
        return self.send("POST", *path, body=body)

    def send(self, method: str, *path: str, body: object = None) -> Any:
        with self.open(method, path, {}, body) as response:
            return _document(response)

    def delete(self, *path: str) -> None:
        with self.open("DELETE", path, {}):
            pass

    def command(self, project: str, type: str, **fields: object) -> Document:
        status: Document = self.post("projects", project, "commands", body={"type": type, **fields})
        return status

    def project(self, words: str | None) -> str:
        """The id of the project that a person means."""
        folder = study_folder(words)
        return str(self.get("lookup", folder=folder, project=None if folder else words)["project"])

    def job(self, project: str | None, words: str) -> tuple[str, str]:
        """The ids of a project and a job. With no project, in this folder's or else in any."""
        within = self.project(project) if project or study_folder(None) else None
        found = self.get("lookup", project=within, job=words)
        return found["project"], found["job"]

    @contextmanager
    def open(
        self, method: str, path: tuple[str, ...], query: dict[str, object], body: object = None
    ) -> Iterator[HTTPResponse]:
        """Sends a request, again if the API restarts. An idempotency key keeps a command single."""
        given = {name: value for name, value in query.items() if value is not None}
        target = "/v2/" + "/".join(quote(part, safe="", errors="replace") for part in path)
        target += "?" + urlencode(given, errors="replace") if given else ""
        headers = {"Idempotency-Key": uuid.uuid4().hex, **self.headers}
        content = None if body is None else json.dumps(body).encode()
        trouble: object = "the connection broke"
        for _ in range(3):
            # If the stack has stopped since the last request, another user may have its port.
            if not self._remote and running_stack(self.home) != self._url:
                self._reconnect()
            headers["Authorization"] = f"Bearer {self._token()}"
            address = urlsplit(self._url)
            kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
            with closing(kind(address.netloc)) as connection:
                try:
                    connection.request(method, target, content, headers)
                    response = connection.getresponse()
                except (OSError, HTTPException) as error:
                    trouble = error
                    self._reconnect()
                    continue
                if response.status >= 300:
                    raise _refusal(response)
                try:
                    yield response
                except (ConnectionError, HTTPException) as error:
                    if isinstance(error, BrokenPipeError):  # Ours, towards a pager.
                        raise
                    break
                return
        if self._remote:
            message = f"the API at {self._remote} does not answer ({trouble}). Check SCHOLAR_URL."
            raise ScholarError(Code.STACK_UNAVAILABLE, message)
        raise _stack_gone()

    def _token(self) -> str:
        token = self.token or self.home.owner_token.read_text()
        return quote(token.strip(), errors="replace")

    def _reconnect(self) -> None:
        """Waits for the supervisor to restart the API, but does not undo a `scholar down`."""
        from workers.stack.processes import running_roles, stack_start_lock

        if self._remote:
            time.sleep(1)
            return
        deadline = time.monotonic() + _RECONNECT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.2)
            with stack_start_lock(self.home):  # A stack that is being replaced has not ended.
                if url := running_stack(self.home):
                    self._url = url
                    return
                if "supervisor" not in running_roles(self.home):
                    break
        raise _stack_gone()


def study_folder(words: str | None) -> Path | None:
    """The study folder that the words are a path to; with none, the one that we are in."""
    if words is None:
        here = Path.cwd()
        return next((f for f in (here, *here.parents) if (f / "study.toml").is_file()), None)
    named = Path(words)
    is_path = os.sep in words or words in (".", "..")
    return named.resolve() if is_path and os.path.isfile(named / "study.toml") else None  # noqa: PTH113


def _remote_url(token: str | None) -> str | None:
    if not (url := os.environ.get("SCHOLAR_URL", "").strip()):
        return None
    shape = re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?/?", url)
    if not shape or int(shape[1] or 0) >= 2**16:
        raise ScholarError(Code.INVALID_SETTINGS, "write SCHOLAR_URL as https://HOST[:PORT].")
    if not token:  # This home's own token is never sent elsewhere.
        message = (
            "SCHOLAR_URL needs SCHOLAR_TOKEN too. The owner makes one: `scholar token create`."
        )
        raise ScholarError(Code.UNAUTHENTICATED, message)
    return url


def _document(response: HTTPResponse) -> Any:
    if response.headers.get_content_type() != "application/json":
        raise _refusal(response)
    return json.load(response)


def _refusal(response: HTTPResponse) -> ScholarError:
    """The error in a failed response, which may come from a proxy in front of a lab's API."""
    if response.status == 413:  # It comes as plain text.
        message = "the request's body is too large (setting `api.max_body_size`)."
        return ScholarError(Code.LIMIT_EXCEEDED, message)
    content = response.read()
    with suppress(ValueError, LookupError, TypeError):
        error = json.loads(content)["error"]
        return ScholarError(Code(error["code"]), error["message"])
    said = response.headers["Location"] or " ".join(content[:200].decode(errors="replace").split())
    message = f"the API answered {response.status}: {said!r}. If SCHOLAR_URL is set, check it."
    return ScholarError(Code.STACK_UNAVAILABLE, message)


def _stack_gone() -> ScholarError:
    return ScholarError(
        Code.STACK_UNAVAILABLE,
        "the stack has stopped. Nothing is lost: run the command again, and it starts anew.",
    )
