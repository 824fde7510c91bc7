"""A printed score is read whole, with its unit, or refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.execution.scores.metrics import read_scores
from domain.core.errors import Code, ScholarError
from domain.study.metrics import Metric
from tests.activities.files.bench import refused

ANY, DECIMAL, DIGITS = r"acc: (\S+)", r"acc: (\d+\.\d+)", r"acc: ([\d.]+)"
PATTERNS = st.sampled_from(
    [ANY, DECIMAL, DIGITS, r"acc: (\d+)", r"acc: (.+)", r"acc: (-?\d\.\d)", r"acc:.*?([\d.]+)$"]
)
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=400)
FAILED_PRINT = """Traceback (most recent call last):
  File "<study>/train.py", line 8, in <module>
    print(f"acc: {scores['acc']:.4f}")
                  ~~~~~~^^^^^^^
KeyError: 'acc'
"""


def read(pattern, log, unit=""):
    metric = Metric(name="acc", better="higher", pattern=pattern, unit=unit)
    scores = read_scores([metric], None, log.encode())
    return scores.values["acc"], scores.readings["acc"]


@st.composite
def written_numbers(draw):
    """A number as some program writes it, and what that stands for."""
    number = draw(st.floats(-1e9, 1e9) | st.floats(-1, 1) | st.integers(-(10**7), 10**7))
    style = draw(st.sampled_from(["", "g", ".2f", ".0f", ".3e", ".1E", "+.4f", ",.2f", ",.0f"]))
    text = format(number, style)
    meant = float(text.replace(",", ""))
    thousands, point = draw(st.sampled_from([",.", ",.", ".,", " ,", "'.", "_.", "\u202f,"]))
    text = text.translate({ord(","): thousands, ord("."): point})
    text = draw(st.sampled_from([text, text.replace("-", "−")]))
    if thousands == "." and text.count(".") == 1 and "," not in text:
        meant = float(text.replace("−", "-"))  # Nothing tells 1.234 from a decimal.
    return draw(st.sampled_from(["{}", "{}", "tensor({})", "[{}]", "{}."])).format(text), meant


@QUICK
@given(written_numbers(), PATTERNS, st.sampled_from(["", "acc: 0.123\n"]))
def test_the_last_number_is_read_whole_or_refused(written, pattern, earlier):
    text, meant = written
    try:
        assert read(pattern, f"{earlier}acc: {text}\nDone in 3 s\n")[0] == meant
    except ScholarError as error:
        assert error.code in (Code.METRIC_INVALID, Code.METRIC_MISSING)


@QUICK
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", "g", ".3f", ".2e"]))
def test_a_plain_number_is_never_refused(number, style):
    text = format(number / 2, style)
    assert read(ANY, f"acc: 0.5\nepoch 12 acc: {text} loss: nan\n")[0] == float(text)


@pytest.mark.parametrize(
    ("pattern", "log", "value", "unit"),
    [
        (DIGITS, "acc: 1.e-05", 1e-5, ""),
        (DIGITS, "acc: 1.5D-03", 1.5e-3, ""),
        (r"acc\D*([\d.]+)", "acc: –0.5", -0.5, ""),
        (r"acc([\d.]+)", "acc1.5e-3", 1.5e-3, ""),
        (r"准确率([\d.]+)", "准确率9.5e-1", 0.95, ""),
        (r"(\d+)%", "97.5%", 97.5, "%"),
        (ANY, "acc: 850ms", 850, "ms"),
        (DIGITS, "acc: 1.2 M parameters", 1.2, "M"),
        (DIGITS, "acc: 3.1 s/it", 3.1, "s/it"),
        (DIGITS, "acc: 0.9 min: 0.1", 0.9, ""),
        (DIGITS, "acc: 0.9 saved", 0.9, ""),
        (r"time \(\w+\): (\S+)", "time (ms): 3", 3, "ms"),
        (r"^\d+,([\d.]+),", "3,0.97,0.12", 0.97, ""),
        (r"epoch \d+ (\S+)", "epoch 5 123.4", 123.4, ""),
        (r"acc: (\d+)/", "acc: 9812/10000 (98%)", 9812, ""),
        (r"acc:([\d.]+)", "{acc:0.97}", 0.97, ""),
        (ANY, "acc: tensor(0.97, device='cuda:0')", 0.97, ""),
        (r"acc: ([\d.]+) \(test\)", "acc: 0.9 (test)\nacc: 1 (train)", 0.9, ""),
        (r"^acc: (\d+\.\d+)", "acc: 0.9\ntrain acc: 1", 0.9, ""),
        (r"test.*?(\d+\.\d+)", "test acc 0.9\ntest took 3 s", 0.9, ""),
        (r"time: ([\d.]+) ms", "time: 2.5 ms\ntotal time: 35 s", 2.5, "ms"),
        (ANY, FAILED_PRINT + "acc: 0.9", 0.9, ""),
        (ANY, 'acc: 0.9\n+ print(f"acc: {acc:.4f}")\nprint("acc: %.4f" % acc)', 0.9, ""),
        (ANY, 'acc: 0.9\na.py:3: UserWarning: slow\n  print("acc: " + str(x[0]))', 0.9, ""),
        (ANY, 'acc: 0.9\n  File "a.py", line 1, in f\n    f()\nValueError: acc: 0.1', 0.9, ""),
    ],
)
def test_forms_that_are_read(pattern, log, value, unit):
    found, reading = read(pattern, log)
    assert (found, reading.unit, reading.doubts) == (value, unit, ())


@pytest.mark.parametrize(
    ("pattern", "log", "words"),
    [
        (r"([\d.]+)$", "acc: 1,234.5", "a comma"),
        (r"(\d+)$", "acc: 0,97", "a comma"),
        (DIGITS, "acc: 1.234,5", "a comma"),
        (ANY, "acc: 12 345", "a space"),
        (DIGITS, "acc: 1_000", "a separator"),
        (DIGITS, "acc: 1.234.567", "a separator"),
        (DIGITS, "acc: 1:30", "a colon"),
        (DIGITS, "acc: 1m30s", "two units"),
        (r"([\d.]+)s$", "real 1m30.5s", "two units"),
        (DIGITS, "acc: 1.2 × 10^-3", "a power"),
        (ANY, "acc: <0.001", "a bound"),
        (ANY, "acc: [0.9, 0.8]", "a list"),
        (DECIMAL, "acc: 0.8\nacc: 1", "does not match"),
        (DECIMAL, "acc: 0.8, acc: 1", "does not match"),
        (DECIMAL, "acc: 0.8\nacc: .9", "does not match"),
        (DECIMAL, "acc: 10.5\nacc:  9.5", "does not match"),
        (DIGITS, "acc: 0.8\nacc: tensor(0.9, device='cuda:0')", "does not match"),
        (DIGITS, "acc: 0.8\nacc: None", "does not match"),
        (r"acc: \d+\.\d+", "acc: 0.8\nacc: 1", "does not match"),
        (r"epoch \d+ acc: (0\.\d+)", "epoch 1 acc: 0.8\nepoch 2 acc: 1.0", "does not match"),
        (r"([\d.]+) acc", "0.8 acc\nnan acc", "does not match"),
        (r"test\nacc (\d\.\d)", "test\nacc 0.8\ntest\nacc 1", "does not match"),
        (r"acc: ([\d.]+) ms", "acc: 900 ms\nacc: 1.2 s", "does not match"),
        (r"acc: ([\d.]+)%", "acc: 80%\nacc: 0.9", "does not match"),
        (ANY, "acc: 0.8\n" + FAILED_PRINT, "a later statement that prints it failed"),
    ],
)
def test_forms_that_are_refused(pattern, log, words):
    with refused(Code.METRIC_INVALID, "`acc`", words):
        read(pattern, log)


@pytest.mark.parametrize("prefix", ["", "[rank0]: "])
def test_a_traceback_holds_no_score(prefix):
    with refused(Code.METRIC_MISSING, "`acc`"):
        read(ANY, "".join(prefix + line for line in FAILED_PRINT.splitlines(keepends=True)))


def test_a_printed_unit_must_not_contradict_the_declared_one():
    assert read(DIGITS, "acc: 2 sec", unit="seconds")[0] == 2
    assert read(DIGITS, "acc: 97%", unit="points")[0] == 97
    with refused(Code.METRIC_INVALID, "printed in ms", "`unit` is s"):
        read(DIGITS, "acc: 850 ms", unit="s")


@pytest.mark.parametrize(
    ("log", "is_doubted"),
    [
        ("[rank 1] acc: 0.8\n[rank 0] acc: 0.9", True),
        ("[default0]:acc: 0.8\n[default1]:acc: 0.9", True),
        ("acc: 0.8 (GPU 0)\nacc: 0.9 (GPU 1)", True),
        ("[rank 1] acc: 0.9\n[rank 0] acc: 0.9", False),
        ("[rank 0] acc: 0.8\n[rank 0] acc: 0.9", False),
        ("rank=0 acc: 0.8\nrank=1 acc: 0.9\noverall acc: 0.85", False),
        ("gpu 71% acc: 0.8\ngpu 93% acc: 0.9", False),
    ],
)
def test_ranks_that_disagree_are_a_doubt(log, is_doubted):
    assert read(ANY, log)[1].doubts == ("processes",) * is_doubted
