import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.core.errors import Code, ScholarError
from domain.core.values import canonical_json, digest
from domain.study.plans import fill
from domain.study.study_file import StudyLimits, parse_study
from tests.domain.stories import experiment, refused, submission

CLEAN = """\
name = "Shifted copies"
[brief]
problem = \"\"\"Does it help?
Or not?\"\"\"
[idea]
hypothesis = "It helps."
[experiment]
command = ["python", "train.py", "--seed", "{seed}"]
seeds = [11, 23]
timeout = "10m"
[experiment.arms]
baseline = ["--shift", "0"]
shifted = ["--shift", "1"]
[[experiment.metrics]]
name = "accuracy"
better = "higher"
"""


def parse(text):
    return parse_study(text if isinstance(text, bytes) else text.encode(), StudyLimits())


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"10m"', "600"),
        CLEAN.replace('"10m"', '"9 min 60s"'),
        CLEAN.replace('"0"', "0").replace('"1"', "1"),
        CLEAN.replace('"Shifted copies"', '" Shifted copies "'),
    ],
)
def test_files_as_people_save_them_read_the_same(saved):
    assert parse(saved) == parse(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "timeout",
            "timout",
            "unknown key `experiment.timout`. The nearest valid key is `experiment.timeout`",
        ),
        ("better", "beter", "`experiment.metrics[1].better`"),
        ("[idea]", "[ideas]", "The nearest valid key is `idea`"),
        ("[11, 23]", "[11, 11]", "seed 11 is repeated"),
        ("[11, 23]", "[11]", "at least two seeds"),
        ("[11, 23]", "1", "at least two seeds"),
        ("[11, 23]", "[11, 2.5]", "`experiment.seeds[2]`"),
        ("[11, 23]", "10000000000", "a count of seeds"),
        ('shifted = ["--shift", "1"]', "", "add an arm"),
        ("shifted =", '" baseline" =', "`baseline` is given twice"),
        ('["python", "train.py", "--seed", "{seed}"]', '"python train.py"', "list its words"),
        ('"10m"', '"10 mins or so"', "not a duration"),
        ('"higher"', '"bigger"', "'higher' or 'lower', not 'bigger'"),
        ('"higher"', '"higher"\npattern = "(a"', "not a regular expression"),
        ('"higher"', '"higher"\npattern = "(\\d+)"', "single quotes"),
        ('"higher"', '"higher"\nexpected = 0.9', "`expected` and `tolerance` together"),
        ('"higher"', '"higher"\nmargin = nan', "`experiment.metrics[1].margin`"),
        ('"It helps."', "“It helps.”", "curly quotes"),
        ("\n", "\r", "bare carriage return"),
        ('name = "Shifted', '```toml\nname = "Shifted', "backticks"),
        ("seeds = ", "seeds =\N{NO-BREAK SPACE}", "unusual space"),
        ('"10m"', "10m", "Put text in quotes"),
        ('"Shifted copies"', '"The \\beta effect"', "single quotes"),
        ('"It helps."', '"The \\beta term helps."', "single quotes"),
        ("seeds =", 'compare = [["shfted", "baseline"]]\nseeds =', "Nearest: `shifted`"),
        ("seeds =", 'matrix = {dataset = ["a", "b"]}\nseeds =', "`{dataset}` is in no command"),
        ("seeds =", 'matrix = {seed = ["a", "b"]}\nseeds =', "already filled in"),
        ("seeds =", 'secrets = ["K"]\nenv = {K = "v"}\nseeds =', "`K` is a secret"),
        ("seeds =", 'secrets = ["hf_abc-123"]\nseeds =', "names of variables"),
    ],
)
def test_a_fault_is_named_with_its_key(old, new, said):
    message = refused(Code.INVALID_STUDY, parse, CLEAN.replace(old, new))

    assert message.startswith("study.toml") and said in message
    assert "hf_abc" not in message


def test_a_misspelt_key_in_a_named_experiment_is_placed():
    named = CLEAN.replace("[experiment", "[experiments.seeds").replace("timeout", "timout")

    assert "is `experiments.seeds.timeout`" in refused(Code.INVALID_STUDY, parse, named)


def test_another_encoding_is_named():
    assert "Save the file as UTF-8" in refused(Code.INVALID_STUDY, parse, CLEAN.encode("utf-16"))


def test_input_past_a_limit_is_refused_before_it_is_expanded():
    values = list(range(300))
    huge = CLEAN.replace('"{seed}"', '"{a}{b}{c}"').replace(
        "seeds =", f"matrix = {{a = {values}, b = {values}, c = {values}}}\nseeds ="
    )

    assert "108,000,000 jobs" in refused(Code.LIMIT_EXCEEDED, parse, huge)
    refused(Code.LIMIT_EXCEEDED, parse, CLEAN + "#" * 2**20)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(max_size=6))
def test_any_edit_gives_a_study_or_a_coded_error(at, cut, inserted):
    try:
        study = parse(CLEAN[:at] + inserted + CLEAN[at + cut :])
    except ScholarError as error:
        assert error.code.refuses_input
    else:
        assert len(digest(study)) == 64


def test_only_known_braces_are_filled_and_only_once():
    values = {"seed": "7", "arm": "{seed}"}

    assert (
        fill("{seed} {arm} ${seed} {other} {'a': 1}", values) == "7 {seed} ${seed} {other} {'a': 1}"
    )


def test_a_matrix_makes_a_condition_of_each_combination_in_the_order_written():
    written = experiment(
        command=["run", "d={set}", "lr={lr}"], matrix={"set": ["b", "a"], "lr": [0.1]}
    )
    [design] = submission(experiment=written).plan.experiments

    assert [c.label for c in design.conditions] == ["set=b, lr=0.1", "set=a, lr=0.1"]
    assert design.invocation("set=a, lr=0.1", "shifted", 3).argv == (
        "run",
        "d=a",
        "lr=0.1",
        "--shift",
        "1",
    )


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_canonical_json_hashes_the_same_after_being_read_back(number):
    import json

    written = canonical_json({"value": number})
    assert canonical_json(json.loads(written)) == written
