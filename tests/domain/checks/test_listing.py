import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.checks.listing import list_tasks
from domain.checks.manifests import SourceFiles
from domain.checks.planning import plan_checks

SOURCE = "0" * 64
SAVED = {
    "as typed": lambda text: text.encode(),
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}
MAKEFILE = """\
PY := python3
.PHONY: check lint test
check: lint test
lint:
\truff check .
test: # the suite
\t$(PY) -m pytest \\
\t  -q
format:
\truff format .
test-watch:
\tptw
out.bin: in.c
\tcc $<
"""
JUSTFILE = """\
set shell := ["bash", "-c"]
test *args:
    cargo test {{args}}
lint target:
    lint {{target}}
[private]
typecheck:
    tsc
"""
PYPROJECT = """\
[tool.pytest.ini_options]
[tool.mypy]
[tool.ruff]
[tool.poe.tasks]
lint-docs = "vale docs"
fix = "ruff check --fix"
"""
SCRIPTS = {"pretest": "x", "test": "vitest", "lint": "eslint --fix", "test:types": "tsc"}


def listed(files, save=SAVED["as typed"]):
    return list_tasks(SourceFiles(files, lambda path: save(files[path])))


def planned(listing, *choice):
    return [task.id for task in plan_checks(listing, SOURCE, *choice).tasks]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("files", "automatic", "others"),
    [
        (
            {"Makefile": MAKEFILE, "pyproject.toml": "[tool.ruff]\n"},
            ["make:lint", "make:test"],
            ["make:check", "make:format", "make:test-watch", "python:ruff"],
        ),
        ({"justfile": JUSTFILE}, ["just:test"], ["just:lint"]),
        (
            {"pyproject.toml": PYPROJECT, "tox.ini": "[tox]\nenvlist = py{311,312}\n"},
            ["poe:lint-docs", "python:ruff", "python:mypy", "python:pytest"],
            ["poe:fix", "tox:py311", "tox:py312"],
        ),
        (
            {"package.json": json.dumps({"scripts": SCRIPTS}, indent=2)},
            ["npm:test:types", "npm:test"],
            ["npm:lint"],
        ),
        (
            {"noxfile.py": "import nox\n@nox.session(python=False)\ndef tests(s): ...\n"},
            ["nox:tests"],
            [],
        ),
        ({"test_model.py": "print(evaluate())\n"}, [], []),
    ],
)
def test_checks_are_planned_and_what_writes_or_waits_is_not(files, automatic, others, saved):
    listing = listed(files, SAVED[saved])

    assert not listing.problems
    assert planned(listing) == automatic
    assert [task.id for task in listing.tasks if not task.automatic] == others


def test_the_options_file_overrides_what_names_suggest():
    options = '[tasks."make:smoke"]\npurpose = "test"\nneeds = ["make:data"]\n'
    files = {"Makefile": "smoke:\n\tx\ndata:\n\tx\n", "scholar-checks.toml": options}

    assert planned(listed(files)) == ["make:data", "make:smoke"]
    [problem] = listed(files | {"Makefile": "smoke:\n\tx\ndate:\n\tx\n"}).problems
    assert problem.code == "INVALID_MANIFEST" and "Did you mean make:date?" in problem.message


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Makefile", "test:\n    pytest\n", "line 2"),
        ("justfile", "test: gone\n", "`gone`"),
        ("package.json", '{"workspaces": ["../*"]}', "outside the folder"),
        ("pyproject.toml", "[tool.ruff\n", "line 1"),
        ("noxfile.py", "def (", "noxfile.py is broken"),
        ("scholar-checks.toml", 'outputs = ["."]', "not a part of the repository"),
    ],
)
def test_a_broken_manifest_is_named_and_hides_no_other(name, text, words):
    other = {"justfile" if name == "Makefile" else "Makefile": "lint:\n\ttrue\n"}
    listing = listed({name: text} | other)

    assert [words in problem.message for problem in listing.problems] == [True]
    assert [task.name for task in listing.tasks] == ["lint"]


@given(
    st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)).filter(lambda pair: pair[0] < pair[1])),
    st.integers(0, 5),
)
def test_a_change_plans_its_dependents_with_each_build_before_what_needs_it(edges, changed):
    files = {"package.json": json.dumps({"workspaces": ["p/*"], "scripts": {"lint": "x"}})}
    for n in range(6):
        needs = {f"n{other}": "*" for user, other in edges if user == n}
        package = {"name": f"n{n}", "scripts": {"build": "x", "test": "x"}, "dependencies": needs}
        files[f"p/{n}/package.json"] = json.dumps(package)
    affected = {changed}
    for n in reversed(range(6)):
        affected |= {n for user, other in edges if user == n and other in affected}

    order = planned(listed(files), "verify", [f"p/{changed}/a.js"])

    assert {int(id[-1]) for id in order if id.startswith("npm:test")} == affected
    assert order[-1] == "npm:lint"
    for user, other in (edge for edge in edges if edge[0] in affected):
        assert order.index(f"npm:build@p/{other}") < order.index(f"npm:test@p/{user}")
