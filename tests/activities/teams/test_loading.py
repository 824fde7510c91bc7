import os

import pytest

from activities.settings.teams import TeamSettings
from activities.teams.discovery import BUNDLED, discover, find_team
from activities.teams.loading import load_team
from activities.teams.new_teams import STARTER, write_team
from domain.core.errors import Code, ScholarError
from domain.core.values import canonical_json
from domain.teams.skills import skill_text
from domain.teams.team import Team
from tests.activities.teams.folders import CHECKER, LEAD, ROUTE, team_in, write

SETTINGS = TeamSettings()


def refusal(call, *arguments):
    with pytest.raises(ScholarError) as caught:
        call(*arguments)
    return caught.value


def checker(**changes):
    return {"experts": [LEAD, CHECKER | changes]}


def route(**changes):
    return {"escalations": [ROUTE | changes]}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"name": "other"}, "`name`"),
        ({"name": "Duo"}, "`name`"),
        ({"name": ...}, "`name` is required"),
        ({"description": " "}, "`description`"),
        ({"description": "a | b"}, "`description`"),
        ({"description": "a\u2028b"}, "`description`"),
        ({"description": "a" * 501}, "`description`"),
        ({"description": "\ud800"}, "`description`"),
        ({"description": 3}, "`description`"),
        ({"whenToUse": "a\nb"}, "`whenToUse`"),
        ({"when_to_use": "Now"}, "nearest valid key is `whenToUse`"),
        ({"workflow": "debate"}, "`workflow`"),
        ({"reportLanguage": "fr"}, "`reportLanguage`"),
        ({"experts": []}, "`experts`"),
        ({"experts": [LEAD, *(CHECKER | {"id": f"e{n}"} for n in range(8))]}, "`experts`"),
        ({"experts": {"lead": LEAD}}, "`experts`"),
        ({"experts": [LEAD, "checker"]}, "`experts[2]`"),
        ({"experts": [CHECKER]}, "`experts`"),
        (checker(role="coordinator"), "`experts`"),
        (checker(role="chair"), "`experts[2].role`"),
        (checker(id="lead"), "`experts[2].id`"),
        (checker(id="a_b"), "`experts[2].id`"),
        (checker(model="x"), "`experts[2].model`"),
        (checker(modelHint=""), "`experts[2].modelHint`"),
        (checker(card="/cards/checker.md"), "`experts[2].card`"),
        (checker(card="C:checker.md"), "`experts[2].card`"),
        (checker(card="a\0.md"), "`experts[2].card`"),
        (checker(card="../outside.md"), "`experts[2].card`"),
        (route(to="nobody"), "`escalations[1].to`"),
        (route(to="checker"), "`escalations[1].to`"),
        (route(**{"from": "nobody"}), "`escalations[1].from`"),
        (route(when="a|b"), "`escalations[1].when`"),
        (route(priority="P3"), "`escalations[1].priority`"),
        (route(why="x"), "`escalations[1].why`"),
    ],
)
def test_a_broken_manifest_is_refused_with_its_file_and_field(tmp_path, changes, field):
    write(tmp_path, {"outside.md": "Not the team's."})
    error = refusal(load_team, team_in(tmp_path, **changes), SETTINGS)
    assert error.code is Code.INVALID_TEAM
    assert "team.json" in error.message and field in error.message


def link_outside(path):
    path.symlink_to(write(path.parents[2], {"outside.md": "Private."}) / "outside.md")


CARD = "cards/checker.md"


