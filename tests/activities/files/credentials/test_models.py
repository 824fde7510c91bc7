"""What is sent to a model holds no credential either."""

from activities.agents.harness_folders import pin_inputs
from activities.teams.texts import WITHHELD, without_secrets
from tests.activities.files.credentials import keys as k
from tests.activities.literature.test_materials import read
from tests.activities.study.test_imports import installed, lay


def test_a_reviewer_sees_where_a_key_was():
    text = f"é = '{k.GOOGLE}'\nwandb.login(key='{k.HEX}')\nlr = 0.1\n"
    assert without_secrets(text) == f"é = '{WITHHELD}'\nwandb.login(key='{WITHHELD}')\nlr = 0.1\n"


def test_imported_material_is_read_without_its_keys(tmp_path):
    files = {"hub.py": f"login('{k.HUB}')  # 0.97", "wandb_key.txt": k.HEX}
    _, [passage] = read(tmp_path, files)
    assert passage.text == f"login('{'<credential>'.ljust(len(k.HUB), '*')}')  # 0.97"


def test_a_tasks_inputs_leave_out_files_of_credentials(tmp_path):
    folder = lay(tmp_path / "task", {"a.csv": "1,2", "kaggle.json": "{}", "deploy": k.PRIVATE})
    assert [file.path for file in pin_inputs(installed(tmp_path), folder).files] == ["a.csv"]


def test_the_engineers_shell_shows_no_key_from_the_data(open_workspace):
    hands = open_workspace({"data/.env": f"DB_PASSWORD={k.PASSWORD}\nN=25\n"}, data=["data"])
    assert hands("shell", command="cut -d= -f2 data/.env").output == "<credential>*\n25\n"
