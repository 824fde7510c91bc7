import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.execution.scores.metrics import read_scores
from activities.portable.supervisor.log import CUT
from domain.core.errors import Code
from domain.study.metrics import Metric
from tests.activities.files.bench import refused

ACC = Metric(name="acc", better="higher")


def read_values(*arguments, **options):
    return read_scores(*arguments, **options).values


def printed(pattern, log, **options):
    log = log if isinstance(log, bytes) else log.encode()
    return read_values([ACC.but(pattern=pattern)], None, log, **options)["acc"]


@pytest.mark.parametrize(
    "content",
    [
        b'{"acc": 0.97}',
        b'\xef\xbb\xbf{\r\n "acc": 9.7e-1\r\n}\r\n',
        b'{"acc": 0.97, "acc": 0.97}',
        b'{"metrics": [{"name": "acc", "value": 0.97, "unit": "share"}, 3, {"value": 1}]}',
        b'{"metrics": {"acc ": 0.97}}',
        b'{"acc": 0.97, "a": NaN, "b": true, "c": "1", "d": [1], "e": 1, "e": 2, "\\ud800": 1}',
    ],
)
def test_forms_of_the_file(content):
    assert read_values([ACC], content, b"") == {"acc": 0.97}


def test_undeclared_numbers_are_kept_up_to_a_thousand():
    content = json.dumps({**{f"step {n}": n for n in range(5000)}, "acc": 1}).encode()
    values = read_values([ACC], content, b"")
    assert (values["acc"], values["step 999"], len(values)) == (1, 999, 1001)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"acc": NaN}', "`acc` is NaN"),
        (b'{"acc": -Infinity}', "`acc` is infinite"),
        (b'{"acc": ' + b"9" * 5000 + b"}", "`acc` is infinite"),
        (b'{"acc": true}', "true or false"),
        (b'{"acc": "0.97"}', "text in quotes"),
        (b'{"acc": null}', "null"),
        (b'{"acc": [0.9, 0.97]}', "a list"),
        (b'{"acc": 0.9, "acc": 0.97}', "different values"),
        (b'{"acc": 1, "metrics": [{"name": "acc", "value": 2}]}', "different values"),
        (b'{"acc": 0.9}\n{"acc": 0.97}', "line 2"),
        (b"", "empty"),
        (b"[0.97]", "should be an object"),
        (b"[" * 100_000, "nested"),
        ('{"acc": 1}'.encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_no_one_number_is_invalid(content, words):
    with refused(Code.METRIC_INVALID, words):
        read_values([ACC], content, b"")


def test_a_missing_metric_says_where_it_was_looked_for():
    with refused(Code.METRIC_MISSING, "`acc`", "wrote no metrics.json"):
        read_values([ACC], None, b"acc: 1")
    with refused(Code.METRIC_MISSING, "`Acc`"):
        read_values([ACC], b'{"Acc": 1, "loss": 2}', b"")
    with refused(Code.METRIC_MISSING, "`pattern`"):
        printed("acc=(.+)", "acc: 1")


@pytest.mark.parametrize(
    ("pattern", "log", "value"),
    [
        (r"acc: (\S+)", "acc: 0.1\nacc: 0.97\ndone", 0.97),
        (r"^acc: (\S+)$", "acc: 0.1\racc: 0.97\r\n", 0.97),
        (r"acc: (\S+)", "\x1b[1macc:\x1b[0m \x1b[32m0.97\x1b[0m", 0.97),
        (r"acc: (\S+)", b"\xff\xfe acc: 97.5%, \x80", 97.5),
        (r"acc: (.+)", "acc: np.float64(0.97)", 0.97),
        (r"acc: ([\d.]+)", "The acc: 0.97.", 0.97),
        (r"acc: ([\d.]+)", "acc: 1.5e-3", 0.0015),
        (r"acc\D*([\d.]+)", "acc = −0.5", -0.5),
        (r"acc-([\d.]+)", "acc-0.5", 0.5),
        (r"acc([\d.]+)", "acc0.5", 0.5),
        (r"top1 \S+", "top1 0.97", 0.97),
        (r"([\d.]*)", "0.97\n", 0.97),
        (r"准确率：(\S+)", "准确率：0.97", 0.97),
        (r"acc: ([\d.]+)", "acc: nan\nacc: 0.97\nloss: nan, lr: 1e-5", 0.97),
    ],
)
def test_the_last_match_is_the_value(pattern, log, value):
    assert printed(pattern, log) == value


@pytest.mark.parametrize(
    ("pattern", "log"),
    [
        (r"acc: (\S+)", "acc: 0.9\nacc: nan"),
        (r"acc: (\S+)", "acc: -inf"),
        (r"acc: (\S+)", "acc: None"),
        (r"acc: ([\d.]+)", "acc: 0.9\nacc: nan"),
        (r"acc: ([\d.]+)", "acc: 0.9\nacc: -0.2"),
        (r"acc: (\d+\.\d+)", "acc: 0.9\nacc: 1e-05"),
        (r"acc: ([\d.]+)", "acc: 0,97"),
        (r"acc: (\S+)", "acc: 1,234.5"),
        (r"acc: (.+)", "acc: 0.9 ± 0.1"),
    ],
)
def test_no_other_number_is_taken_for_the_last(pattern, log):
    with refused(Code.METRIC_INVALID, "`acc`"):
        printed(pattern, log)


def test_a_match_before_the_cut_may_not_be_the_last():
    assert printed(r"acc: (\S+)", b"acc: 0.1" + CUT + b"acc: 0.9") == 0.9
    with refused(Code.METRIC_MISSING, "jobs.max_log_size"):
        printed(r"acc: (\S+)", b"acc: 0.1" + CUT + b"bye")


def test_a_pattern_comes_before_the_file():
    metric = ACC.but(pattern=r"acc: (\S+)")
    assert read_values([metric], b'{"acc": 1, "n": 5}', b"acc: 2") == {"acc": 2, "n": 5}
    assert read_values([metric], b'{"acc": 1}', b"") == {"acc": 1}
    assert read_values([metric], b"not json", b"acc: 2") == {"acc": 2}


def test_a_pattern_that_would_never_finish_is_ended():
    with refused(Code.METRIC_INVALID, "jobs.pattern_timeout"):
        printed(r"^(?:a|aa|a?a)+(\d)$", "a" * 200 + "!1", timeout=0.1)


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_that_python_writes_is_read_back(number):
    assert printed(r"acc: (\S+)", f"acc: 0.5\nacc: {number}\n") == number
    assert printed(r"acc\D*([\d.]+)", f"acc: 0.5\nacc: {number}\n") == number
    assert read_values([ACC], json.dumps({"acc": number}).encode(), b"") == {"acc": number}
