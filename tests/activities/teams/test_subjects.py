import subprocess

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.teams import TeamSettings
from activities.settings.work import WorkSettings
from activities.teams.subjects import pin_subject
from activities.teams.texts import WITHHELD, without_secrets
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree
from tests.activities.teams.folders import pdf, write

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEplanted\n-----END RSA PRIVATE KEY-----"


@pytest.fixture
def pin(tmp_path):
    def pinned(path, **limits):
        settings = WorkSettings(teams=TeamSettings(**limits))
        installation = Installation(Home(tmp_path / "home"), settings)
        write(installation.home.root, {"owner-token": "planted"})
        subject, blobs = pin_subject(installation, path), installation.blobs
        files = blobs.read_value(subject.files, Tree).files
        return subject, {file.path: blobs.read(file.blob).decode() for file in files}

    return pinned


def test_a_folder_is_its_text_without_secrets_or_ignored_files(tmp_path, pin):
    outside = write(tmp_path / "elsewhere", {"private.txt": "planted"})
    folder = write(
        tmp_path / "app",
        {
            "README.md": b"\xef\xbb\xbf# App\r\n",
            ".gitignore": "build/\n*.log\n.env\n",
            "src/登录 页.py": f"key = '''{KEY}'''\nprint(key)\n",
            "docs/plan.pdf": pdf("First #pagebreak() Second"),
            "logo.png": b"\x89PNG\0",
            "data.csv": "1," * 50_000,
            **dict.fromkeys(["build/x.js", "a.log", ".env", "node_modules/a/b.js"], "planted"),
            **dict.fromkeys([".env.production", "tls/site.key", "secrets.yaml"], "planted"),
        },
    )
    (folder / "link.txt").symlink_to(outside / "private.txt")
    (folder / "linked").symlink_to(outside)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "add", ".env.production"], cwd=folder, check=True)

    subject, texts = pin(folder, max_file_size=50_000)
    assert texts == {
        ".gitignore": "build/\n*.log\n.env\n",
        "README.md": "# App\n",
        "docs/plan.pdf": "[page 1]\nFirst\n[page 2]\nSecond\n",
        "src/登录 页.py": f"key = '''{WITHHELD}\n\n'''\nprint(key)\n",
    }
    assert subject.opening == ("README.md",)
    assert {omission.path: omission.cause for omission in subject.omissions} == {
        ".env.production": "secret",
        "tls/site.key": "secret",
        "secrets.yaml": "secret",
        "data.csv": "too large",
        "logo.png": "not text",
        "link.txt": "link",
        "linked": "link",
    }


def test_pdfs_past_the_limit_are_named_the_deepest_first(tmp_path, pin):
    folder = write(tmp_path / "papers", dict.fromkeys(["cited/a.pdf", "ours.pdf"], pdf("Text")))
    subject, texts = pin(folder, max_pdfs=1)
    assert list(texts) == ["ours.pdf"]
    assert [(o.path, o.cause) for o in subject.omissions] == [("cited/a.pdf", "too many")]


def test_a_home_inside_the_folder_is_left_out(tmp_path, pin):
    assert pin(write(tmp_path, {"a.md": "Text."}))[1] == {"a.md": "Text."}


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("client(key='sk-" + "a1" * 12 + "')", "client(key='%s')"),
        ("id = AKIA" + "A1" * 8, "id = %s"),
        ("postgres://app:hunter2@db/app", "postgres://app:%s@db/app"),
        ('"password": "hunter2hunter2",', '"password": %s,'),
        ("API_KEY=0123456789abcdef0123", "API_KEY=%s"),
        ("password = request.form['password']", None),
        ("token = tokenizer.convert_tokens_to_ids(x1)", None),
        ('pad_token = "<|endoftext|>"', None),
        ("http://localhost:8000/users/@me", None),
        ("class='sk-estimator-doc-link-fitted-wide'", None),
    ],
)
def test_a_credential_in_a_line_is_withheld_and_code_is_not(line, shown):
    assert without_secrets(line) == (shown % WITHHELD if shown else line)


def test_latex_brings_what_it_includes_and_nothing_outside(tmp_path, pin):
    write(tmp_path, {"private.tex": "planted"})
    main = r"\bibliography{refs} \input{parts/b} \include{parts/a} \input{../private} % \input{old}"
    files = {"main.tex": main, "parts/a.tex": r"\input{main}", "parts/b.tex": "B", "refs.bib": "R"}
    folder = write(tmp_path / "paper", files | {"old.tex": "planted"})
    subject, texts = pin(folder / "main.tex")
    assert texts == files
    assert subject.opening == ("main.tex", "parts/b.tex", "parts/a.tex", "refs.bib")
    assert [omission.path for omission in subject.omissions] == ["../private.tex"]


@pytest.mark.parametrize(
    ("files", "named", "limits", "code", "said"),
    [
        ({}, "paper.md", {}, Code.FILE_MISSING, "no file or folder"),
        ({"paper.md": ""}, "paper.md", {}, Code.FILE_UNUSABLE, "no text"),
        ({"a/.env": "x"}, "a", {}, Code.FILE_UNUSABLE, "no text"),
        ({".env": "x"}, ".env", {}, Code.FILE_UNUSABLE, "secrets"),
        ({".ssh/config": "x"}, ".ssh", {}, Code.FILE_UNUSABLE, "keys"),
        ({".ssh/config": "x"}, ".ssh/config", {}, Code.FILE_UNUSABLE, "secrets"),
        ({}, "home/owner-token", {}, Code.FILE_UNUSABLE, "keys"),
        ({"a.docx": b"PK\3\4\0"}, "a.docx", {}, Code.FILE_UNUSABLE, "export it as a PDF"),
        ({"a.md": "论文".encode("gbk")}, "a.md", {}, Code.FILE_UNUSABLE, "UTF-8"),
        ({"a.pdf": "<html>Log in</html>"}, "a.pdf", {}, Code.FILE_UNUSABLE, "no text"),
        ({"a.md": "abc"}, "a.md", {"max_file_size": 2}, Code.LIMIT_EXCEEDED, "max_file_size"),
        ({"a/b/1": "x", "a/b/2": "x"}, "a", {"max_files": 1}, Code.LIMIT_EXCEEDED, "in b."),
        ({"a/1": "xx"}, "a", {"max_total_size": 1}, Code.LIMIT_EXCEEDED, "max_total_size"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(tmp_path, pin, files, named, limits, code, said):
    with pytest.raises(ScholarError) as caught:
        pin(write(tmp_path, files) / named, **limits)
    assert caught.value.code is code and said in caught.value.message
