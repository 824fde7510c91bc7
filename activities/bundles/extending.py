"""What lets a colleague extend a bundle's study: its study.toml, its packages and its commit."""

import re
from collections.abc import Iterator

from activities.files.environments import EnvironmentDescription
from domain.bundles import layout
from domain.process.project import Project
from domain.study.sites import Origin
from outbox.blobs import Blobs

_STEPS = """
## Extend it

    cp -r {code} my-study{copy}
    cd my-study
    python -m venv .venv && . .venv/bin/activate{install}
"""
_WITH_STUDY = """\
    scholar run

`study.toml` is as it was approved, without its comments. Before you run it, point `data`, `mounts`,
`bibliography` and `[manuscript]` at your copies, or take them out. Read the list of packages before
you install it.
"""
_COMMIT = """
The study's folder was at the git commit `{commit}`. `{code}/` is what ran, with any edits that
were not committed.
"""


def files_to_extend(project: Project, origin: Origin | None, blobs: Blobs) -> dict[str, bytes]:
    files = {}
    if origin and origin.study_file:
        files[layout.STUDY] = origin.study_file.encode()
    for path, blob in layout.requirements_paths(project).items():
        described = blobs.read_value(blob, EnvironmentDescription)
        if described.installed.python:
            designs = project.contracts[-1].plan.experiments
            lines = _requirements(described, any(d.environment.editable for d in designs))
            files[path] = "".join(f"{line}\n" for line in lines).encode()
    return files


def how_to_extend(project: Project, origin: Origin | None, files: dict[str, bytes]) -> str:
    """The README's section on it."""
    code = layout.code_folder(project, project.contracts[-1].plan.code)
    has_study, has_packages = layout.STUDY in files, layout.REQUIREMENTS in files
    text = _STEPS.format(
        code=code,
        copy=f" && cp {layout.STUDY} my-study" * has_study,
        install=f" && pip install -r ../{layout.REQUIREMENTS}" * has_packages,
    )
    text += _WITH_STUDY * has_study
    return text + (
        _COMMIT.format(commit=origin.commit, code=code) if origin and origin.commit else ""
    )


def _requirements(described: EnvironmentDescription, is_linked_out: bool) -> Iterator[str]:
    """Pins each package. `is_linked_out` says that an editable install leads out of the study."""
    installed = described.installed
    has_editable = is_linked_out or described.own.folders or described.own.modules
    yield f"# The packages of the {installed.implementation} {installed.python} that ran the jobs."
    for name, package in sorted(installed.packages.items()):
        line = re.sub(r"[^\w.+!=-]", "_", f"{name}=={package.version}")
        # An index may hold a stranger's package under the name of one that was never published.
        is_local = has_editable and package.files is None and name not in installed.conda
        yield f"# {line} seems to have been installed from a folder." if is_local else line
    for name in sorted(installed.conda.keys() - installed.packages.keys()):
        yield f"# From conda: {name}={installed.conda[name].version}"
