import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.files.credentials.logs import LiveLog, LogMask
from activities.portable.supervisor.log import Mask
from domain.core.values import Tree
from domain.credentials.contents import values_in
from tests.activities.files.bench import RUNNERS
from tests.activities.files.credentials import keys as k

PRINTED = [
    (k.HUB, "\x1b[1m%s\x1b[0m"),
    (k.OPENAI, "Namespace(api_key='%s', lr=0.1)"),
    (k.HEX, "environ({'WANDB_API_KEY': '%s'})"),
    (k.AWS_SECRET, "AWS_SECRET_ACCESS_KEY=%s"),
    (k.PASSWORD, "DB_PASSWORD=%s"),
    ("sunshine", "{'SMTP_PASSWORD': '%s'}"),
    (k.PASSWORD, "connecting to mysql://ada:%s@db/runs"),
    (k.PLAIN, "GET /v1?api_key=%s&page=2"),
    (k.PLAIN, "+ python train.py --token %s"),
    (k.STRIPE, "\0\xfe %s"),
]
NUMBERS = st.builds(
    format,
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["", ".4f", ".20f", ".12e", ",.1f", ".2%", ".0f"]),
)
LABELS = st.sampled_from(
    ["token", "loss_per_token", "API_KEY", "password", "secret", "--token", "Bearer", "wandb_key"]
)


@pytest.mark.parametrize(("key", "line"), PRINTED, ids=[repr(line) for _, line in PRINTED])
def test_a_credential_is_masked_and_nothing_else_moves(key, line):
    before, after = (part.encode("latin-1") for part in f"a 0.5\n{line}\nb 0.7".split("%s"))
    masked = LogMask().apply(before + key.encode() + after)
    label = b"<credential>" if len(key) >= 12 else b""
    assert masked == before + label.ljust(len(key), b"*") + after
    assert LogMask().apply(masked) == masked


def test_a_private_key_cut_short_hides_no_score_after_it():
    log = f"{k.PRIVATE[:150]}\nscore: 0.5\n{k.PRIVATE}score: 0.75\n".encode()
    masked = LogMask().apply(log).decode()
    assert not any(line[:20] in masked for line in k.PRIVATE.splitlines()[1:-1])
    assert re.findall(r"score: (\S+)", masked) == ["0.5", "0.75"]


def test_json_stays_json():
    masked = LogMask().apply(json.dumps({"key": k.PRIVATE, "score": 0.5}).encode())
    assert json.loads(masked)["score"] == 0.5 and k.PRIVATE[40:70].encode() not in masked


@given(LABELS, st.sampled_from(["=", ": ", " ", '": "']), NUMBERS, st.sampled_from(["", "ms", ","]))
def test_no_number_is_masked_whatever_it_is_called(label, sign, number, unit):
    line = f"{label}{sign}{number}{unit}\n".encode()
    known = {value.encode() for value in values_in(f"PASSWORD={number}".encode())}
    assert LogMask(known).apply(line) == line


@given(NUMBERS, st.data())
def test_a_secret_that_is_a_piece_of_a_number_leaves_the_number_whole(number, data):
    number = number.replace(",", "").strip("-%")
    start = data.draw(st.integers(0, len(number) - 1))
    piece = number[start : data.draw(st.integers(start + 1, len(number)))]
    line = f"pin {piece} got: {number}\n".encode()
    cut, mask = data.draw(st.integers(0, len(line))), Mask(piece.encode(), b"#")
    masked = mask.feed(line[:cut], False) + mask.feed(line[cut:], True)
    assert masked == f"pin # got: {'#' if piece == number else number}\n".encode()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_credentials_of_a_dotenv_file_are_known(end):
    lines = [f"export DB_PASS='{k.PASSWORD}'", f"SERVICE={k.PLAIN}  # ours", "MODEL=resnet50"]
    lines += ["MAX_TOKENS=512", "PIN_SECRET=12345678", "ROOT=/data/imagenet2012", "USE_TOKEN=true"]
    assert values_in(end.join(lines).encode("utf-16")) == {k.PASSWORD, k.PLAIN}


@given(st.integers(0, 110), st.integers(0, 110))
def test_a_log_that_is_followed_gives_the_start_of_what_is_stored(written, offset):
    whole = f"epoch 1\ntoken {k.HUB} and {k.PASSWORD}\nepoch 2\n".encode()
    mask = LogMask({k.PASSWORD.encode()})
    live = io.BufferedReader(LiveLog(io.BytesIO(whole[:written]), mask), 16)
    live.seek(offset)
    shown = b"".join(iter(lambda: live.read(7), b""))
    assert mask.apply(whole)[offset:].startswith(shown)
    assert len(shown) >= whole[:written].rfind(b"\n") + 1 - offset


@RUNNERS
def test_what_a_job_prints_from_a_dotenv_file_is_in_nothing_that_is_kept(bench, runner):
    bench.write({"conf/.env": f"DB_PASSWORD={k.PASSWORD}\nHF_TOKEN={k.HUB}\nEPOCHS=25\n"})
    script = """
        import json, os
        values = [line.split("=")[1] for line in open("conf/.env").read().split()]
        print(*values, "score: 0.25")
        output = os.environ["SCHOLAR_OUTPUT"]
        json.dump({"config": values, "loss": 25}, open(output + "/metrics.json", "w"))
        open(output + "/" + values[1], "w")
    """
    run = bench.run(script, runner=runner, data=["conf/.env"])
    assert run.values == {"score": 0.25, "loss": 25}
    assert re.fullmatch(r"(<credential>\*+ ){2}25 score: 0.25\n", bench.log(run))
    kept = b"".join(map(bench.blobs.read, (run.metrics, run.outputs))).decode()
    assert k.HUB not in kept and k.PASSWORD not in kept
    assert len(bench.blobs.read_value(run.outputs, Tree).files) == 2


def test_a_numeric_secret_does_not_change_a_score(bench):
    script = "import os; print('pin', os.environ['PIN']); print('score: 0.912345678')"
    run = bench.run(script, secrets=["PIN"], values={"PIN": "12345678"})
    assert bench.log(run) == "pin <secret PIN>\nscore: 0.912345678\n"
    assert run.values == {"score": 0.912345678}
