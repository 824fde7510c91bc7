"""Series: the readers of each format, the files that a glob finds, and the rules."""

import io
import json
import math

import pytest
from tensorboardX import SummaryWriter

from activities.execution.scores.metrics import read_scores
from activities.execution.series.files import keys_in, read_file
from activities.execution.series.kept import kept_in
from activities.execution.series.outputs import JobOutputs
from activities.execution.series.points import Series
from activities.execution.series.thinning import band_of, thinned
from activities.portable.supervisor.log import CUT
from domain.core.errors import Code
from domain.study.metrics import Metric
from tests.domain.stories import experiment, refused, submission

LIGHTNING = """\
epoch,step,test_acc,train_loss,val_loss\r
0,4,,0.9,\r
0,9,0.5,,0.7\r
1,14,,0.6,\r
1,19,0.8,,0.3\r
2,29,0.9,,0.4\r
"""
HISTORY = [
    {"epoch": 1.0, "loss": 0.9, "step": 10},
    {"epoch": 1.0, "eval_loss": 0.7, "step": 10},
    {"epoch": 2.0, "eval_loss": 0.3, "step": 20},
]


def metric(name="m", better="higher", **keys):
    return Metric(name=name, better=better, **keys)


def points(name, text, key, **options):
    content = text.encode() if isinstance(text, str) else text
    series = read_file(name, io.BytesIO(content), [key], **options)[key]
    return list(zip(series.steps.tolist(), series.values.tolist(), strict=True))


def events(folder, pairs, suffix=""):
    with SummaryWriter(str(folder), filename_suffix=suffix) as writer:
        for step, value in pairs:
            writer.add_scalar("charts/return", value, step)
    return max(folder.iterdir())


def values(folder, files, *metrics):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    found = {str(p.relative_to(folder)): p for p in folder.rglob("*") if p.is_file()}
    logged = JobOutputs(found, {"seed": "7"}).declared(metrics)
    return read_scores(metrics, None, b"", logged=logged).values


@pytest.mark.parametrize(
    ("name", "text", "key", "expected"),
    [
        ("metrics.csv", LIGHTNING, "val_loss", [(9, 0.7), (19, 0.3), (29, 0.4)]),
        ("a.csv", "   epoch,   loss\n   1,   0.5\n   2,   .25", "loss", [(1, 0.5), (2, 0.25)]),
        ("a.csv", '#{"t": 1, "id": 2}\nr,l\n3,4\nr,l\n5,6\n', "r", [(1, 3), (2, 5)]),
        ("a.csv", "\ufeffRun 3\n\nStep;loss\n5;tensor(0.5)\n;\n", "loss", [(5, 0.5)]),
        ("a.csv", "epoch,step,x\n0,0,1\n0,1,2\n1,0,3\n1,", "x", [(0, 1), (0, 2), (1, 3)]),
        (
            "log.txt",
            '{"epoch": 0, "a": {"b": 1}}\n{"a": {"b": 2}, "epoch": 1}\n{"a',
            "a.b",
            [(0, 1), (1, 2)],
        ),
        (
            "s.json",
            json.dumps({"epoch": 2, "log_history": HISTORY}, indent=2),
            "eval_loss",
            [(10, 0.7), (20, 0.3)],
        ),
        ("s.json", json.dumps({"log_history": HISTORY}), "log_history.loss", [(10, 0.9)]),
        ("s.json", json.dumps(HISTORY), "eval_loss", [(10, 0.7), (20, 0.3)]),
        ("keras.json", '{"loss": [3, 2], "epoch": [0, 1]}', "loss", [(0, 3), (1, 2)]),
        ("all_results.json", '{"eval_loss": 0.25, "name": "x"}', "eval_loss", [(1, 0.25)]),
    ],
)
def test_text_files_give_their_steps_and_values(name, text, key, expected):
    assert points(name, text, key) == expected


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "step;x\n1;0,97\n", "line 2 is '0,97'"),
        ("a.csv", "step,x\n1,0,97\n", "line 2 has 3 cells"),
        ("a.csv", "x,x\n1,2\n", "two columns"),
        ("a.jsonl", '{"x": 1}\n{"x\n{"x": 2}\n', "line 2 is not JSON"),
        ("a.jsonl", '{"x": 1}\n{"x": true}\n', "line 2 is 'True'"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(name, text, said):
    assert said in refused(Code.METRIC_INVALID, points, name, text, "x")


def test_a_column_with_an_unreadable_cell_is_not_offered_or_kept(tmp_path):
    (tmp_path / "a.csv").write_text("good;bad\n1;2\n3;0,5\n")
    assert keys_in(tmp_path / "a.csv") == ["good"]


def test_a_number_that_is_still_being_written_is_not_read():
    assert points("a.csv", "x\n0.5\n0.2", "x", is_growing=True) == [(1, 0.5)]


def test_a_cut_off_event_file_gives_its_whole_steps_and_a_damaged_one_none(tmp_path):
    file = events(tmp_path, [(1, 0.5), (2, 1.5), (3, 2.5)])
    content = file.read_bytes()
    assert keys_in(file) == ["charts/return"]
    for end in (content[:-1], content[:-20], content[:-20] + bytes(99)):
        assert points(file.name, end, "charts/return") == [(1, 0.5), (2, 1.5)]
    damaged = content[:-70] + b"?" + content[-69:]
    assert "damaged" in refused(Code.METRIC_INVALID, points, file.name, damaged, "charts/return")


def test_a_resumed_run_replaces_the_steps_that_it_redid(tmp_path):
    events(tmp_path / "runs/a", [(1, 1), (2, 9), (3, 9)], ".1")
    events(tmp_path / "runs/a", [(2, 2), (3, 3)], ".2")
    best = metric(file="runs", key="charts/return", reduce="max")
    assert values(tmp_path, {}, best) == {"m": 3}

    events(tmp_path / "runs/b", [(1, 5)])
    assert "different values" in refused(Code.METRIC_INVALID, values, tmp_path, {}, best)


def test_the_last_checkpoint_has_the_whole_history(tmp_path):
    files = {
        f"out-7/checkpoint-{name}/trainer_state.json": json.dumps({"log_history": history})
        for name, history in (("500", HISTORY[:2]), ("1000", HISTORY))
    }
    last = metric("eval_loss", file="out-{seed}/**/trainer_state.json")
    assert values(tmp_path, files, last) == {"eval_loss": 0.3}


def test_a_job_that_logs_beside_its_code_keeps_its_series(bench):
    script = "open('log.jsonl', 'w').write('{\"score\": 3, \"x\": 1}\\n{\"score\": 2}')"
    best = {"name": "score", "better": "higher", "file": "*.jsonl", "reduce": "max"}
    run = bench.run(script, metrics=[best])
    assert run.values == {"score": 3}
    kept = kept_in(bench.blobs, run.series, [metric("x", file="*.jsonl")])
    assert kept["*.jsonl", "x"].values.tolist() == [1]
    failed = bench.run(script, metrics=[best | {"key": "scores"}])
    assert failed.problem.code is Code.METRIC_MISSING and "`score`" in failed.problem.message


def test_a_missing_file_or_key_names_those_that_exist(tmp_path):
    files = {"logs/metrics.csv": LIGHTNING}
    said = refused(Code.METRIC_MISSING, values, tmp_path, files, metric(file="metrics.csv"))
    assert "wrote logs/metrics.csv" in said
    said = refused(Code.METRIC_MISSING, values, tmp_path, {}, metric("val/loss", file="*/*.csv"))
    assert "are `val_loss`, " in said and "`test_acc`" in said


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, 0.25),
        ({"reduce": "max"}, 1),
        ({"reduce": "min"}, 0.125),
        ({"reduce": "mean_last:2"}, 0.625),
        ({"select_by": "v"}, 0.5),
    ],
)
def test_a_rule_gives_the_same_from_a_log_and_from_a_file(tmp_path, rule, expected):
    rows = [("nan", 0.125), (2, 0.5), (2, "nan"), (3, 1), (4, 0.25)]
    log = "".join(f"val: {v}\ntest: {m}\n" for v, m in rows).encode()
    printed = metric(pattern=r"test: (\S+)", **rule), metric("v", "lower", pattern=r"val: (\S+)")
    assert read_scores(printed, None, log).values == {"m": expected, "v": 4}
    table = {"a.csv": "v,m\n" + "".join(f"{v},{m}\n" for v, m in rows)}
    written = metric(file="a.csv", **rule), metric("v", "lower", file="a.csv")
    assert values(tmp_path, table, *written) == {"m": expected, "v": 4}


