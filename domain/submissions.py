"""One version of a study as it enters the record, with its files pinned."""

from domain.plans import Plan
from domain.study import Brief, Idea, Mode
from domain.values import Blob, Sha256, Value, digest


class Section(Value):
    name: str
    path: str
    """Of its Markdown file, within `Writing.files`."""


class Writing(Value):
    """The PI's own prose: Markdown sections or a LaTeX paper, with the files that they use."""

    sections: tuple[Section, ...] = ()
    latex: str | None = None
    """The main file's path within `files`."""
    files: Blob | None = None
    """A `Tree`, by path relative to the study folder."""


class Submission(Value):
    name: str
    mode: Mode
    brief: Brief
    idea: Idea | None = None
    plan: Plan | None = None
    site: Blob | None = None
    """The plan's `Site`. It is private: no bundle holds it."""
    corpus: Blob
    """The bibliography, read into a `Corpus`."""
    writing: Writing = Writing()

    def with_prose_of(self, other: "Submission") -> "Submission":
        """Takes the other's title, byline, bibliography and prose, which no early gate covers."""
        brief = self.brief.but(authors=other.brief.authors, venue=other.brief.venue)
        return self.but(name=other.name, brief=brief, corpus=other.corpus, writing=other.writing)


class Targets(Value):
    """The hashes by which gates and the manuscript name the parts of a submission."""

    scope: Sha256
    idea: Sha256 | None = None
    contract: Sha256 | None = None
    prose: Sha256


class Draft(Value):
    study: Submission
    targets: Targets


def draft_of(study: Submission) -> Draft:
    return Draft(
        study=study,
        targets=Targets(
            scope=digest(study.brief.but(authors=(), venue="")),
            idea=study.idea and digest(study.idea),
            contract=study.plan and digest(study.plan),
            prose=digest([study.name, study.brief, study.corpus, study.writing]),
        ),
    )


def fixture_hash(plan: Plan) -> str:
    """What a registered fixture pins: the starting code, the data, the commands and the limits."""
    pinned = {"command", "data", "mounts", "secrets", "runner", "network", "timeout"}
    pinned |= {"parallel", "gpus", "memory"}
    designs = [d.model_dump(mode="json", include=pinned) for d in plan.experiments]
    return digest([plan.code, plan.budget, designs])
