from tests.activities.teams.folders import write
from workers.stack.client import running_stack


def test_a_team_is_written_listed_and_checked_with_no_stack(own_lab):
    repository = write(own_lab.root / "repo", {".git/HEAD": ""})
    here = {"cwd": repository, "env": {"DSH_HOME": str(own_lab.root / "dsh")}}
    folder = repository / ".dsh/experts/grant-review"

    assert own_lab.json("team", "new", "grant-review", **here)["folder"] == str(folder)
    assert own_lab.json("team", "validate", ".", cwd=folder)["valid"]
    (folder / "experts/clarity.md").unlink()
    broken, *others = own_lab.json("team", "list", status=2, **here)
    assert (broken["source"], broken["error"]["code"]) == ("project", "CARD_READ_FAILED")
    assert [(row["name"], row["error"]) for row in others] == [
        ("paper-review", None),
        ("web-review", None),
    ]
    assert "cannot name a team" in own_lab.refusal("team", "new", "../up", **here)
    assert running_stack(own_lab.home) is None