def test_selection_goes_by_step_and_never_takes_a_neighbour(tmp_path):
    files, by = {"a.csv": LIGHTNING + "3,39,0.1,,\n"}, metric("val_loss", "lower", file="a.csv")
    chosen = metric("test_acc", file="a.csv", select_by="val_loss")
    assert values(tmp_path, files, chosen, by)["test_acc"] == 0.8
    between = chosen.but(key="train_loss")
    assert "at step 19" in refused(Code.METRIC_INVALID, values, tmp_path, {}, between, by)


@pytest.mark.parametrize("rule", [{}, {"reduce": "mean_last:2"}, {"select_by": "v"}])
def test_a_value_that_is_not_finite_at_the_chosen_step_is_refused(tmp_path, rule):
    files = {"a.jsonl": '{"step": 1, "m": 1, "v": 1}\n{"step": 2, "m": NaN, "v": 2}\n'}
    metrics = metric(file="a.jsonl", **rule), metric("v", file="a.jsonl")
    assert "NaN at step 2" in refused(Code.METRIC_INVALID, values, tmp_path, files, *metrics)


def test_a_log_that_lacks_what_the_rule_needs_is_refused_or_doubted():
    best = metric(pattern=r"m: (\S+)", reduce="max")
    for log, said in ((b"m: 9\n" + CUT + b"m: 1\n", "cut"), (b"m: 900 ms\nm: 2 s\n", "units")):
        assert said in refused(Code.METRIC_INVALID, read_scores, [best], None, log)
    scores = read_scores([best.but(reduce="mean_last:3")], None, b"m: [1.]\nm: [2.]\n")
    assert (scores.values["m"], scores.readings["m"].doubts) == (1.5, ("short",))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"reduce": "max"}, "need a series"),
        ({"file": "a", "reduce": "mean_last:0"}, "mean_last:N"),
        ({"file": "../a"}, "among the job's outputs"),
        ({"key": "a"}, "needs the `file`"),
        ({"file": "a", "select_by": "val"}, "which is no metric"),
        ({"test": False}, "Leave one to be tested"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_before_any_run(keys, said):
    written = experiment(metrics=[{"name": "m", "better": "higher", **keys}])
    assert said in refused(Code.INVALID_STUDY, submission, experiment=written)


def test_a_band_covers_the_steps_that_every_seed_reached():
    band = band_of([Series.counted([0, 2, 4]), Series.counted([2, 4])], 10)
    assert (band.steps.tolist(), band.mean.tolist()) == ([1, 2], [1, 3])
    assert band.sd.tolist() == [math.sqrt(2)] * 2
    thin = thinned(Series.counted([1, 3, math.nan, 5, 7]), 2)
    assert (thin.steps.tolist(), thin.values.tolist()) == ([1.5, 4.5], [2, 6])
