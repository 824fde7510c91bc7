"""`scholar init` runs a script in the sandbox, and offers what it printed and wrote."""

import json
import math
import os
import pty
import subprocess
import sys

import pytest

from activities.execution.scores.metrics import read_scores
from activities.execution.scores.origins import origins
from domain.study.metrics import Metric
from domain.study.study_file import StudyLimits, parse_study
from scholar.starter.offers import in_order
from scholar.starter.printed import printed_offers
from scholar.starter.written import hydra_options, written_offers
from tests.activities.files.bench import write

BEST_SO_FAR = """step 10 | loss 3.1 | step time 2.50ms
step 500 train loss: 2.2 test loss: 2.1
test loss 2.1 is the best so far, saving model to out/model.pt
step 1000 train loss: 2.0 test loss: 2.3
"""
TRAIN = """
    import argparse, os, time
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int)
    parser.add_argument("--num-steps", default=8)
    parser.add_argument("--max-steps", type=int, default=-1)
    args = parser.parse_args()
    print("data writable:", int(os.access("data", os.W_OK)))
    print("test accuracy:", open("data/score").read())
    os.makedirs(f"runs/{args.seed}")
    open(f"runs/{args.seed}/log.csv", "w").write("step,val/loss\\n1,0.5\\n2,0.25\\n")
    time.sleep(600 if args.max_steps < 0 else 0)
"""


def offered(log):
    return {offer.name: offer for offer in in_order(printed_offers(log.encode()))}


def read(offer, log):
    metric = Metric(name="m", better="higher", pattern=offer.pattern, unit=offer.unit)
    return read_scores([metric], None, log.encode()).values["m"]


@pytest.mark.parametrize(
    ("log", "values"),
    [
        (
            BEST_SO_FAR,
            {"test_loss": 2.3, "test_loss_2": 2.1, "train_loss": 2, "loss": 3.1, "step_time": 2.5},
        ),
        ("global_step=8, episodic_return=[27.]", {"episodic_return": 27}),
        ("acc: 0.5.\nacc: 0.75.\nbest acc: 0.9", {"acc": 0.75, "best_acc": 0.9}),
        ("{'eval_loss': 1.5e-03, 'epoch': 2.0}", {"eval_loss": 0.0015}),
        ("Val F1 = tensor(0.25, device='cuda:0')", {"val_f1": 0.25}),
        ("│   test/acc   │   0.875   │", {"test_acc": 0.875}),
        ("[train] epoch 1, loss 2\n[val] epoch 1, loss 3", {"train_loss": 2, "val_loss": 3}),
        ("\x1b[1mtop-1 error:\x1b[0m 7.5%\r\n准确率: 0.5", {"top_1_error": 7.5, "准确率": 0.5}),
        ("step 1 | loss\t2\nstep 1 | val | loss\t3", {"loss": 2, "val_loss": 3}),
        (" * Acc@1 76.5 Acc@5 92.25", {"acc_1": 76.5, "acc_5": 92.25}),
        (
            "Epoch 0:  5%|▌ | 1/20 [00:01, loss=2]\rEpoch 1: 50%|█▌| 9/20 [00:09, loss=1]",
            {"loss": 1},
        ),
        ("returns=[1. 2.]\nloss: 1,234.5", {}),
    ],
)
def test_each_printed_number_gets_a_pattern_that_reads_it_and_no_other(log, values):
    offers = offered(log)
    assert {name: offer.value for name, offer in offers.items()} == values
    assert {name: read(offer, log) for name, offer in offers.items()} == values


def test_a_pattern_passes_over_a_line_that_the_trial_never_showed_but_not_over_nan():
    offer = offered(BEST_SO_FAR)["test_loss"]
    assert read(offer, BEST_SO_FAR + "best test loss: 2.1") == 2.3
    diverged = offered(BEST_SO_FAR + "step 1500 train loss: nan test loss: nan")["test_loss"]
    assert diverged.pattern == offer.pattern and math.isnan(diverged.value)


def test_returns_are_also_offered_as_a_mean():
    first, second = offered("".join(f"return={n}\n" for n in range(20))).values()
    assert (first.reduce, first.value, second.reduce) == ("mean_last:10", 14.5, None)


