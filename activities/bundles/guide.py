"""What explains a bundle: a README for people, and RO-Crate metadata for repositories."""

import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rocrate.model import ContextEntity, Person
from rocrate.rocrate import ROCrate

from activities.bundles.data import BundledData
from domain.bundles import layout
from domain.bundles.anonymous import ANONYMOUS_COPY
from domain.core.values import Blob
from domain.manuscript.ledger import drafted_path
from domain.manuscript.sections import words_of, writers_sections
from domain.process.project import Project
from domain.study.contracts import Contract

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#$~!]")

_README = """\
# {title}

This bundle (format {format}) holds a paper and the record behind its numbers.

## Check it

With Durable Scholar installed, give it the zip or this folder:

    scholar verify BUNDLE
    scholar verify BUNDLE --rerun

The first needs no network and runs nothing from the bundle. The second also runs the study's
code again, in a sandbox. The bundle is signed by the key

    {key}

{trust}

No signature tells you that the code measures what the paper says, so read the code too. Nothing
checks a number that an author typed into the paper, or a date: dates are by the authors' clock,
and the order of events is that of `events.jsonl`.

## Find your way

| Path | Holds |
|---|---|
| `manuscript/` | The paper as PDF, and its sources |
| `analysis.json` | Each comparison's pairs, statistics and verdict |
| `contracts/N/` | Each approved plan, with its runs and comparisons |
| `runs/JOB/` | A run's signed manifest, metrics, series and log, and the hashes of its outputs |
| `runs/JOB/attempt-N/` | The same for each attempt that was cancelled, failed or was lost |
| `replications.json` | Runs that were repeated before release, beside the originals |
| `code/N/` | The code as frozen. `code/N.json` marks links, which are stored as text. |
| `environments/` | The interpreter and package versions |
| `data/` | The data that was small enough, and the hashes of each data folder's files |
| `corpus.json` | The works that the paper could cite |
| `events.jsonl` | All that happened in the project, as a hash chain |
| `listing.json` | The signed hash of every other file |
| `signing-key.pem` | The public key |

## Contracts

| Contract | Approved | Code | Environment |
|---|---|---|---|
{contracts}
"""

_SIGNED = """\
Anybody can make a key. Ask the authors for their fingerprint, and pass it as `--key`. A valid
signature tells you who kept this record."""

_DATA = """
## Data

| Name in the plan | SHA-256 | Where |
|---|---|---|
{rows}
"""

_UNREAD = """
## Listed by hash

No run read these large binary files of the code, so a rerun does without them.

| Path | SHA-256 | Bytes |
|---|---|---|
{rows}
"""

_WITHHELD = """
## Withheld

These files held credentials. A masked copy stands where the rest of the file matters.

| Path | SHA-256 of the original | Why |
|---|---|---|
{rows}
"""

_MODELS = """
## What language models wrote

None of it decides a verdict. Their prompts and the full texts that they read are not included.

| What | Models | Where |
|---|---|---|
{rows}
"""


def readme(project: Project, key: str, data: Sequence[BundledData], anonymous: bool) -> str:
    contracts = _table(_contract_row(project, contract) for contract in project.contracts)
    text = _README.format(
        title=_as_text(project.name),
        format=layout.FORMAT,
        key=key,
        contracts=contracts,
        trust=ANONYMOUS_COPY if anonymous else _SIGNED,
    )
    rows = (
        (
            c.pin.path,
            c.pin.sha256,
            f"Left out: {c.left_out}" if c.left_out else layout.data_path(c.pin),
        )
        for c in data
    )
    text += _DATA.format(rows=_table(rows)) if data else ""
    products = list(_by_models(project))
    return text + (_MODELS.format(rows=_table(products)) if products else "")


def withheld(files: Mapping[str, layout.WithheldFile]) -> str:
    """The README's section on withheld files, if there are any."""
    rows = ((path, entry.file.sha256, entry.reason) for path, entry in files.items())
    return _WITHHELD.format(rows=_table(rows)) if files else ""


def unread(files: Mapping[str, Blob]) -> str:
    """The README's section on large files that no run read, if there are any."""
    rows = ((path, blob.sha256, str(blob.size)) for path, blob in files.items())
    return _UNREAD.format(rows=_table(rows)) if files else ""


def _by_models(project: Project) -> Iterator[tuple[str, str, str]]:
    search = project.corpus and project.corpus.search
    if search and search.models:
        yield "The search's queries, and its survey", ", ".join(search.models), layout.EVENTS
    if project.proposal:
        yield "Ideas, and their audits", ", ".join(project.proposal.models), layout.EVENTS
    for name in writers_sections(project):
        assert project.prose is not None
        path = layout.MANUSCRIPT + drafted_path(name)
        yield f"The {words_of(name)}", ", ".join(project.prose.models), path
    if critique := project.critique:
        review = f"The review by the team {critique.team}: {critique.verdict}"
        yield review, ", ".join(critique.models), layout.REVIEW


def crate(project: Project, files: Mapping[str, Blob], date: str) -> dict[str, Any]:
    """The content of `ro-crate-metadata.json`."""
    described = ROCrate()
    root = described.root_dataset
    root["name"], root["description"] = project.name, project.study.brief.problem
    root["identifier"], root["datePublished"] = project.id, date
    root["license"] = described.add(
        ContextEntity(
            described,
            "#license",
            {
                "@type": "CreativeWork",
                "name": "No licence is stated",
                "description": "Ask the authors. The code and the data may carry their own.",
            },
        )
    )
    for number, name in enumerate(project.study.brief.authors, start=1):
        root.append_to(
            "author", described.add(Person(described, f"#author-{number}", {"name": name}))
        )
    for path, blob in files.items():
        properties = {"name": path, "contentSize": str(blob.size), "sha256": blob.sha256}
        file = described.add_file(dest_path=path, properties=properties | _media_type(path))
        if project.manuscript and blob == project.manuscript.pdf:
            root["mainEntity"] = file
    described.add_file(
        dest_path=layout.LISTING, properties={"name": layout.LISTING, **_media_type(layout.LISTING)}
    )
    return dict(described.metadata.generate())


def _media_type(path: str) -> dict[str, str]:
    kind, compression = mimetypes.guess_type(f"./{path}")
    return {"encodingFormat": kind} if kind and not compression else {}


def _contract_row(project: Project, contract: Contract) -> tuple[str, ...]:
    standing = (
        "void" if contract.void else "in force" if contract is project.contract else "amended"
    )
    descriptions = (design.environment.description for design in contract.plan.experiments)
    return (
        f"{contract.version} ({standing})",
        f"{contract.approved_at:%Y-%m-%d %H:%M %Z}",
        f"{layout.code_folder(project, contract.plan.code)}/",
        ", ".join(dict.fromkeys(map(layout.environment_path, descriptions))),
    )


def _table(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_as_text, row))} |" for row in rows)


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
