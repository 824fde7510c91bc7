"""Read-only tools over the `Tree` of text that an agent was given. They never touch a disk path."""

import posixpath
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import regex
from pydantic import Field

from activities.agents.tools.tool import AnyTool, Arguments, Tool, ToolContext
from domain.core.amounts import size
from domain.core.errors import Code, ScholarError
from domain.core.values import File, Tree, Value
from domain.workspaces.paths import by_path, find

Reader = Callable[[ToolContext, File], list[str]]

_AROUND_A_MATCH = 120
_LISTED_WHOLE = 200


class ListArguments(Arguments):
    folder: str = ""
    """Leave it out for the top."""
    skip: int = Field(default=0, ge=0, lt=2**31)
    """How many entries to pass over."""


class ReadArguments(Arguments):
    path: str
    line: int = Field(default=1, ge=1, lt=2**31)
    """The first line to read."""
    lines: int | None = Field(default=None, ge=1, lt=2**31)
    """How many. Leave it out for as many as fit."""
    column: int = Field(default=1, ge=1, lt=2**31)
    """Where to begin in the first line, if it is too long for one call."""


class SearchArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=500)
    """A regular expression, matched within one line and in either case."""
    path: str = ""
    """A folder or a file. Leave it out to search everything."""
    skip: int = Field(default=0, ge=0, lt=2**31)
    """How many matches to pass over."""


class TextPage(Value):
    text: str
    more: str | None = None
    """How to go on, if this is not all."""


def file_list(context: ToolContext, arguments: ListArguments) -> TextPage:
    """Lists the files under a folder, with their sizes. A large folder is listed one level deep."""
    return list_folder(files_given(context), arguments.folder, arguments.skip, _page_size(context))


def file_read(context: ToolContext, arguments: ReadArguments) -> TextPage:
    """Reads a file, with the number of each line. A PDF is read as its text."""
    return read_lines(
        lines_of(context, find_file(files_given(context), arguments.path)), arguments, context
    )


def read_lines(lines: list[str], arguments: ReadArguments, context: ToolContext) -> TextPage:
    if arguments.line > max(len(lines), 1):
        raise ScholarError(Code.INVALID_REQUEST, f"{arguments.path} has {len(lines)} lines.")
    return excerpt(lines, arguments, _page_size(context))


def file_search(context: ToolContext, arguments: SearchArguments) -> TextPage:
    """Finds the lines that match a pattern, each as `path:line: text`."""
    return search_files(context, arguments, lines_of)


def search_files(context: ToolContext, arguments: SearchArguments, read: Reader) -> TextPage:
    files = _under(files_given(context), arguments.path)
    try:
        # It expands counted repeats as it compiles, before any time limit applies.
        if regex.search(r"\{\d{3,}|\{\d{2,}.*\{\d{2,}|(\{\d.*){4}", arguments.pattern):
            raise regex.error("it counts too many repeats")
        pattern = regex.compile(arguments.pattern, regex.IGNORECASE)
    except (regex.error, ValueError, RecursionError) as error:
        raise ScholarError(
            Code.INVALID_REQUEST, f"the pattern is not usable: {error}. Escape `(`, `[` and `{{`."
        ) from None
    try:
        matches = _matches(context, files, pattern, read)
        page = page_of(matches, arguments.skip, _page_size(context))
    except TimeoutError:
        raise ScholarError(
            Code.LIMIT_EXCEEDED, "the search took too long. Give a `path`, or a simpler pattern."
        ) from None
    return page if page.text else TextPage(text=f"No match in {len(files)} files.")


FILE_TOOLS: tuple[AnyTool, ...] = (Tool(file_list), Tool(file_read), Tool(file_search))


def files_given(context: ToolContext) -> Tree:
    assert context.files is not None, "only an agent that was given files has these tools"
    return context.installation.blobs.read_value(context.files, Tree)


def find_file(tree: Tree, path: str) -> File:
    files = by_path(tree)
    return files.get(path) or find(files, _normal(path))


def lines_of(context: ToolContext, file: File) -> list[str]:
    return split_lines(context.installation.blobs.read(file.blob))


def split_lines(content: bytes) -> list[str]:
    """Splits text into lines as an editor numbers them: a form feed ends no line."""
    return content.decode(errors="replace").removesuffix("\n").split("\n") if content else []


def list_folder(tree: Tree, folder: str, skip: int, room: int) -> TextPage:
    files, prefix = _under(tree, folder), f"{_normal(folder)}/".lstrip("/")
    folders = Counter[str]()
    entries = []
    for file in files:
        first, slash, _ = file.path.removeprefix(prefix).partition("/")
        if slash and len(files) > _LISTED_WHOLE:
            folders[f"{prefix}{first}/"] += 1
        else:
            entries.append(f"{file.path} ({size(file.size)})")
    counted = (f"{name} ({n} file{'s' * (n != 1)})" for name, n in folders.items())
    return page_of([*counted, *entries], skip, room)


def excerpt(lines: list[str], wanted: ReadArguments, room: int) -> TextPage:
    shown: list[str] = []
    last = min(len(lines), wanted.line - 1 + (wanted.lines or len(lines)))
    for number in range(wanted.line, last + 1):
        start = 0 if shown else wanted.column - 1
        content = lines[number - 1][start:].encode()
        if len(content) > room and not shown:
            part = content[:room].decode(errors="ignore")
            more = f"Go on with `line` {number} and `column` {start + len(part) + 1}."
            return TextPage(text=f"{number}: {part}", more=more)
        if len(content) > room:
            break
        shown.append(f"{number}: {content.decode()}")
        room -= len(shown[-1].encode()) + 1
    following = wanted.line + len(shown)
    more = f"It has {len(lines)} lines. Go on with `line` {following}."
    return TextPage(text="\n".join(shown), more=more if following <= len(lines) else None)


def _matches(
    context: ToolContext, files: list[File], pattern: regex.Pattern[str], read: Reader
) -> Iterator[str]:
    deadline = time.monotonic() + context.installation.settings.teams.search_timeout
    for file in files:
        for number, line in enumerate(read(context, file), 1):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if found := pattern.search(line, timeout=left):
                start = max(found.start() - _AROUND_A_MATCH, 0)
                end = found.start() + 2 * _AROUND_A_MATCH
                text = "…" * (start > 0) + line[start:end].strip() + "…" * (end < len(line))
                yield f"{file.path}:{number}: {text}"


def page_of(entries: Iterable[str], skip: int, room: int) -> TextPage:
    shown: list[str] = []
    for entry in islice(entries, skip, None):
        room -= len(entry.encode()) + 1
        if room < 0 and shown:
            return TextPage(text="\n".join(shown), more=f"Go on with `skip` {skip + len(shown)}.")
        shown.append(entry)
    return TextPage(text="\n".join(shown))


def _under(tree: Tree, path: str) -> list[File]:
    place = _normal(path)
    files = [f for f in tree.files if not place or f"{f.path}/".startswith(f"{place}/")]
    if not files:
        raise ScholarError(Code.NOT_FOUND, f"there is nothing at `{path}`. List the top folder.")
    return files


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.strip().replace("\\", "/")).lstrip("/")


def _page_size(context: ToolContext) -> int:
    return context.installation.settings.teams.page_size