@pytest.mark.parametrize(
    ("file", "content", "code", "said"),
    [
        ("team.json", None, Code.TEAM_READ_FAILED, "cannot be read"),
        ("team.json", "", Code.INVALID_TEAM, "is empty"),
        ("team.json", "[]", Code.INVALID_TEAM, "one object"),
        ("team.json", '{"a": 1,}', Code.INVALID_TEAM, "no comma"),
        ("team.json", "{\n// why\n}", Code.INVALID_TEAM, "no comments"),
        ("team.json", "{“name”: 1}", Code.INVALID_TEAM, "straight double quotes"),
        ("team.json", '{"name": "a", "name": "b"}', Code.INVALID_TEAM, "`name` is given twice"),
        pytest.param("team.json", "[" * 100_000, Code.INVALID_TEAM, "not valid JSON", id="deep"),
        ("team.json", "{}".encode("utf-16"), Code.TEAM_READ_FAILED, "UTF-8"),
        (CARD, None, Code.CARD_READ_FAILED, "`experts[2].card`"),
        (CARD, os.mkdir, Code.CARD_READ_FAILED, "not a regular file"),
        (CARD, os.mkfifo, Code.CARD_READ_FAILED, "not a regular file"),
        (CARD, link_outside, Code.INVALID_TEAM, "outside the team's folder"),
        (CARD, "检查".encode("gbk"), Code.CARD_READ_FAILED, "UTF-8"),
        (CARD, "a\r\n  ````\r\n", Code.INVALID_TEAM, "line 2"),
        pytest.param(CARD, "a" * (32 * 1024 + 1), Code.INVALID_TEAM, "max_card_size", id="card"),
        pytest.param("TEAM.md", "a" * (2**16 + 1), Code.INVALID_TEAM, "conventions", id="long"),
        ("TEAM.md", link_outside, Code.INVALID_TEAM, "outside the team's folder"),
    ],
)
def test_a_broken_file_is_refused_by_name(tmp_path, file, content, code, said):
    folder = team_in(tmp_path / "teams")
    (folder / file).unlink(missing_ok=True)
    if callable(content):
        content(folder / file)
    elif content is not None:
        write(folder, {file: content})
    error = refusal(load_team, folder, SETTINGS)
    assert error.code is code
    assert file in error.message and said in error.message


def test_a_team_saved_on_windows_is_the_same_team(tmp_path):
    clean, saved = team_in(tmp_path / "a"), team_in(tmp_path / "我的 团队")
    for path in (p for p in saved.rglob("*") if p.is_file()):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    team = load_team(saved, SETTINGS)
    assert team == load_team(clean, SETTINGS) == Team.model_validate_json(canonical_json(team))
    assert (team.manifest.language, team.cards["checker"]) == ("zh", "You check.\n检查。")


def test_the_lowest_rank_wins_and_only_the_winner_is_opened(tmp_path):
    here = write(tmp_path / "repo", {".git/HEAD": "", "src/a": ""}) / "src"
    roots = [tmp_path / "repo/.dsh/experts", tmp_path / "shared", tmp_path / "dsh/experts"]
    folders = [team_in(root, "paper-review", description=str(n)) for n, root in enumerate(roots)]
    places = here, TeamSettings(folders=[str(roots[1])]), tmp_path / "dsh"
    sources = [candidate.source for candidate in discover(*places)["paper-review"]]
    assert sources == ["project", "configured", "user", "bundled"]

    write(folders[1], {"team.json": "broken"})
    assert find_team("paper-review", *places).manifest.description == "0"
    folders[0].rename(tmp_path / "gone")
    assert str(folders[1]) in refusal(find_team, "paper-review", *places).message
    assert "paper-review, web-review" in refusal(find_team, "nobody", *places).message


def test_a_root_that_cannot_be_listed_is_an_error(tmp_path):
    (tmp_path / "experts").symlink_to("experts")
    assert refusal(discover, tmp_path, SETTINGS, tmp_path).code is Code.DISCOVERY_FAILED


@pytest.mark.parametrize("folder", [STARTER, BUNDLED / "paper-review", BUNDLED / "web-review"])
def test_a_shipped_team_can_be_copied_and_composes_into_five_parts(tmp_path, folder):
    team = load_team(folder, SETTINGS)
    write_team(tmp_path / "mine", team)
    copy = load_team(tmp_path / "mine", SETTINGS)
    assert copy == team.but(manifest=team.manifest.but(name="mine"))
    assert refusal(write_team, tmp_path / "mine", team).code is Code.FILE_EXISTS

    text = skill_text(copy)
    titles = ("Roster", "Cards", "Escalations", "Workflow", "Team conventions")
    places = [text.index(f"\n## {title}\n") for title in titles]
    assert places == sorted(places)
    assert all(f"````markdown\n{card}\n````" in text for card in team.cards.values())
    assert all(route.when in text for route in team.manifest.escalations)
    assert text.endswith(f"{team.conventions}\n")
