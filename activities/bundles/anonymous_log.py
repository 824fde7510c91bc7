"""Rewrites a project's events without names, and every hash that follows from them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from activities.bundles.identities import Scrubber
from activities.manuscript.bylines import without_byline
from domain.core.log import GENESIS, Entry
from domain.core.signatures import sign
from domain.core.values import Blob, canonical_json, digest, to_json_data
from domain.credentials.files import is_binary
from domain.study.plans import Plan
from domain.study.runs import Manifest
from domain.study.submissions import Submission, draft_of
from outbox.blobs import Blobs

PERSON_KEYS = frozenset({"by", "pi", "person", "approved_by", "decided_by", "adopted_by"})
"""The fields of events that name a member."""
_UNCHANGED = frozenset(
    {"code", "description", "listing", "corpus", "site", "team", "patch"} | {"manuscript", "bundle"}
)
"""The fields whose blobs are published as they are, are not published, or are made anew."""
_PROSE = (".md", ".markdown", ".bib", ".bbl", ".cls", ".sty")
_FIELD = re.compile(r"[a-z0-9_]+")


class LogRewriter:
    """Gives each event, in order, without names. A hash that changes is changed from there on."""

    def __init__(
        self,
        scrubber: Scrubber,
        prose: Scrubber,
        members: Mapping[str, str],
        blobs: Blobs,
        key: Ed25519PrivateKey,
    ) -> None:
        self._scrubber, self._members, self._blobs, self._key = scrubber, members, blobs, key
        self._prose = prose
        self._hashes: dict[str, str] = {}
        self._rewritten: dict[Blob, Blob] = {}

    def entry(self, entry: Entry) -> Entry:
        """The event without names, and without the ids that tie it to its installation."""
        return entry.but(
            id=f"event-{entry.revision}",
            stream=self._scrubber.text(entry.stream),
            position=entry.revision,
            actor=entry.actor.but(name=self._members.get(entry.actor.name, entry.actor.name)),
            command_id="anonymous",
            command_hash=GENESIS,
            trace_id=None,
            payload=self._node(entry.payload),
        )

    def _node(self, node: Any, key: str = "", follows_blobs: bool = True) -> Any:
        follows_blobs = follows_blobs and key not in _UNCHANGED
        if isinstance(node, str):
            if key in PERSON_KEYS and node in self._members:
                return self._members[node]
            return self._hashes.get(node) or self._scrubber.text(node)
        if isinstance(node, list):
            return [] if key == "authors" else [self._node(x, key, follows_blobs) for x in node]
        if not isinstance(node, dict):
            return node
        new = {
            name if _FIELD.fullmatch(name) else self._scrubber.text(name): self._node(
                value, name, follows_blobs
            )
            for name, value in node.items()
        }
        if {"sha256", "size"} <= node.keys() and isinstance(node["sha256"], str):
            blob = Blob(sha256=node["sha256"], size=node["size"])
            is_followed = follows_blobs and "kind" not in node  # Pinned data has a `kind`.
            new |= dict(self._blob(blob, key, node.get("path", "")) if is_followed else blob)
        if key == "plan" and "experiments" in node and new != node:
            self._note_plan(node, new)
        if key == "draft" and "targets" in node:
            targets = to_json_data(draft_of(Submission.model_validate(new["study"])).targets)
            self._hashes |= {old: targets[name] for name, old in node["targets"].items() if old}
            new["targets"] = targets
        return new

    def _blob(self, blob: Blob, key: str, path: str) -> Blob:
        if blob not in self._rewritten:
            is_stored = self._blobs.has(blob)
            new = self._blobs.put(self._content(blob, key, path)) if is_stored else blob
            self._rewritten[blob] = new
            if key in ("manifest", "footprint"):  # Other events name these by hash alone.
                self._hashes[blob.sha256] = new.sha256
        return self._rewritten[blob]

    def _content(self, blob: Blob, key: str, path: str) -> bytes:
        content = self._blobs.read(blob)
        if key == "manifest":
            manifest = Manifest.model_validate(self._node(json.loads(content)["body"]))
            return canonical_json(sign("manifest", manifest, self._key))
        if key not in ("log", "metrics") and not path and _is_a_value(content):
            # One of our own values, such as a tree, which may lead to more blobs.
            return canonical_json(self._node(json.loads(content)))
        if is_binary(content) and key != "log":
            return content
        if path.endswith(".tex"):
            return self._prose.content(without_byline(content))
        return (self._prose if path.endswith(_PROSE) else self._scrubber).content(content)

    def _note_plan(self, stored: dict[str, Any], rewritten: dict[str, Any]) -> None:
        self._hashes[digest(stored)] = digest(rewritten)
        old, new = (Plan.model_validate(plan) for plan in (stored, rewritten))
        self._hashes.update(zip(_inputs(old), _inputs(new), strict=True))


def chained(entries: Iterable[Entry]) -> list[Entry]:
    """The events with a new hash chain."""
    chain: list[Entry] = []
    for entry in entries:
        linked = entry.but(previous=chain[-1].hash if chain else GENESIS)
        chain.append(linked.but(hash=linked.computed_hash()))
    return chain


def _is_a_value(content: bytes) -> bool:
    try:
        return content.startswith(b'{"') and canonical_json(json.loads(content)) == content
    except ValueError:
        return False


def _inputs(plan: Plan) -> Iterator[str]:
    for design in plan.experiments:
        for condition in design.conditions:
            for arm in design.arms:
                for seed in design.seeds:
                    yield plan.inputs(design.name, condition.label, arm.name, seed)
