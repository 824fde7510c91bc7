import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.portable.home import Home
from domain.core.errors import ScholarError
from domain.core.spending import Limits
from domain.study.intake import QUESTIONS, StudyOutline, brief_of
from domain.study.placeholders import check_edited
from domain.study.study_file import Idea, StudyLimits, parse_study
from scholar.starter.choices import Wishes, choose
from scholar.starter.draft import write_study
from scholar.starter.scan import scan_folder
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


def untried(folder, profile=None, outline=None, **wishes):
    found = scan_folder(folder, profile or Settings())
    chosen = choose(found, Wishes(seconds=0, **wishes), Settings(), Home(folder / "home"))
    return write_study(found, chosen, outline)


def draft(folder, files, profile=None, **wishes):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, newline="")
    written = untried(folder, profile, **wishes)
    study = parse_study(written.path.read_bytes(), StudyLimits())
    return study, {edit.key: edit.advice for edit in written.edits}


def test_among_several_scripts_none_is_chosen_and_each_is_a_ready_line(tmp_path):
    files = {"plot.py": "import model\nshow()", "model.py": "seed_all()", "train.py": ARGPARSE}
    with pytest.raises(ScholarError, match=r"`experiment\.command` is required"):
        draft(tmp_path, files | {"test_it.py": ARGPARSE})
    text = (tmp_path / "study.toml").read_text()

    assert re.findall(r'(?m)^# command = \["python3?", "(.*?)"', text) == ["train.py", "plot.py"]
    text = text.replace('# command = ["', 'command = ["', 1)
    command = parse_study(text.encode(), StudyLimits()).experiment.command
    assert command[1:] == ("train.py", "--random_seed", "{seed}")


@pytest.mark.parametrize(
    ("wishes", "command"),
    [
        ({"script": Path("b.py"), "arguments": ["-x"]}, "b.py -x --random_seed {seed}"),
        ({"command": ["uv", "run", "b.py"]}, "run b.py --random_seed {seed}"),
        ({"command": ["python", "-m", "b", "-s={seed}"]}, "-m b -s={seed}"),
    ],
)
def test_a_flag_chooses_the_script(tmp_path, wishes, command):
    study, edits = draft(tmp_path, {"a.py": ARGPARSE, "b.py": ARGPARSE}, **wishes)
    assert " ".join(study.experiment.command[1:]) == command and "command" not in edits


def test_each_placeholder_is_refused_until_it_is_edited(tmp_path):
    text = untried(tmp_path).path.read_text()
    for placeholder, key in [
        ("What do you want to find out?", "brief.problem"),
        ("The variant does better than the baseline.", "idea.hypothesis"),
        ("your_script.py", "command"),
        ("your_metric", "name"),
        ("--your-option", "variant"),
    ]:
        with pytest.raises(ScholarError, match=f"`{key}`"):
            check_edited(parse_study(text.encode(), StudyLimits()))
        text = text.replace(placeholder, "mine")
    check_edited(parse_study(text.encode(), StudyLimits()))


def test_the_engineer_gets_the_folders_environment(tmp_path):
    for name in (".old", ".venv"):
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "pyvenv.cfg").touch()
        (tmp_path / name / "bin/python").touch()
    written = write_study(scan_folder(tmp_path, Settings()), None)
    study = parse_study(written.path.read_bytes(), StudyLimits())
    assert study.engineer.program == ".venv/bin/python"


@pytest.mark.parametrize(
    ("files", "command", "doubt"),
    [
        ({}, "python your_script.py --seed {seed}", "name the script"),
        ({"train.py": "def broken(:"}, "python train.py", "take its seed"),
        ({"model.R": ""}, "Rscript model.R", "take its seed"),
        ({"train.py": "p.add_argument('seed')"}, "python train.py {seed}", None),
        (
            {"go.py": "@click.option('--seed')\ndef f(): ...\nf()"},
            "python go.py --seed {seed}",
            None,
        ),
        ({"go.py": "flags.DEFINE_integer('seed', 0, '')"}, "python go.py --seed {seed}", None),
        (
            {"go.py": "import fire\ndef f(seed): ...\nfire.Fire(f)"},
            "python go.py --seed {seed}",
            None,
        ),
        ({"go.py": "os.environ['SCHOLAR_SEED']"}, "python go.py", None),
        (
            {"go.py": "p.add_argument('--seed'); p.add_argument('--config', required=True)"},
            "python go.py --seed {seed}",
            "requires: --config",
        ),
        (
            {"main.py": "import hydra; main()", "conf/config.yaml": "lr: 1\nseed: 0"},
            "python main.py seed={seed} hydra.run.dir={output}",
            None,
        ),
        (
            {"main.py": "import hydra; main()"},
            "python main.py +seed={seed} hydra.run.dir={output}",
            "seed",
        ),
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
    assert " ".join(study.experiment.command).replace("python3 ", "python ") == command
    assert doubt in edits["command"] if doubt else "command" not in edits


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
    study, _ = draft(tmp_path / "study", {"lib/m.py": "import wandb\nfrom transformers import X"})
    experiment = study.experiment
    assert (experiment.mounts, experiment.secrets) == (("~/.cache/huggingface",), ())
    assert experiment.env == {
        "HF_HOME": str(cache),
        "WANDB_MODE": "offline",
        "WANDB_DIR": "{output}",
        **({"HF_HUB_OFFLINE": "1"} if is_filled else {}),
    }
    assert not experiment.network


def test_a_script_gets_nothing_for_the_libraries_of_another(tmp_path):
    files = {"a.py": "import log; go()", "log.py": "import wandb", "b.py": "import timm; go()"}
    experiment = draft(tmp_path, files, script=Path("a.py"))[0].experiment
    assert (experiment.mounts, list(experiment.env)) == ((), ["WANDB_MODE", "WANDB_DIR"])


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
    found = scan_folder(tmp_path, Settings(init=InitSettings(max_files=1)))
    assert ([str(one.path) for one in found.scripts], found.is_whole) == (["train.py"], False)


def test_only_an_unedited_draft_is_overwritten(tmp_path):
    path = untried(tmp_path).path
    assert '"mine.sh"' in untried(tmp_path, command=["bash", "mine.sh"]).path.read_text()
    path.write_text(edited := path.read_text().replace("seeds = 5", "seeds = 6"))
    with pytest.raises(ScholarError, match="FILE_EXISTS"):
        untried(tmp_path)
    with pytest.raises(ScholarError, match="FILE_UNUSABLE"):
        untried(path)
    assert path.read_text() == edited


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
        written = untried(Path(folder), outline=outline)
        study = parse_study(written.path.read_bytes(), StudyLimits())

    assert (study.project, study.name) == (outline.project, outline.name)
    assert (study.brief, study.idea) == (outline.brief, outline.idea)
    assert study.literature.sources == outline.sources
    assert (study.budget.tokens, study.budget.usd) == (0, 1e-5)
    assert [edit.key for edit in written.edits] == ["command", "variant", "name"]  # The metric's.
