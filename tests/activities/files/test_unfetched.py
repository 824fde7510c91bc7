"""A pointer to data is not the data."""

import pytest

from domain.core.errors import Code
from tests.activities.files.bench import refused

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 4812\n"
KEY = f"SHA256E-s4812--{'ab' * 32}.txt"
DVC = "outs:\n- md5: 0123\n  size: 4812\n  path: corpus.txt\n"


@pytest.mark.parametrize("data", ["data", "data/corpus.txt"])
@pytest.mark.parametrize(
    ("files", "way_out"),
    [
        ({"data/corpus.txt": LFS}, "git lfs pull"),
        ({"data/corpus.txt": LFS.replace("\n", "\r\n").encode()}, "git lfs pull"),
        ({"data/corpus.txt": f"/annex/objects/{KEY}\n"}, "git annex get"),
        ({"data/corpus.txt.dvc": DVC}, "dvc pull"),
    ],
)
def test_a_pointer_is_refused_by_name_until_it_is_fetched(bench, data, files, way_out):
    bench.write(files)
    with refused(Code.DATA_MISSING, "data/corpus.txt", way_out):
        bench.capture(data=[data])
    bench.write({"data/corpus.txt": f"A pointer looks like this:\n{LFS}"})
    assert bench.capture(data=[data])[0].experiments[0].data[0].path == data


def test_a_link_into_an_annex_that_lacks_the_file_is_refused(bench):
    (bench.folder / "data").mkdir()
    (bench.folder / "data/corpus.txt").symlink_to(f"../.git/annex/objects/Xk/7f/{KEY}/{KEY}")
    with refused(Code.DATA_MISSING, "data/corpus.txt", "git annex get"):
        bench.capture(data=["data"])


@pytest.mark.parametrize("data", ["data", "data/set", "data/set/corpus.txt"])
def test_a_submodule_is_refused_until_it_is_fetched(bench, data):
    bench.write({".gitmodules": '[submodule "set"]\n\tpath = data/set\n', "data/README": "Sets."})
    (bench.folder / "data/set").mkdir()
    with refused(Code.DATA_MISSING, "data/set", "git submodule update"):
        bench.capture(data=[data])
    assert bench.capture(data=["data/README"])
    bench.write({"data/set/corpus.txt": "Words."})
    assert bench.capture(data=[data])
