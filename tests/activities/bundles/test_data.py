from dataclasses import replace

import pytest

from activities.bundles.data import choose_data
from activities.settings.bundles import BundleSettings
from domain.study.plans import DataPin
from domain.study.sites import HOME, Site
from outbox.blobs import Blobs
from tests.domain.stories import approved, blob


@pytest.mark.parametrize(
    ("name", "text", "objection"),
    [
        ("table.csv", "a,b\n/home/adam/1.png,2", None),
        (".env", "A=1", "credentials"),
        ("kaggle.json", "{}", "credentials"),
        ("key.txt", "-----BEGIN OPENSSH PRIVATE KEY-----", "credentials"),
        ("index.csv", "/home/ada/images/1.png", "home folder"),
        pytest.param("long.txt", "." * 2**20 + "sesame-42", "secret", id="far into a file"),
    ],
)
def test_private_data_does_not_travel(tmp_path, name, text, objection):
    (tmp_path / name).write_text(text)
    pin = DataPin(path=name, kind="file", sha256=blob(text).sha256, size=len(text))
    project = approved().project
    plan = project.contract.plan
    plan = plan.but(experiments=(plan.experiments[0].but(data=(pin,)),))
    project = replace(project, contracts=(project.contract.but(plan=plan),))
    site = Site(folder=str(tmp_path), search_path="", places={HOME: "/home/ada"})

    [cargo] = choose_data(project, Blobs(tmp_path), site, BundleSettings(), ["sesame-42"])
    assert bool(cargo.files) == (objection is None)
    assert objection is None or objection in cargo.left_out
