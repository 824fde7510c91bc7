"""Derives a bundle for blind review: the same record without names, signed by a one-off key."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from activities.bundles.anonymous_log import PERSON_KEYS, LogRewriter, chained
from activities.bundles.identities import Identities
from activities.bundles.remaining_names import remaining_names
from activities.bundles.verify import verify_bundle
from activities.bundles.write import write_bundle
from activities.manuscript.build import build_manuscript
from activities.manuscript.citable import citable_works
from activities.settings.work import WorkSettings
from domain.bundles.anonymous import RemainingName
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.core.people import SYSTEM
from domain.core.signatures import fingerprint
from domain.core.values import Blob, Tree, to_json_data
from domain.process.decide import PROJECTS
from domain.process.events import BundleSealed, ManuscriptBuilt
from domain.process.project import Project
from domain.study.sites import Origin, Site
from outbox.blobs import Blobs

PROJECT = "anonymous-study"
_AUTHORS_KEY = re.compile(
    r"""^[ \t]*authors[ \t]*=[ \t]*(?:\[(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\]"'])*\]|.*)[ \t\r]*\n?""",
    re.MULTILINE,
)


class _Overlay(Blobs):
    """Reads the record's blobs, and keeps new ones in a scratch folder."""

    def __init__(self, folder: Path, record: Blobs) -> None:
        super().__init__(folder)
        self._record = record

    def has(self, blob: Blob) -> bool:
        return super().has(blob) or self._record.has(blob)

    def open(self, blob: Blob) -> IO[bytes]:
        return super().open(blob) if super().has(blob) else self._record.open(blob)


def write_anonymous_bundle(
    target: Path,
    id: str,
    entries: Sequence[Entry],
    *,
    blobs: Blobs,
    site: Site,
    scratch: Path,
    settings: WorkSettings,
    accounts: Collection[str],
    secrets: Collection[str] = (),
) -> list[RemainingName]:
    """Writes and verifies the anonymous copy of a sealed bundle. Gives the names left in it.

    `site` says where the data is now. `accounts` are names of users and machines, besides those
    that the record knows.
    """
    entries = entries[: _last(entries, BundleSealed.__name__)]
    project, key = PROJECTS.fold(Project(id), entries), Ed25519PrivateKey.generate()
    assert project.contract is not None, "a bundle was sealed"
    members = _members(entries)
    known = _identities(project, entries, blobs)
    known.accounts |= {*accounts, *members}
    known.ids |= {site.folder: "<study>"} if site.folder.count("/") > 1 else {}
    known.ids |= dict.fromkeys(_values(entries, {"key"}, "SHA256:"), fingerprint(key.public_key()))
    in_use = "\n".join(_words_in_use(project, blobs))
    scrubber, prose = known.scrubber(in_use), known.scrubber(in_use, for_prose=True)

    overlay = _Overlay(scratch / "blobs", blobs)
    rewritten = list(map(LogRewriter(scrubber, prose, members, overlay, key).entry, entries))
    built = _last(rewritten, ManuscriptBuilt.__name__)
    unwritten = PROJECTS.fold(Project(PROJECT), rewritten[:built])
    manuscript = to_json_data(build_manuscript(unwritten, overlay, settings.manuscript))
    event = rewritten[built]
    rewritten[built] = event.but(payload=event.payload | {"manuscript": manuscript})
    chain = chained(rewritten)

    written = site.origin and site.origin.study_file
    origin = Origin(study_file=written and scrubber.text(_AUTHORS_KEY.sub("", written)))
    write_bundle(
        target,
        PROJECTS.fold(Project(PROJECT), chain),
        chain,
        blobs=overlay,
        key=key,
        site=site.but(origin=origin),
        settings=settings.bundle,
        secrets=secrets,
        anonymous=True,
    )
    if failures := verify_bundle(target, settings.bundle).failures:
        raise ScholarError(
            Code.VERIFY_FAILED,
            f"without its names, the bundle does not verify: {' '.join(failures[:5])}",
        )
    return list(remaining_names(target, scrubber))


def _last(entries: Sequence[Entry], type: str) -> int:
    return max(index for index, entry in enumerate(entries) if entry.type == type)


def _members(entries: Sequence[Entry]) -> dict[str, str]:
    """A stand-in for each person who took part, in the order of their first act."""
    names = [*(entry.actor.name for entry in entries), *_values(entries, PERSON_KEYS)]
    people = (name for name in dict.fromkeys(names) if name not in (SYSTEM.name, "policy"))
    return {name: f"person-{number}" for number, name in enumerate(people, start=1)}


def _identities(project: Project, entries: Sequence[Entry], blobs: Blobs) -> Identities:
    known = Identities(people=set(_values(entries, {"authors"})), ids={project.id: PROJECT})
    for kind, key in (("earlier-study", "project"), ("host", "host")):
        ids = (id for id in dict.fromkeys(_values(entries, {key})) if id != project.id)
        known.ids |= {id: f"{kind}-{number}" for number, id in enumerate(ids, start=1)}
    for blob in {*(c.site for c in project.contracts), *(p.site for p in project.pilots)}:
        site = blobs.read_value(blob, Site)
        clusters = (there.cluster for there in (site.on_clusters or {}).values())
        known.accounts |= {cluster.user for cluster in clusters if cluster}
        if origin := site.origin:
            known.people.update(origin.people)
            known.accounts.update(origin.accounts)
            known.remotes.update(origin.remotes)
            known.commits.update(filter(None, [origin.commit]))
    return known


def _values(entries: Sequence[Entry], keys: Collection[str], start: str = "") -> Iterator[str]:
    """The texts that the events hold under some keys, at any depth."""

    def visit(node: Any, key: str) -> Iterator[str]:
        if isinstance(node, str) and key in keys and node.startswith(start):
            yield node
        elif isinstance(node, list):
            for item in node:
                yield from visit(item, key)
        elif isinstance(node, dict) and key not in ("env", "values"):  # Users name those keys.
            for name, item in node.items():
                yield from visit(item, name)

    return (text for entry in entries for text in visit(entry.payload, ""))


def _words_in_use(project: Project, blobs: Blobs) -> Iterator[str]:
    """The texts in which a word that is also somebody's name must stay, lest results change."""
    study = project.study
    yield from (study.name, *(label.text for label in study.labels or ()))
    for work in citable_works(project, blobs).references:
        # A cited "Anonymous et al." would give its authors away.
        yield from (work.key, *(f"{author.given} {author.family}" for author in work.authors))
    for plan in (contract.plan for contract in project.contracts):
        yield from (file.path for file in blobs.read_value(plan.code, Tree).files)
        for design in plan.experiments:
            yield from (design.name, design.environment.program, *(p.path for p in design.data))
            options = (word for word in design.command if word.startswith("-"))
            yield from (option.partition("=")[0] for option in options)
            yield from (condition.label for condition in design.conditions)
            yield from (str(to_json_data(metric)) for metric in design.metrics)
            for arm in design.arms:
                yield from (arm.name, *(word for word in arm.arguments if "/" not in word))
