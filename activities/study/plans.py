"""Turns a study folder into a plan that can be published, and the site that says where it is."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from activities.execution.slurm.pinning import ClusterPinner
from activities.files.blob_store import HomeBlobStore
from activities.files.credentials.files import CredentialScreen
from activities.files.credentials.snapshots import SnapshotScreen
from activities.files.environments import EnvironmentDescription
from activities.files.facts import with_folder_facts
from activities.files.git import Git
from activities.files.naming import PathNames
from activities.files.snapshots import CodeSnapshot
from activities.portable.home import Home
from activities.portable.inspection.experiments import (
    InputPinner,
    PinnedInputs,
    PinRequest,
    check_places,
    real_path,
)
from activities.portable.inspection.json_types import PinJson
from activities.portable.inspection.paths import normal_path
from activities.settings.jobs import JobSettings
from activities.settings.slurm import LOCAL_RUNNERS, Runners, no_such_runner, slurm_runner
from activities.settings.snapshots import SnapshotSettings
from activities.study.managers import without_manager
from activities.study.origins import origin_of
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Tree
from domain.study.experiments import Experiment
from domain.study.plans import SLURM, DataPin, Design, Environment, Plan, design_of, plan_of
from domain.study.sites import Site, Toolchain
from domain.study.study_file import STUDY_FILE, Study
from outbox.blobs import Blobs

_UNPINNED = Environment(program="", summary="", description=Blob(sha256="0" * 64, size=0))


def capture_plan(
    folder: Path,
    study: Study,
    *,
    search_path: str,
    pinned_apart: Collection[Path],
    home: Home,
    blobs: Blobs,
    settings: SnapshotSettings,
    jobs: JobSettings | None = None,
    runners: Runners | None = None,
    git_variables: Mapping[str, str] | None = None,
    recorded: Tree | None = None,
) -> tuple[Plan, Site]:
    """Pins code, data and environments. The same folder gives the same plan, byte for byte.

    `recorded` is the project's last snapshot.
    """
    folder = folder.resolve()
    naming = PathNames(folder, Path.home())
    entries = (normal_path(folder / entry) for entry in search_path.split(os.pathsep) if entry)
    search_path = os.pathsep.join(map(str, entries))
    experiments = study.all_experiments
    in_place = [naming.locate(p) for e in experiments.values() for p in (*e.data, *e.mounts)]
    check_places(in_place, folder, home)
    apart = {folder / STUDY_FILE, home.root, *(naming.locate(str(p)) for p in pinned_apart)}
    apart |= {*in_place, *map(real_path, in_place), real_path(home.root)}
    git = Git(search_path, settings.program_timeout, git_variables)
    words = [word for experiment in experiments.values() for word in _strings(experiment)]
    screen = SnapshotScreen(CredentialScreen(study.not_secret), words, recorded)
    snapshot = CodeSnapshot(folder, apart, study.exclude, git, settings)
    commands = [[w.replace(f"{folder}/", "") for w in _strings(x)] for x in experiments.values()]
    tree, facts = with_folder_facts(snapshot, snapshot.take(blobs, screen), commands, blobs)
    code, container = blobs.put_value(tree), (jobs or JobSettings()).container()

    def survey(request: PinRequest) -> PinnedInputs:
        return InputPinner(request, home, HomeBlobStore(blobs), container).take()

    capture = partial(_MachinePinner, tree, blobs, settings)
    here, designs, on_clusters = capture(naming, search_path, survey), [], {}
    for name, experiment in experiments.items():
        if (runner := slurm_runner(runners or {}, experiment.runner)) is None:
            try:
                if not experiment.image:
                    command = without_manager(experiment.command, folder, search_path)
                    experiment = experiment.but(command=command)
                designs.append(here.design(name, experiment))
            except ScholarError:
                if experiment.runner in LOCAL_RUNNERS:
                    raise
                raise no_such_runner(experiment.runner) from None  # What it lacks may be there.
            continue
        with closing(
            ClusterPinner(experiment.runner, runner, blobs, code, folder, search_path)
        ) as visit:
            there = capture(visit.naming, visit.search_path, visit.survey)
            within = "container" if experiment.image else runner.isolation
            designs.append(there.design(name, experiment).but(runner=SLURM, within=within))
            on_clusters[name] = there.site.but(cluster=visit.cluster)
    site = here.site.but(
        on_clusters=on_clusters or None, credentials=screen.left_out or None, facts=facts
    )
    site = site.but(origin=origin_of(folder, study, site, git))
    return plan_of(study, code, tuple(designs)), site


@dataclass
class _MachinePinner:
    """Pins the experiments that run on one machine, and gathers their `Site`."""

    code: Tree
    blobs: Blobs
    settings: SnapshotSettings
    naming: PathNames
    search_path: str
    survey: Callable[[PinRequest], PinnedInputs]
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)
    toolchains: dict[str, Toolchain] = field(default_factory=dict)

    @property
    def site(self) -> Site:
        return Site(
            folder=str(self.naming.folder),
            search_path=self.search_path,
            places=self.naming.places,
            sources=self.naming.sources,
            links=self.links,
            toolchains=self.toolchains,
        )

    def design(self, name: str, experiment: Experiment) -> Design:
        data = {self.naming.pinned(typed, "data"): typed for typed in experiment.data}
        mounts = tuple(dict.fromkeys(map(self.naming.mounted, experiment.mounts)))
        if both := set(map(self.naming.locate, experiment.data)) & set(
            map(self.naming.locate, experiment.mounts)
        ):
            raise ScholarError(
                Code.INVALID_STUDY,
                f"{min(both).name} is under `data`, which must not change, and under `mounts`, "
                "which may. Choose one.",
            )
        conceal = self.naming.concealer(data, mounts, _strings(experiment), bool(experiment.image))
        draft = design_of(name, experiment, (), _UNPINNED, conceal).but(mounts=mounts)
        found = self.survey(self._pin_request(draft, data, experiment.image))
        description = EnvironmentDescription.model_validate(found["description"])
        toolchain = self.toolchains[name] = Toolchain.model_validate(found["toolchain"])
        editable = {self.naming.pinned(p, "editable"): pin for p, pin in found["editable"].items()}
        for path in (*data, *editable):
            if links := found["links"].get(self.naming.sources[path]):
                self.links[path] = tuple(links)
        return draft.but(
            data=_pins(found["data"]),
            image=toolchain.images[-1] if toolchain.images else None,
            environment=Environment(
                program=description.program,
                summary=found["summary"],
                description=self.blobs.put_value(description),
                editable=_pins(editable),
            ),
        )

    def _pin_request(self, design: Design, data: dict[str, str], image: str | None) -> PinRequest:
        site = self.site
        jobs = ((c.label, a.name, design.seeds[0]) for c in design.conditions for a in design.arms)
        return PinRequest(
            folder=site.folder,
            search_path=self.search_path,
            code=[file.path for file in self.code.files],
            commands=[list(map(site.reveal, design.invocation(*job).argv)) for job in jobs],
            image=image,
            data=data,
            mounts=list(design.mounts),
            sources=site.sources,
            max_files=self.settings.max_data_files,
            max_links=self.settings.max_data_links,
            timeout=self.settings.program_timeout,
        )


def _pins(found: dict[str, PinJson]) -> tuple[DataPin, ...]:
    return tuple(DataPin.model_validate({**pin, "path": path}) for path, pin in found.items())


def _strings(experiment: Experiment) -> Iterator[str]:
    yield from (*experiment.command, *experiment.env.values())
    yield from (word for arm in experiment.arms.values() for word in arm.args)
    yield from (level.value for levels in experiment.matrix.values() for level in levels)
