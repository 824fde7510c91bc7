import base64
import io
import json
import random
import tarfile
import zipfile

import pytest

from activities.files.credentials.files import CredentialScreen
from tests.activities.files.credentials import keys as k

PICTURE = base64.b64encode(random.Random(1).randbytes(3000)).decode()


def objection(path, content, *not_secret):
    return CredentialScreen(not_secret).objection(
        path, content.encode() if type(content) is str else content
    )


def zipped(name, text):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return packed.getvalue()


def tarred(name, text):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


NAMES = """
    id_rsa keys/id_ed25519 id_rsa.bak deploy_key.pem .aws/credentials .netrc _netrc .pypirc .npmrc
    kaggle.json conf/secrets.yaml .streamlit/secrets.toml .git-credentials .pgpass kubeconfig
    .kube/config .docker/config.json service-account.json credentials.json client.p12 prod.env
    terraform.tfstate Secrets.YML .bash_history .zsh_history .psql_history .mysql_history
    .python_history .Rhistory cookies.txt www.lab.test_cookies.txt
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_file_of_credentials_is_known_by_its_name_whatever_it_holds(name):
    found = objection(name, "a b c")
    assert (found.reason, found.is_source) == ("a file of credentials", False)


INNOCENT = {
    "notes.txt": k.PRIVATE,
    "windows.txt": k.PRIVATE.replace("\n", "\r\n").encode("utf-16"),
    "unmarked.txt": f"token = {k.HUB}\r\n".encode("utf-16-le"),
    "cut.txt": "Mine:\n" + k.PRIVATE[:150],
    "binary.bin": k.PRIVATE_DER,
    "project-1234.json": json.dumps({"type": "service_account", "private_key": k.PRIVATE}),
    "cluster.yaml": f"user:\n  client-key-data: {base64.b64encode(k.PRIVATE.encode()).decode()}",
    "other-cluster.yaml": f"users:\n- user:\n    token: {k.PLAIN}\n",
    "account.json": json.dumps({"username": "ada", "key": k.HEX[:32]}),
    "login": f"machine api.wandb.ai\n  login user\n  password {k.HEX}\n",
    "database": f"db.lab.test:5432:runs:ada:{k.PASSWORD}",
    "aws.ini": f"[default]\naws_secret_access_key = {k.AWS_SECRET}\n",
    "users.csv": f"Access key ID,Secret access key\n{k.AWS_ID},{k.AWS_SECRET}\n",
    "requirements.txt": f"git+https://ada:{k.PASSWORD}@git.lab.test/x.git\n",
    "large.json": json.dumps({"rows": [0] * 20_000, "DB_PASSWORD": k.PASSWORD}),
    "passwords.txt": f"gpu1 ada {k.PASSWORD}\n",
    "session": "# Netscape HTTP Cookie File\n.lab.test\tTRUE\t/\tTRUE\t0\tid\tabc\n",
    "wandb_key.txt": k.HEX,
    "secrets/db": k.PASSWORD,
    "chain.pem": k.pem("CERTIFICATE", PICTURE[:64]) + k.PRIVATE,
    "explore.ipynb": k.notebook(text=[f"using {k.GITHUB}\n"]),
    "backup.zip": zipped("home/notes.txt", k.PRIVATE),
    "backup.tar.gz": tarred("home/.netrc", "a b c"),
    "state.pkl": b"\x80\x04\0\0" + k.STRIPE.encode() + b"\0\x94.",
}


@pytest.mark.parametrize("name", INNOCENT)
def test_one_under_an_innocent_name_is_known_by_its_content(name):
    assert objection(name, INNOCENT[name]).is_source is False


LINES = {
    k.HUB: 'login(token="%s")',
    k.GITHUB: "# %s",
    k.OPENAI: "client = OpenAI(api_key='%s')",
    k.AWS_ID: 'ID = "%s"',
    k.AWS_SECRET: 'os.environ["AWS_SECRET_ACCESS_KEY"] = "%s"',
    k.GOOGLE: 'maps = "%s"',
    k.HEX: 'wandb.login(key="%s")',
    k.PLAIN: 'key = os.environ.get("SERVICE_API_KEY", "%s")',
    k.PLAIN[::-1]: 'headers = {"Authorization": "Bearer %s"}',
    k.PLAIN * 2: 'notify("https://discord.com/api/webhooks/1234/%s")',
    k.PASSWORD: 'connect("postgresql://ada:%s@db.lab.test/runs")',
    k.PASSWORD + "x": 'password = "%s"',
    k.PASSWORD + "a": 'os.system("sshpass -p %s scp ada@gpu1:x .")',
    k.PASSWORD + "b": 'os.system("mysql -u ada -p%s runs")',
    k.PASSWORD + "c": 'os.system("curl -s -u ada:%s $URL")',
    k.PASSWORD + "d": 'requests.get(url, auth=("ada", "%s"))',
    k.PASSWORD + "e": 'smtp.login("ada@lab.test","%s")',
    k.PASSWORD + "f": "HTTPBasicAuth(user, '%s')",
}


@pytest.mark.parametrize("key", LINES, ids=list(LINES.values()))
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_key_in_source_code_is_named_by_its_line_and_can_be_declared_none(key, end):
    source = f"import os{end}{end}{LINES[key] % key}"
    found = objection("lib/train.py", source + end)
    assert found.is_source and str(found).startswith("lib/train.py, line 3 (")
    assert key[4:12] not in str(found)
    assert objection("lib/train.py", f"{source}  # scholar: not a secret{end}") is None
    assert objection("lib/train.py", f"# scholar: not a secret{end}{source}")
    assert objection("lib/train.py", source, "lib/") is None
    assert objection("lib/train.py", source, "other.py")


def test_a_script_with_no_suffix_and_a_notebooks_cell_are_source_code():
    assert objection("launch", f"#!/bin/sh\nexport WANDB_API_KEY={k.HEX}\n").is_source
    assert objection("a.ipynb", k.notebook(f'api_key = "{k.PLAIN}"')).is_source


def test_a_private_key_in_code_is_marked_on_its_first_line():
    head, _, rest = k.PRIVATE.partition("\n")
    lines = "".join(f'    "{line}\\n"\n' for line in rest.splitlines())
    assert objection("t.py", f'KEY = ("{head}\\n"\n{lines})').is_source
    assert objection("t.py", f'KEY = ("{head}\\n"  # scholar: not a secret\n{lines})') is None


ORDINARY = {
    "id_rsa.pub": k.PUBLIC_SSH,
    "public.pem": k.PUBLIC,
    "cacert.pem": "# Roots\n" + k.pem("CERTIFICATE", PICTURE[:640]),
    "secrets.py": "import os\napi_key = os.environ['API_KEY']\ntoken = get_token(args2)\n",
    "secrets.example.yaml": "api_key: YOUR_API_KEY\npassword: changeme\ntoken: ${HF_TOKEN}\n",
    "README.md": f"export HF_TOKEN=hf_{'x' * 34}\npostgres://user:password@localhost/db\n",
    "aws.py": "ID = 'AKIA" + "IOSFODNN7EXAMPLE'",
    "uv.lock": f'hash = "sha256:{k.HEX}{k.HEX[:24]}"\nrev = "{k.HEX}"\n',
    "package-lock.json": json.dumps({"js-tokens": {"integrity": f"sha512-{PICTURE[:86]}=="}}),
    "tokenizer.json": json.dumps({"unk_token": "<unk>", "vocab": {"token": 1, "password": 2}}),
    "special_tokens_map.json": json.dumps({"pad_token": "<|reserved_special_token_250|>"}),
    "tokens.txt": "the\nof\nand\n",
    "answers.key": "1 A\n2 C\n3 B\n",
    "samples.json": json.dumps([{"token": k.HEX[:32], "sample_token": k.HEX[8:]}]),
    "plots.ipynb": k.notebook(data={"image/png": f"{PICTURE}/{k.GOOGLE}/{PICTURE}"}),
    "style.css": "#sk-container-id-1 div.sk-toggleable__label-arrow-20 {}",
    "typed.py": "def sign(private_key: Ed25519PrivateKey, password: str): ...",
    "parse.py": "HEADER = '-----BEGIN RSA PRIVATE" + " KEY-----'\nassert HEADER",
    "cache.py": f'CACHE_KEY = "{k.HEX}"\nMAX_TOKENS = 512\nrevision = "{k.HEX}"',
    "weights.bin": random.Random(2).randbytes(200_000),
    "data.zip": zipped("a.csv", "1,2\n"),
    "damaged.tar.gz": b"\x1f\x8bnot an archive",
    "client.py": 'get(auth=("user", "password")); a.login("test", "test"); a.login(user, word)',
    "test_login.py": 'login("john", "johnpassword"); get(auth=("grafana", "grafana"))',
    "fetch.sh": 'sshpass -p "$PW" ssh a\nmysql -u a -p results -P3306\ncurl -u "$USER:$PW" $URL',
    "helpers.py": 'check_auth(client, "Anthropic"); after_login(request, "dashboard")',
    "history.json": '{"loss": [0.5]}',
    "train_history.txt": "0.5",
    "common_passwords.txt": "monkey1\ndragon\n" * 1000,
    "empty.py": "",
    "serve.md": "curl -H 'X-API-Key: mysecretkey' http://localhost:5000/v1\n",
    "chats.jsonl": f'{{"reply": "Here is a strong password: {k.PASSWORD}"}}\n' * 1000,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files_pass(name):
    assert objection(name, ORDINARY[name]) is None
