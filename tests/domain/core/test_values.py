import random

import pytest

from domain.core.ordered_map import OrderedMap
from tests.domain.stories import blob


def test_a_copy_refuses_a_name_that_is_no_field():
    assert blob("a").but(size=3).size == 3
    with pytest.raises(TypeError, match="Blob has no field szie"):
        blob("a").but(szie=3)


@pytest.mark.parametrize("seed", range(5))
def test_an_ordered_map_acts_as_a_dict_and_its_earlier_copies_never_change(seed):
    pick, versions = random.Random(seed), [(OrderedMap(), {})]
    for _ in range(60):
        ours, plain = pick.choice(versions[-3:])
        keys = (str(pick.randrange(600)) for _ in range(pick.choice([0, 1, 1, 200])))
        changes = {key: pick.random() for key in keys}
        versions.append((ours | changes, plain | changes))

    assert len(versions[-1][1]) > 256, "it spans several chunks"
    for ours, plain in versions:
        assert list(ours.items()) == list(plain.items()) and "absent" not in ours
