import pytest

from domain.snapshots.makefiles import dependencies

FILES = ["a.in", "a.out", "b.in", "lib/c.out", "lib/c.in", "sim"]


@pytest.mark.parametrize(
    ("text", "folder", "pair"),
    [
        ("a.out: \\\n  a.in | order # why\n\tcp x: y", "", ("a.out", "a.in")),
        ("IN := a.in\nOUT = ./a.out\n$(OUT): ${IN}", "", ("a.out", "a.in")),
        ("%.out: %.in", "", ("lib/c.out", "lib/c.in")),
        (".in.out:", "", ("a.out", "a.in")),
        ("IN = $(wildcard *.in)\n$(IN:.in=.out): %.out: %.in", "", ("a.out", "a.in")),
        ("a.out: *.in", "", ("a.out", "b.in")),
        ("c.out: ../a.in", "lib", ("lib/c.out", "a.in")),
        ("", "", ("sim", "sim.c")),
    ],
)
def test_a_target_is_paired_with_what_it_is_made_from(text, folder, pair):
    found = set(dependencies(text, folder, FILES))
    assert pair in found
    assert not {source for _, source in found} & {"order", "y", "why"}


def test_a_variable_that_holds_itself_ends():
    assert ("a.out", "a.in") in set(dependencies("X = $(X) $(X)\na.out: a.in $(X)", "", ["a.out"]))
