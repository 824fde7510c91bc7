"""Pins an experiment's environment and data on the cluster that will run it."""

import base64
from pathlib import Path

from activities.execution.slurm.connection import ClusterConnection
from activities.files.blob_store import HomeBlobStore, blob_json
from activities.files.naming import PathNames
from activities.portable.inspection.experiments import PinnedInputs, PinRequest
from activities.settings.slurm import SlurmSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.study.sites import Cluster
from outbox.blobs import Blobs

_ADVICE = {
    Code.DATA_MISSING: "Data is read on the cluster, where a relative path starts from {folder}.",
    Code.PROGRAM_MISSING: "The runner's `python` and `setup` choose the environment there.",
}


class ClusterPinner:
    def __init__(
        self,
        id: str,
        settings: SlurmSettings,
        blobs: Blobs,
        code: Blob,
        folder: Path,
        search_path: str,
    ) -> None:
        self._link = ClusterConnection(settings, blobs, search_path)
        self._blobs, self._code = HomeBlobStore(blobs), code
        there = self._link.greeting
        self.cluster = Cluster(runner=id, root=there["root"], user=there["user"])
        self.search_path = there["search_path"]
        if settings.ssh:
            folder = Path(there["root"]).parent / folder.name
        private = (there["user"], there["host"], there["host"].partition(".")[0])
        self.naming = PathNames(folder, Path(there["home"]), private)

    def survey(self, request: PinRequest) -> PinnedInputs:
        link, root = self._link, self.cluster.root
        means = link.means("container", request["timeout"])
        try:
            found: PinnedInputs = link.ask(
                "survey", root, root=root, request=request, code=blob_json(self._code), means=means
            )
        except ScholarError as error:
            if not link.settings.ssh:
                raise
            advice = _ADVICE.get(error.code, "").format(folder=self.naming.folder)
            message = f"on the cluster, {error.message} {advice}"
            raise ScholarError(error.code, message.strip()) from None
        for pin in (*found["data"].values(), *found["editable"].values()):
            if pin["listing"] and not self._blobs.has(pin["listing"]):
                self._blobs.put(base64.b64decode(link.ask("fetch", root=root, blob=pin["listing"])))
        return found

    def close(self) -> None:
        self._link.close()