def test_a_glob_forgets_the_time_and_keeps_folds_apart(tmp_path):
    files = {f"2026-01-02/fold{n}/log.csv": f"epoch,acc\n1,0.{n}\n" for n in (1, 2)}
    files[".hydra/config.yaml"] = "model:\n  net:\n    size: 3\ntrainer:\n  max_epochs: 10\n"
    write(tmp_path, files)
    assert [(o.file, o.key, o.value) for o in written_offers(tmp_path, list(files))] == [
        ("*/fold1/log.csv", "acc", 0.1),
        ("*/fold2/log.csv", "acc", 0.2),
    ]
    keys = [option.flag for option in hydra_options(tmp_path, list(files))]
    assert keys == ["model.net.size", "trainer.max_epochs"]


def test_an_origin_is_the_line_behind_the_value_and_names_lines_of_another_kind():
    metric = Metric(name="m", better="lower", pattern=r"test loss:? (\S+)")
    lines, log = BEST_SO_FAR.splitlines(), BEST_SO_FAR.encode()
    (last,) = origins([metric], {"m": 2.3}, log, {}, 60)
    assert (last.matches, last.line, last.unlike) == (3, lines[3], (lines[2],))
    (least,) = origins(
        [metric.but(reduce="min", pattern=r"t loss: (\S+)")], {"m": 2.1}, log, {}, 60
    )
    assert (least.matches, least.line, least.rule, least.unlike) == (2, lines[1], "min", ())


def test_the_origin_of_a_selected_value_is_its_own_line_though_others_have_that_value():
    by = Metric(name="val", better="higher", pattern=r"val (\S+)")
    metric = Metric(name="test", better="higher", pattern=r"test (\S+)", select_by="val")
    log = b"val 0.1 test 0.5\nval 0.9 test 0.5\nval 0.2 test 0.5"
    (origin,) = origins([by, metric], {"test": 0.5}, log, {}, 60)
    assert (origin.rule, origin.line) == ("best val", "val 0.9 test 0.5")


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "study", {"train.py": TRAIN, "data/score": "0.75"})
    return tmp_path / "study"


def init(folder, *words, **streams):
    path = f"{sys.base_prefix}/bin:{os.environ['PATH']}"
    env = {**os.environ, "SCHOLAR_HOME": str(folder.parent / "home"), "PATH": path}
    command = [sys.executable, "-m", "scholar", "init", *words]
    streams = streams or {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    return subprocess.run(command, cwd=folder, env=env, check=True, timeout=120, **streams).stdout


def metrics_in(text):
    return parse_study(text.encode(), StudyLimits()).experiment.metrics


def test_a_trial_offers_ready_lines_and_leaves_nothing_behind(folder):
    found = json.loads(init(folder, "--args=--max-steps 1", "--json"))

    values = {metric["name"]: metric["value"] for metric in found["trial"]["metrics"]}
    assert values == {"test_accuracy": 0.75, "val_loss": 0.25, "data_writable": 0}
    assert [e["key"] for e in found["edits"]] == ["problem", "hypothesis", "metrics", "variant"]
    (metric,) = metrics_in(
        (folder / "study.toml").read_text().replace('# { name = "v', '{ name = "v')
    )
    assert (metric.file, metric.key, metric.better) == ("runs/*/log.csv", "val/loss", "lower")
    assert {path.name for path in folder.iterdir()} == {"study.toml", "train.py", "data"}
    assert not (folder.parent / "home").exists()


def test_a_command_that_does_not_end_is_marked_with_the_flag_that_bounds_it(folder):
    found = json.loads(init(folder, "--trial=0.2", "--json"))
    advice = {edit["key"]: edit["advice"] for edit in found["edits"]}["command"]
    assert "did not end" in advice and "`--max-steps N`" in advice


def test_a_terminal_asks_for_the_script_what_it_lacks_and_the_metric(folder):
    write(folder, {"other.py": "import sys; print('speed:', sys.argv[1])"})
    ours, theirs = pty.openpty()
    os.write(ours, b"9\nother.py\n3\n1\nlower\n")
    try:
        init(folder, stdin=theirs, stdout=theirs, stderr=subprocess.STDOUT)
    finally:
        os.close(ours)
        os.close(theirs)

    text = (folder / "study.toml").read_text()
    assert [(m.name, m.better) for m in metrics_in(text)] == [("speed", "lower")]
    assert '"other.py", "3"]' in text


def test_a_score_with_no_label_but_its_epoch_is_offered():
    log = "Epoch 0: 0.61\nEpoch 1: 0.93\n"
    assert read(offered(log)["score"], log) == 0.93
