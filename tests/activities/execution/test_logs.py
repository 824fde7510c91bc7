import json

from hypothesis import given, settings
from hypothesis import strategies as st

from activities.portable.supervisor.log import CUT, Mask
from domain.core.errors import Code
from domain.core.values import Tree, canonical_json
from tests.activities.files.bench import RUNNERS, refused, until

LETTERS = st.text("ab\n", max_size=6).map(str.encode)
SECRET = 'sk-"Zq81"\\x'


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(text=LETTERS.filter(bool), chunks=st.lists(LETTERS))
def test_masking_does_not_depend_on_where_chunks_end(text, chunks):
    mask = Mask(text, b"#")
    streamed = b"".join(mask.feed(chunk, False) for chunk in chunks) + mask.feed(b"", True)
    assert streamed == b"".join(chunks).replace(text, b"#")


@RUNNERS
def test_any_bytes_and_chinese_under_the_c_locale_are_logged_whole(bench, runner):
    script = r"""
        import os, sys
        print("准确率")
        os.write(2, b"\xff\xfe\x00 raw\n")
        print("score: 1", end="")
    """
    run = bench.run(script, runner=runner, env={"LC_ALL": "C"})
    assert run.outcome == "succeeded"
    assert bench.blobs.read(run.log) == "准确率\n".encode() + b"\xff\xfe\x00 raw\nscore: 1"


def test_the_log_can_be_followed_while_the_job_runs(bench):
    attempt = bench.start(bench.attempt("import time; print('epoch 1'); time.sleep(600)"))
    until(lambda: (attempt.folder / "log").read_bytes() == b"epoch 1\n")


def test_a_long_log_keeps_its_start_and_its_end(bench):
    bench.settings = bench.settings.but(max_log_size=4000)
    run = bench.run("print('\\n'.join(f'score: {n}' for n in range(100_000)))")
    start, end = bench.blobs.read(run.log).split(CUT)
    assert start.startswith(b"score: 0\n") and end.startswith(b"score: 999")
    assert 3900 < len(start + end) <= 4000
    assert run.values == {"score": 99_999}


@RUNNERS
def test_no_secret_or_private_path_is_in_anything_that_is_kept(bench, runner):
    script = """
        import json, os, sys, time
        key, output = os.environ["KEY"], os.environ["SCHOLAR_OUTPUT"]
        print(key[:4], end=""); time.sleep(0.05); print(key[4:])
        for path in (os.path.abspath("train.py"), sys.executable, os.path.expanduser("~/.scholar")):
            print(path)
        json.dump({"key": key, key: 2, "at": os.getcwd()}, open(output + "/metrics.json", "w"))
        os.symlink(os.path.expanduser("~/" + key), output + "/" + key)
        commands = [open(f"/proc/{pid}/cmdline").read() for pid in (1, os.getppid())]
        print("score:", sum(key in command for command in commands))
    """
    run = bench.run(script, runner=runner, secrets=["KEY"], values={"KEY": SECRET})
    assert (
        bench.log(run)
        == "<secret KEY>\n<study>/train.py\n~/env/bin/python\n<scholar-home>\nscore: 0\n"
    )
    metrics = json.loads(bench.blobs.read(run.metrics))
    assert metrics == {"key": "<secret KEY>", "<secret KEY>": 2, "at": "<study>"}
    link = bench.blobs.read_value(run.outputs, Tree).files[0]
    assert (link.path, link.link) == ("<secret KEY>", "~/<secret KEY>")
    ours = [p for p in bench.home.root.rglob("*") if p.is_file() and "output" not in p.parts]
    assert not any(
        b"Zq81" in content for content in (canonical_json(run), *(p.read_bytes() for p in ours))
    )


def test_the_password_inside_a_secret_is_hidden_when_printed_alone(bench):
    script = "print('as ada with', 'blue%2B' + 'heron', 'blue+' + 'heron', 'score: 5432')"
    url = "postgresql://ada:blue%2Bheron@db.lab.test:5432/runs"
    run = bench.run(script, secrets=["DB"], values={"DB": url})
    assert bench.log(run) == "as ada with <secret DB> <secret DB> score: 5432\n"


def test_a_secret_that_is_unset_or_cannot_be_kept_is_refused_before_any_job(bench):
    with refused(Code.SECRET_MISSING, "KEY is not set"):
        bench.preflight(secrets=["KEY"], values={"KEY": ""})
    with refused(Code.SECRET_MISSING, "KEY is so short"):
        bench.preflight(secrets=["KEY"], values={"KEY": "0.975"})
    assert "secrets are set: KEY" in bench.preflight(secrets=["KEY"], values={"KEY": "hunter2"})
    bench.write({"conf.yaml": "key: hunter2"})
    with refused(Code.INVALID_STUDY, "conf.yaml", "KEY"):
        bench.preflight(secrets=["KEY"], values={"KEY": "hunter2"})
