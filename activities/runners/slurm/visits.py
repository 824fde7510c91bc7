"""Pins an experiment's environment and data on the cluster that will run it."""

import base64
from pathlib import Path

from activities.capture.naming import Naming
from activities.capture.shelves import OurShelf, stored
from activities.capture.survey import Enquiry, Findings
from activities.runners.slurm.link import Link
from activities.runners.slurm.settings import SlurmSettings
from domain.errors import Code, ScholarError
from domain.places import Cluster
from domain.values import Blob
from outbox.blobs import Blobs

_ADVICE = {
    Code.DATA_MISSING: "Data is read on the cluster, where a relative path starts from {folder}.",
    Code.PROGRAM_MISSING: "The runner's `python` and `setup` choose the environment there.",
}


class Visit:
    def __init__(
        self,
        id: str,
        settings: SlurmSettings,
        blobs: Blobs,
        code: Blob,
        folder: Path,
        search_path: str,
    ) -> None:
        self._link, self._blobs, self._code = (
            Link(settings, blobs, search_path),
            OurShelf(blobs),
            code,
        )
        there = self._link.greeting
        self.cluster = Cluster(runner=id, root=there["root"], user=there["user"])
        self.search_path = there["search_path"]
        if settings.ssh:
            folder = Path(there["root"]).parent / folder.name
        private = (there["user"], there["host"], there["host"].partition(".")[0])
        self.naming = Naming(folder, Path(there["home"]), private)

    def survey(self, enquiry: Enquiry) -> Findings:
        link, root = self._link, self.cluster.root
        means = link.means("container", enquiry["timeout"])
        try:
            found: Findings = link.ask(
                "survey", root, root=root, enquiry=enquiry, code=stored(self._code), means=means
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
