"""One real bundle, and copies of it that are changed with more or less care."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from domain.core.log import GENESIS, Entry
from domain.core.signatures import Signed, fingerprint
from domain.core.values import canonical_json
from tests.lab import Study

SECRET = "hunter2-hunter2"
BODY = """
value += float(Path("data/née/offset.txt").read_text()) + float(Path("../weights.txt").read_text())
print("token", os.environ.get("TOKEN"), "in", os.getcwd())
hold("hold")
if (desk / "surprise").exists():
    exec((desk / "surprise").read_text())
print("loss:", round(1 - value, 6))
"""


@dataclass(frozen=True)
class Published:
    id: str
    study: Study
    path: Path
    key: Ed25519PrivateKey


def publish(lab):
    """An amended study with data, a secret, a mount, a link, a printed metric and reruns."""
    metrics = [
        {"name": "accuracy", "better": "higher"},
        {"name": "loss", "better": "lower", "pattern": r"loss: (\S+)"},
    ]
    design = {"seeds": [1, 2], "metrics": metrics, "data": ["data", "../weights.txt"]}
    study = lab.study(BODY, design | {"secrets": ["TOKEN"], "network": True}, name="Shifts & <co>")
    (study.folder / "data/née").mkdir(parents=True)
    (study.folder / "data/née/offset.txt").write_text("0.01")
    (study.folder / "data/.env").write_text(f"TOKEN={SECRET}")
    (study.folder / "../weights.txt").write_text("0.02")
    (study.folder / "latest.py").symlink_to("train.py")
    lab.scholar("run", study, "--approve", env={"TOKEN": SECRET})
    arms = {"baseline": ["0"], "shifted": ["1"], "wide": ["2"]}
    study.edit({"arms": arms}, release={"rerun": "one"})
    status = lab.json("run", study, "--amend", "--approve", env={"TOKEN": SECRET})
    path = lab.root / f"{status['id']}.zip"
    lab.scholar("bundle", status["id"], "--out", path)
    key = serialization.load_pem_private_key(lab.home.signing_key.read_bytes(), None)
    return Published(status["id"], study, path, key)


def blob_of(content):
    return {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}


def signed(subject, body, key):
    signature = key.sign(canonical_json({"subject": subject, "body": body})).hex()
    return canonical_json(
        Signed(subject=subject, body=body, key=fingerprint(key.public_key()), signature=signature)
    )


class Copy:
    """`files` and `events` can be edited. The forger may hold the authors' own key."""

    def __init__(self, published, path):
        self.path, self.key = path, published.key
        with zipfile.ZipFile(published.path) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.events = [json.loads(line) for line in self.files["events.jsonl"].splitlines()]

    def find(self, pattern):
        return next(name for name in sorted(self.files) if Path(name).match(pattern))

    def payloads(self, type):
        return [event["payload"] for event in self.events if event["type"] == type]

    def rewrite(self, name, content):
        """Changes a file, and its hash wherever the event log has it."""
        before, self.files[name] = blob_of(self.files[name]), content

        def updated(node):
            return node | blob_of(content) if node.get("sha256") == before["sha256"] else node

        self.events = json.loads(json.dumps(self.events), object_hook=updated)
        return self

    def rechain(self):
        previous = GENESIS
        for revision, event in enumerate(self.events, start=1):
            event |= {"revision": revision, "previous": previous}
            previous = event["hash"] = Entry.model_validate(event).computed_hash()
        return self.write_events()

    def write_events(self):
        self.files["events.jsonl"] = b"".join(
            canonical_json(event) + b"\n" for event in self.events
        )
        return self

    def relist(self, key=None, **changes):
        """Brings the listing up to date, and with a key signs it anew."""
        listing = json.loads(self.files.pop("listing.json"))
        if key:
            self.files["signing-key.pem"] = key.public_key().public_bytes(
                serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
            )
        files = {name: blob_of(content) for name, content in self.files.items()}
        listing["body"] |= {"files": files, "head": self.events[-1]["hash"], **changes}
        self.files["listing.json"] = (
            signed("bundle", listing["body"], key) if key else canonical_json(listing)
        )
        return self

    def resealed(self):
        return self.rechain().relist(self.key).saved()

    def saved(self, rename=str, extra=()):
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, content in [*((rename(n), c) for n, c in self.files.items()), *extra]:
                archive.writestr(name, content)
        return self.path
