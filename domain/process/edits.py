"""Holds the edits between two plans against what the earlier one's runs read."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache

from domain.core.values import Blob, Tree
from domain.process.project import Project
from domain.process.reuse import footings
from domain.snapshots.footprints import Footprint, noticed_edits
from domain.study.contracts import UnreadEdits
from domain.study.plans import DataPin, Design, Plan

_LARGEST_PROGRAM = 1 << 20


class EditJudge:
    """Says which edits a run could have noticed. `read` gives None for a blob that it lacks."""

    def __init__(self, read: Callable[[Blob], bytes | None]) -> None:
        self._read = read
        self._tree = cache(self._load_tree)
        self._quoted = cache(self._quoted_names)

    def footprint(self, blob: Blob | None) -> Footprint | None:
        content = blob and self._read(blob)
        return Footprint.model_validate_json(content) if content else None

    def unread(self, p: Project, plan: Plan) -> tuple[UnreadEdits, ...]:
        """The footprints of the project's runs that the plan's edits do not touch."""

        @cache
        def is_untouched(version: int, experiment: str, footprint: Blob | None) -> bool:
            then = p.contracts[version - 1].plan
            return not any(self.noticed(then, experiment, self.footprint(footprint), plan))

        @cache
        def is_cache_untouched(version: int, experiment: str) -> bool:
            """Whether no run could have passed an edited file on to another through a mount."""
            then = p.contracts[version - 1].plan
            return not then.design(experiment).mounts or all(
                is_untouched(version, experiment, job.result.footprint)
                for job in p.jobs.values()
                if job.result and job.values and p.origin(job.spec)[0].code == then.code
            )

        found: dict[tuple[int, str, str], None] = {}
        for footing in footings(p):
            version, experiment = footing.contract.version, footing.place[0]
            if not _has_edits(footing.contract.plan, plan):
                continue
            for blob in footing.footprints:
                where = version, experiment
                if blob and is_untouched(*where, blob) and is_cache_untouched(*where):
                    found[version, experiment, blob.sha256] = None
        return tuple(UnreadEdits(contract=v, experiment=x, footprint=f) for v, x, f in found)

    def noticed(
        self, then: Plan, experiment: str, footprint: Footprint | None, now: Plan
    ) -> Iterator[str]:
        """What changed between the plans that a run of the first could have noticed."""
        design = then.design(experiment)
        if footprint is None:
            yield "what it read was not observed"
            return
        if then.code != now.code:
            before, after = self._tree(then.code), self._tree(now.code)
            if before is None or after is None or before.older != after.older:
                yield "the files' order in time"
            else:
                yield from self.noticed_in_code(then.code, design, footprint, after)
        for pin in design.data:
            for new in (n for d in now.experiments for n in d.data if n.path == pin.path):
                yield from self.noticed_in_data(then.code, design, footprint, pin, new)

    def noticed_in_code(
        self, code: Blob, design: Design, footprint: Footprint, after: Tree
    ) -> Iterator[str]:
        before, is_named = self._tree(code), self._namer(code, design, footprint)
        assert before is not None, "the caller has read it"
        return noticed_edits(before, after, footprint.code, footprint.modules, is_named)

    def noticed_in_data(
        self, code: Blob, design: Design, footprint: Footprint, old: DataPin, new: DataPin
    ) -> Iterator[str]:
        if old.sha256 == new.sha256:
            return
        used = footprint.data.get(old.path)
        before, after = (self._tree(p.listing) if used and p.listing else None for p in (old, new))
        if used is None or before is None or after is None:
            yield old.path
            return
        is_named = self._namer(code, design, footprint)
        edits = noticed_edits(before, after, used, footprint.modules, is_named)
        yield from (f"{old.path}/{path}" for path in edits)

    def _namer(self, code: Blob, design: Design, footprint: Footprint) -> Callable[[str], bool]:
        """Tests whether a file's name is in the command, or in quotes in a file that was read."""
        tree, read = self._tree(code), set(footprint.code.read)
        files = [f for f in (tree.files if tree else ()) if f.path in read]
        words = [*design.command, *design.env.values()]
        names = {re.split("[/=]", word)[-1] for word in words}.union(
            *(self._quoted(file.blob) for file in files if file.size <= _LARGEST_PROGRAM)
        )
        return lambda path: posixpath.basename(path) in names

    def _quoted_names(self, blob: Blob) -> set[str]:
        text = (self._read(blob) or b"").decode(errors="replace")
        return set(re.findall(r"""["'/]([^"'/\n]{1,255})(?=["'])""", text))

    def _load_tree(self, blob: Blob) -> Tree | None:
        content = self._read(blob)
        return None if content is None else Tree.model_validate_json(content)


def _has_edits(then: Plan, now: Plan) -> bool:
    old, new = ({pin for d in plan.experiments for pin in d.data} for plan in (then, now))
    return then.code != now.code or old != new
