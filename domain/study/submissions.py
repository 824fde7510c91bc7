"""One version of a study as it enters the record, with its files pinned."""

from domain.core.fields import Name, Prose
from domain.core.spending import Limits
from domain.core.values import Blob, Sha256, Value, digest
from domain.literature.works import SourceName
from domain.study.contracts import UnreadEdits
from domain.study.labels import Label, relabelled
from domain.study.measures import Rereading
from domain.study.plans import Plan
from domain.study.repositories import Repository
from domain.study.study_file import Brief, Idea, Mode


class SectionFile(Value):
    name: str
    path: str
    """The path of the section's Markdown file, within `Writing.files`."""


class AuthorProse(Value):
    """The PI's own prose: Markdown sections or a LaTeX paper, with the files that they use."""

    sections: tuple[SectionFile, ...] = ()
    latex: str | None = None
    """The main file's path within `files`."""
    files: Blob | None = None
    """The `Tree` of the prose's files, by path relative to the study folder."""
    deviations_in_appendix: bool | None = None


class Staffing(Value):
    """What agents do for a study, with which models, and what they may spend."""

    limits: Limits = Limits()
    models: dict[str, str] = {}
    """Ids of the profile's models, by role."""
    sections: tuple[str, ...] = ()
    """The sections that the writer agent writes."""
    team: Blob | None = None
    """The `Team` that reviews the manuscript."""
    revisions: int = 0
    """How often the writer may revise on that review."""
    engineer: bool | None = None
    """Whether our own engineer works on the repository, or it waits for an MCP host's agent."""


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
    writing: AuthorProse = AuthorProse()
    sources: tuple[SourceName, ...] | None = None
    """The literature services that searches are sent to."""
    staffing: Staffing | None = None
    repository: Repository | None = None
    """The code for agents to build on, if study.toml has no experiment. Any plan is theirs."""
    not_secret: tuple[str, ...] | None = None
    """What looks like a credential and is none: patterns of paths, and fingerprints of values."""
    unread: tuple[UnreadEdits, ...] | None = None
    """The finished runs that read nothing which the plan changes."""
    keep_runs: str | None = None
    """The reason given with `--keep-runs`."""
    labels: tuple[Label, ...] | None = None
    rereadings: tuple[Rereading, ...] | None = None
    """What the jobs that have run give by the plan's rules, where they ran under other ones."""

    @property
    def staff(self) -> Staffing:
        return self.staffing or Staffing()

    def with_prose_of(self, other: "Submission") -> "Submission":
        """Takes what no early gate covers: title, byline, bibliography, prose, labels, staffing."""
        brief = self.brief.but(authors=other.brief.authors, venue=other.brief.venue)
        keys = ("name", "corpus", "writing", "staffing", "not_secret")
        taken = {key: getattr(other, key) for key in keys}
        if self.plan and other.plan:
            old, new = self.labels or (), other.labels or ()
            taken["labels"] = relabelled(self.plan, old, other.plan, new)
        return self.but(brief=brief, **taken)


class ProjectOpening(Value):
    """The parts of a study that are set when a project begins as a name, before its interview."""

    name: Name
    domain: Prose = ""
    venue: Prose = ""
    sources: tuple[SourceName, ...] = ()
    corpus: Blob
    """An empty bibliography."""
    staffing: Staffing = Staffing()


class GateTargets(Value):
    """The hashes by which gates and the manuscript name the parts of a submission."""

    scope: Sha256
    idea: Sha256 | None = None
    contract: Sha256 | None = None
    prose: Sha256


class StudyDraft(Value):
    study: Submission
    targets: GateTargets


def draft_of(study: Submission) -> StudyDraft:
    scope = study.brief.but(authors=(), venue="")
    labels = study.labels or ()
    return StudyDraft(
        study=study,
        targets=GateTargets(
            # A search sends the brief's words elsewhere, so the PI approves where.
            scope=digest([scope, study.sources] if study.sources else scope),
            idea=study.idea and digest(study.idea),
            contract=study.plan and digest(study.plan),
            prose=digest([study.name, study.brief, study.corpus, study.writing, *labels]),
        ),
    )


def fixture_hash(study: Submission) -> str | None:
    """What a registered fixture pins: the starting code, the data, the commands and the limits."""
    pinned = {"command", "data", "mounts", "secrets", "runner", "network", "timeout"}
    pinned |= {"parallel", "gpus", "memory"}
    if own := study.repository:
        limits = [own.protected, own.rounds, own.pilot_seeds, own.max_seeds, own.reproduction]
        frame = own.frame.model_dump(mode="json", include=pinned)
        return digest([own.code, own.budget, frame, limits])
    if plan := study.plan:
        designs = [d.model_dump(mode="json", include=pinned) for d in plan.experiments]
        return digest([plan.code, plan.budget, designs])
    return None
