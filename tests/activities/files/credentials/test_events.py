import re

import pytest
import tomli_w

from activities.files.credentials.events import (
    refuse_credentials,
    screen_study,
    without_credentials,
)
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem
from domain.process.commands import FailAssignment, StopProject
from domain.study.study_file import StudyLimits, parse_study
from tests.activities.files.credentials import keys as k


def source(experiment=(), **tables):
    usual = {
        "command": ["python", "train.py"],
        "seeds": 2,
        "arms": {"baseline": [], "other": ["--other"]},
        "metrics": [{"name": "score", "better": "higher"}],
    }
    study = {"name": "A", "brief": {"problem": "Why?"}, "experiment": usual | dict(experiment)}
    return tomli_w.dumps(study | tables)


def screened(text):
    return screen_study(parse_study(text.encode(), StudyLimits()), text.encode())


WRITTEN = {
    "env.HF_TOKEN": (k.HUB, source({"env": {"HF_TOKEN": k.HUB}})),
    "env.INNOCENT": (k.GITHUB, source({"env": {"INNOCENT": k.GITHUB}})),
    "env.wandb_api_key": (k.HEX, source({"env": {"wandb_api_key": k.HEX}})),
    "env.PGPASSWORD": ("open sesame", source({"env": {"PGPASSWORD": "open sesame"}})),
    "env.PROXY": (k.PASSWORD, source({"env": {"PROXY": f"http://ada:{k.PASSWORD}@proxy:80"}})),
    "command": (k.PLAIN, source({"command": ["python", "train.py", "--api-key", k.PLAIN]})),
    "arms.b.args": (k.PLAIN, source({"arms": {"baseline": [], "b": [f"--token={k.PLAIN}"]}})),
    "matrix.m.value": (k.OPENAI, source({"matrix": {"m": [k.OPENAI]}, "command": ["run", "{m}"]})),
    "brief.problem": (k.HUB, source(brief={"problem": f"Does {k.HUB} work?"})),
}


@pytest.mark.parametrize("field", WRITTEN)
def test_a_key_in_study_toml_is_refused_and_can_be_declared_none(field):
    key, text = WRITTEN[field]
    with pytest.raises(ScholarError) as refusal:
        screened(text)
    message, line = refusal.value.message, text[: text.index(key)].count("\n") + 1
    assert refusal.value.code is Code.CREDENTIAL_FOUND and key[3:] not in message
    assert f"line {line}:" in message and f"{field}`" in message and "`secrets" in message

    [fingerprint] = re.findall(r'add "(\w+)" to `not_secret`', message)
    assert screened(f'not_secret = ["{fingerprint}"]\n{text}') == (fingerprint,)
    marked = re.sub(f"{key}.*", r"\g<0> # scholar: not a secret", text)
    assert screened(marked) == (fingerprint,)


def test_ordinary_variables_and_arguments_pass():
    env = {
        "TOKENIZERS_PARALLELISM": "false",
        "MAX_TOKENS": "512",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "PAD_TOKEN": "endoftext_marker",
        "OPENAI_API_KEY": "EMPTY",
        "HF_TOKEN_PATH": "~/.cache/huggingface/token",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/keys/gcp.json",
        "SSH_PRIVATE_KEY": "~/.ssh/deploy_2024",
        "SORT_KEY": "val_loss_top5",
        "REVISION": k.HEX,
        "DATABASE": "postgresql://postgres:postgres@localhost/runs",
    }
    command = ["python", "t.py", "--max-new-tokens", "256", "--key", "val/acc1", "--token", "cls"]
    assert screened(source({"env": env, "command": command})) == ()


def test_a_persons_reason_is_refused_and_a_workers_text_is_masked():
    with pytest.raises(ScholarError, match="`reason` holds what looks like a credential"):
        refuse_credentials(StopProject(reason=f"{k.GITHUB} expired"), ())
    problem = Problem(code=Code.MODEL_REFUSED, message=f"it said: bad key {k.OPENAI}.")
    report = without_credentials(FailAssignment(assignment="a", problem=problem), ())
    assert re.fullmatch(r"it said: bad key <credential>\*+\.", report.problem.message)
