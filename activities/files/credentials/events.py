"""Keeps credentials out of the event log, which a bundle publishes whole.

What a person wrote is refused, since it can be written again. What a model or a program wrote
is masked, since the work must go on.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from activities.files.credentials.scanner import find_credentials
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.core.values import Value, to_json_data
from domain.credentials.context import is_credential_variable
from domain.credentials.findings import MARK, Finding, masked
from domain.process.commands import FinishStep, RequestPilot, SubmitStudy, TryPlan
from domain.study.study_file import STUDY_FILE, Study

V = TypeVar("V", bound=Value)

_RUN_AS_WRITTEN = ("plan", "protocol")


@dataclass(frozen=True)
class _Written:
    """A credential in one field of a value."""

    field: str
    text: bytes
    finding: Finding

    @property
    def fingerprint(self) -> str:
        return self.finding.fingerprint(self.text)

    @property
    def way_out(self) -> str:
        return f'add "{self.fingerprint}" to `not_secret` in {STUDY_FILE}'


def screen_study(study: Study, source: bytes) -> tuple[str, ...]:
    """Refuses a study that holds a credential, and returns all that it says is none.

    That is its `not_secret`, and the fingerprint of each value whose line in `source` is marked.
    """
    allowed = list(study.not_secret)
    for written in _written(to_json_data(study), "", allowed):
        value = written.text[written.finding.start : written.finding.end]
        at = source.find(value)
        there = Finding(at, at + len(value), written.finding.kind)
        if at >= 0 and there.is_marked(source):
            allowed.append(written.fingerprint)
            continue
        line = f", line {there.line(source)}" if at >= 0 else ""
        _, is_variable, name = written.field.rpartition(".env.")
        advice = "Take it out. A job can read it from a variable that `secrets` names."
        if is_variable:
            advice = f'Take it out, write `secrets = ["{name}"]`, and export {name} instead.'
        if written.field.startswith("engineer."):
            advice = "Take it out: the engineer's code gets no `secrets`."
        raise ScholarError(
            Code.CREDENTIAL_FOUND,
            f"{STUDY_FILE}{line}: `{written.field}` holds what looks like a credential, and a "
            f"bundle would publish it. {advice} If it is none, put the comment `# {MARK}` on its "
            f"line, or {written.way_out}.",
        )
    return tuple(dict.fromkeys(allowed))


def refuse_credentials(command: Value, not_secret: Collection[str]) -> None:
    """Refuses a credential in what a person or an agent sends, such as a reason or an answer."""
    if isinstance(command, SubmitStudy | RequestPilot):
        not_secret = (*not_secret, *(command.study.not_secret or ()))
    for written in _written(to_json_data(command), "", not_secret):
        raise ScholarError(
            Code.CREDENTIAL_FOUND,
            f"`{written.field}` holds what looks like a credential ({written.finding.kind}), and "
            f"a bundle would publish it. Leave it out. If it is none, {written.way_out}.",
        )


def fields_with_credentials(value: Value, not_secret: Collection[str]) -> list[str]:
    return list(
        dict.fromkeys(written.field for written in _written(to_json_data(value), "", not_secret))
    )


def without_credentials(report: V, not_secret: Collection[str]) -> V:
    """A worker's report with its free text masked. A plan, and what follows from one, stay."""
    if isinstance(report, FinishStep | TryPlan) or not fields_with_credentials(report, not_secret):
        return report
    return type(report).model_validate(_masked(to_json_data(report), not_secret))


def check_log(entries: Sequence[Entry]) -> None:
    """Refuses a log in which an earlier release recorded a credential.

    An event cannot be masked, since its hash and the plan's would no longer hold.
    """
    declared = {word for entry in entries for word in _declared(entry.payload)}
    for entry in entries:
        for written in _written(entry.payload, "", declared):
            raise ScholarError(
                Code.CREDENTIAL_FOUND,
                f"event {entry.revision} ({entry.type}) has what looks like a credential in "
                f"`{written.field}`, and a bundle publishes every event. Revoke it, "
                f"{written.way_out}, then use `scholar run` and `scholar retry`. Or take it out, "
                "and start afresh with `scholar stop` and `scholar run --new`.",
            )


def _written(data: Any, field: str, allowed: Collection[str]) -> Iterator[_Written]:
    for where, text in _texts(data, field):
        content = text.encode(errors="replace")
        table, _, name = where.rpartition(".")
        if table.rpartition(".")[2] == "env":
            prefix = f"{name.upper()}=".encode()
            content = prefix + content
            findings = find_credentials(content)
            if not findings and is_credential_variable(name, text):
                findings = [Finding(len(prefix), len(content), f"value of {name}")]
        else:
            findings = find_credentials(content, is_code=True)
        found = (_Written(where, content, finding) for finding in findings)
        yield from (written for written in found if written.fingerprint not in allowed)


def _texts(data: Any, field: str) -> Iterator[tuple[str, str]]:
    """Each text that is long enough to hold a credential. A command's words are read together."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield from _texts(key, field)
            if key not in ("sha256", "not_secret"):
                yield from _texts(item, f"{field}.{key}".lstrip("."))
    elif isinstance(data, list) and all(isinstance(item, str) for item in data):
        yield from _texts(" ".join(data), field)
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item, field)
    elif isinstance(data, str) and len(data) >= 6:
        yield field, data


def _masked(data: Any, allowed: Collection[str]) -> Any:
    if isinstance(data, dict):
        return {k: v if k in _RUN_AS_WRITTEN else _masked(v, allowed) for k, v in data.items()}
    if isinstance(data, list):
        return [_masked(item, allowed) for item in data]
    if isinstance(data, str) and (found := list(_written(data, "", allowed))):
        return masked(found[0].text, (written.finding for written in found)).decode()
    return data


def _declared(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from data.get("not_secret") or ()
        for item in data.values():
            yield from _declared(item)
