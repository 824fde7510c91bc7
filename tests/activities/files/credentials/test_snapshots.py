import hashlib

import pytest

from activities.files.credentials.files import CredentialScreen
from activities.files.credentials.snapshots import SnapshotScreen
from activities.files.git import Git
from activities.files.snapshots import CodeSnapshot
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code
from domain.core.values import Blob
from tests.activities.files.bench import refused
from tests.activities.files.credentials import keys as k


@pytest.fixture
def take(bench):
    def taken(*not_secret, **options):
        screen = SnapshotScreen(CredentialScreen(not_secret), **options)
        snapshot = CodeSnapshot(
            bench.folder, (), (), Git(bench.search_path, 60), SnapshotSettings()
        )
        return snapshot.take(bench.blobs, screen), screen.left_out

    return taken


def test_credentials_and_links_to_them_are_left_out_and_never_stored(bench, take):
    before, _ = take()
    bench.write({"notes": k.PRIVATE, ".aws/credentials": "a", ".env": "A=1"})
    bench.write({"old.yaml": f"lr: 1\ntoken: {k.HUB}\n"})
    (bench.folder / "latest").symlink_to("notes")
    (bench.folder / "deploy").symlink_to(bench.user / ".ssh/id_rsa")
    (bench.folder / ".kube").symlink_to(bench.user)

    tree, left_out = take()
    assert tree == before
    assert left_out == {
        **dict.fromkeys(["notes", ".aws/credentials", ".env"], "a file of credentials"),
        **dict.fromkeys(["latest", "deploy", ".kube"], "a link to credentials"),
        "old.yaml": "line 2 (huggingface-access-token)",
    }
    key = Blob(sha256=hashlib.sha256(k.PRIVATE.encode()).hexdigest(), size=len(k.PRIVATE))
    assert not bench.blobs.has(key)


def test_settings_that_a_job_would_miss_are_refused_by_their_line(bench, take):
    bench.write({"conf/run.json": f'{{"lr": 1,\n"api_key": "{k.PLAIN}"}}'})
    with refused(Code.CREDENTIAL_FOUND, "conf/run.json, line 2", "not_secret"):
        take(words=["--config=conf/run.json"])
    bench.write({"train.py": "if exists(path := 'conf/run.json'): load(path)"})
    with refused(Code.CREDENTIAL_FOUND, "conf/run.json, line 2"):
        take()
    assert [file.path for file in take("conf/*.json")[0].files] == ["conf/run.json", "train.py"]


def test_a_readme_with_a_key_is_left_out_though_the_code_names_it(bench, take):
    bench.write({"README.md": f"export HF_TOKEN={k.HUB}", "setup.py": "open('README.md')"})
    assert list(take()[1]) == ["README.md"]


def test_a_snapshot_of_an_earlier_release_stands_until_the_code_is_edited(bench, take):
    bench.write({"id_rsa": k.PRIVATE, "hub.py": f"TOKEN = '{k.HUB}'"})
    recorded, _ = take("*")
    tree, left_out = take(recorded=recorded)
    assert tree == recorded and left_out.keys() == {"id_rsa", "hub.py"}

    bench.write({"train.py": "print(2)"})
    with refused(Code.CREDENTIAL_FOUND, "hub.py, line 1"):
        take(recorded=recorded)
    bench.write({"hub.py": ""})
    assert [file.path for file in take(recorded=recorded)[0].files] == ["hub.py", "train.py"]
