import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.core.errors import ScholarError
from domain.core.spending import Limits
from domain.study.intake import QUESTIONS, StudyOutline, brief_of
from domain.study.study_file import Idea, StudyLimits, parse_study
from scholar.starter.draft import write_study
from workers.settings import InitSettings, Settings

ARGPARSE = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--out-dir", default="x")
parser.add_argument("-s", "--random_seed", type=int)
parser.add_argument("--mixup", action="store_true")
args = parser.parse_args()
print(f"test accuracy: {0.5 + args.random_seed / 100 + args.mixup / 10:.3f}.")
print(f"train accuracy: {1.0}")
"""


def draft(folder, files, profile=None):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, newline="")
    written = write_study(folder, profile or Settings())
    study = parse_study(written.path.read_bytes(), StudyLimits())
    return study, {edit.key: edit.advice for edit in written.edits}


@pytest.mark.parametrize("script", [ARGPARSE, "\ufeff" + ARGPARSE.replace("\n", "\r\n")])
def test_the_command_that_it_writes_runs_and_its_pattern_reads_the_score(tmp_path, script):
    files = {
        "plot.py": "print(f'loss {1}')",
        "tests/test_train.py": ARGPARSE,
        "fit 模型.py": script,
    }
    study, edits = draft(tmp_path, files)
    experiment = study.experiment
    words = [word.replace("{seed}", "3") for word in experiment.command[1:]]
    output = subprocess.check_output(
        [sys.executable, *words, *experiment.arms["variant"]], cwd=tmp_path, text=True
    )
    assert re.findall(experiment.metrics[0].pattern, output) == ["0.630"]
    assert list(edits) == ["problem", "hypothesis", "variant"]


@pytest.mark.parametrize(
    ("line", "name", "better", "unit"),
    [
        ("print('accuracy', x)", "accuracy", "higher", ""),
        ("print('Val F1 = %.4f' % x)", "val_f1", "higher", ""),
        ("print('epoch {}, test/rmse: {:.2e}'.format(3, x))", "test_rmse", "lower", ""),
        ("print('top-1 error: ' + str(x))", "top_1_error", "lower", ""),
        ("print(f'loss {x * 2} acc={x:.4f}')", "acc", "higher", ""),
        ("acc = x; print(f'{acc=}')", "acc", "higher", ""),
        ("print(f'Accuracy: {x / 100:.2%}')", "accuracy", "higher", "%"),
        ("print('Accuracy: %.2f%%' % x)", "accuracy", "higher", "%"),
    ],
)
def test_a_score_is_read_however_it_is_printed(tmp_path, capsys, line, name, better, unit):
    (metric,) = draft(tmp_path, {"train.py": line})[0].experiment.metrics
    assert (metric.name, metric.better, metric.unit) == (name, better, unit)
    for x in (0.25, float("nan")):
        exec(line, {"x": x})
    assert [str(float(v)) for v in re.findall(metric.pattern, capsys.readouterr().out)] == [
        "0.25",
        "nan",
    ]


@pytest.mark.parametrize(
    ("files", "command", "doubt"),
    [
        ({}, "python train.py --seed {seed}", "name the script"),
        ({"train.py": "def broken(:"}, "python train.py", "take its seed"),
        ({"model.R": ""}, "Rscript model.R", "take its seed"),
        ({"train.py": "p.add_argument('seed')"}, "python train.py {seed}", None),
        ({"go.py": "@click.option('--seed')\ndef f(): ..."}, "python go.py --seed {seed}", None),
        ({"go.py": "flags.DEFINE_integer('seed', 0, '')"}, "python go.py --seed {seed}", None),
        ({"go.py": "import fire\ndef f(seed): ..."}, "python go.py --seed {seed}", None),
        ({"go.py": "os.environ['SCHOLAR_SEED']"}, "python go.py", None),
        (
            {"go.py": "p.add_argument('--seed'); p.add_argument('--config', required=True)"},
            "python go.py --seed {seed}",
            "requires: --config",
        ),
        (
            {"main.py": "import hydra", "conf/config.yaml": "lr: 1\nseed: 0"},
            "python main.py seed={seed} hydra.run.dir={output}",
            None,
        ),
        ({"main.py": "import hydra"}, "python main.py +seed={seed} hydra.run.dir={output}", "seed"),
        (
            {"src/lab/__init__.py": "", "src/lab/train.py": ARGPARSE},
            "python -m lab.train --random_seed {seed}",
            None,
        ),
        (
            {".venv/pyvenv.cfg": "", ".venv/bin/python": "", "go.py": ARGPARSE},
            ".venv/bin/python go.py --random_seed {seed}",
            None,
        ),
    ],
)
def test_the_command_fits_the_script_or_is_marked(tmp_path, files, command, doubt):
    study, edits = draft(tmp_path, files)
    assert " ".join(study.experiment.command) == command
    assert doubt in edits["command"] if doubt else "command" not in edits


def test_a_script_that_writes_metrics_needs_no_pattern(tmp_path):
    script = "save(os.environ['SCHOLAR_OUTPUT'], {'epochs': 3, 'val/auc': a}); print('loss', 1)"
    (metric,) = draft(tmp_path, {"train.py": script})[0].experiment.metrics
    assert (metric.name, metric.pattern) == ("val/auc", None)


def test_data_is_told_from_code_and_leftovers(tmp_path):
    folder, limits = tmp_path / "study", Settings().snapshot.but(max_file_size=100)
    folder.mkdir()
    (tmp_path / "scratch").mkdir()
    (folder / "images").symlink_to(tmp_path / "scratch")
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe.py")
    files = {
        "train.py": "import datasets; open('./labels.csv')",
        **dict.fromkeys(["data/a.txt", "datasets/cifar.py", "labels.csv", "results.csv"], ""),
        **dict.fromkeys(["outputs/1/log", "paper/refs.BIB"], ""),
        "weights/big.bin": "x" * 101,
    }
    study, _ = draft(folder, files, Settings(snapshot=limits))
    assert set(study.experiment.data) == {"data/", "images/", "labels.csv", "weights/big.bin"}
    assert (study.exclude, study.literature.bibliography) == (("/outputs/",), "paper/refs.BIB")
    assert study.experiment.mounts == ()


@pytest.mark.parametrize("is_filled", [True, False])
def test_hugging_face_and_wandb_get_settings_that_work(tmp_path, monkeypatch, is_filled):
    cache = tmp_path / "user" / ".cache" / "huggingface"
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("HF_HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    if is_filled:
        (cache / "hub" / "models--gpt2").mkdir(parents=True)
    study, edits = draft(
        tmp_path / "study", {"lib/m.py": "import wandb\nfrom transformers import X"}
    )
    experiment = study.experiment
    assert (experiment.mounts, experiment.secrets) == (("~/.cache/huggingface",), ())
    assert experiment.env == {
        "HF_HOME": str(cache),
        "WANDB_MODE": "offline",
        "WANDB_DIR": "{output}",
        **({"HF_HUB_OFFLINE": "1"} if is_filled else {}),
    }
    assert experiment.network is ("network" in edits) is not is_filled


@pytest.mark.parametrize(("program", "gpus"), [("nvidia-smi", 1), ("other", 0)])
def test_a_gpu_is_asked_for_only_where_there_is_one(tmp_path, monkeypatch, program, gpus):
    (tmp_path / program).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert draft(tmp_path, {"train.py": "model.cuda()"})[0].experiment.gpus == gpus


NAMES = st.text("a 中κ\"'\\#$%{}[]=~-\n\t\x7f\u2028\udcff", min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(NAMES, NAMES)
def test_any_name_gives_a_valid_study_that_names_real_files(folder_name, stem):
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent) / folder_name
        flag = ascii(f"--{stem}")
        script = f"p.add_argument('--seed'); p.add_argument({flag}, required=True)"
        files = {"train.py": script, f"{stem}.bib": "", f"{stem}_data/x": ""}
        study, _ = draft(folder, files)
        for path in filter(None, [study.literature.bibliography, *study.experiment.data]):
            assert (folder / path).exists()
            assert not path.startswith("~")


def test_a_huge_folder_is_looked_at_from_the_top(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "train.py").write_text(ARGPARSE)
    written = write_study(tmp_path, Settings(init=InitSettings(max_files=1)))
    assert (written.command[1], written.saw_everything) == ("train.py", False)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(ScholarError, match="FILE_EXISTS"):
        write_study(tmp_path, Settings())
    with pytest.raises(ScholarError, match="FILE_UNUSABLE"):
        write_study(tmp_path / "study.toml", Settings())
    assert (tmp_path / "study.toml").read_text() == "mine"


def test_the_command_runs_no_file_and_lists_the_lines_to_edit(tmp_path):
    (tmp_path / "train.py").write_text("open('ran', 'w')")
    output = subprocess.check_output(
        [sys.executable, "-m", "scholar", "init", "--json"],
        cwd=tmp_path,
        env={**os.environ, "SCHOLAR_HOME": str(tmp_path / "home")},
    )
    lines = (tmp_path / "study.toml").read_text().splitlines()
    marked = [number for number, line in enumerate(lines, 1) if "# EDIT:" in line]
    assert [edit["line"] for edit in json.loads(output)["edits"]] == marked != []
    assert {path.name for path in tmp_path.iterdir()} == {"study.toml", "train.py"}


TYPED = st.text(st.sampled_from("a \"'\\#=[]{}%\n\t数κ😀\x85\xa0\u2028\ufeff"), max_size=12)


@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from(list(QUESTIONS)), TYPED), TYPED)
def test_a_joined_study_reads_back_as_the_brief_and_idea_that_were_approved(answers, words):
    outline = StudyOutline(
        project="shifts-0123abcd",
        name="κ \\ 'a' \"b\"  # EDIT: c",
        brief=brief_of({**answers, "problem": f"Why{words}?"}, words, words),
        sources=("crossref", "arxiv"),
        limits=Limits(tokens=0, usd=1e-5),
        idea=Idea(hypothesis=f"So{words}"),
    )
    with tempfile.TemporaryDirectory() as folder:
        written = write_study(Path(folder), Settings(), outline)
        study = parse_study(written.path.read_bytes(), StudyLimits())

    assert (study.project, study.name) == (outline.project, outline.name)
    assert (study.brief, study.idea) == (outline.brief, outline.idea)
    assert study.literature.sources == outline.sources
    assert (study.budget.tokens, study.budget.usd) == (0, 1e-5)
    assert [edit.key for edit in written.edits] == ["command", "variant", "name"]  # The metric's.
