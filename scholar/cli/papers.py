"""Saves a project's PDF and bundle where a person can open them."""

import base64
import hashlib
import os
import shutil
from pathlib import Path

from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api, Document

_NAMES = {"pdf": "manuscript.pdf", "bundle": "bundle.zip"}


def with_papers(api: Api, status: Document) -> Document:
    """The status, with the paths of current copies under `pdf` and `bundle`."""
    folder = api.home.papers / status["id"]
    paths = {}
    for artifact, blob in status["artifacts"].items():
        path = folder / _NAMES[artifact]
        try:
            if not _holds(path, blob):
                save(api, status["id"], artifact, path)
            paths[artifact] = str(path)
        except ScholarError as error:
            # A viewer may not read the bundle, and an amendment may have just replaced it.
            if error.code not in (Code.FORBIDDEN, Code.WRONG_STATE):
                raise
    return status | paths


def save(api: Api, project: str, artifact: str, path: Path, *below: str) -> None:
    """Downloads a project's PDF or bundle. The file appears whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with api.open("GET", ("projects", project, artifact, *below), {}) as response:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                shutil.copyfileobj(response, file)
            if not _is_as_sent(draft, response.headers["Repr-Digest"]):
                raise ScholarError(
                    Code.DOWNLOAD_FAILED,
                    f"the {artifact} was cut short or changed on its way here, so {path} was not "
                    "written. Run the command again.",
                )
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _is_as_sent(path: Path, digest: str | None) -> bool:
    """Whether a download has its hash. `http.client` takes a truncated one for whole."""
    if digest is None:  # The API is of an earlier release.
        return True
    return _holds(path, {"sha256": base64.b64decode(digest.split(":")[1]).hex()})


def _holds(path: Path, blob: Document) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(hashlib.file_digest(file, "sha256").hexdigest() == blob["sha256"])
