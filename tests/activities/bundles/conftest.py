import pytest

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from tests.activities.bundles.copies import Copy, publish


@pytest.fixture(scope="package")
def published(lab):
    return publish(lab)


@pytest.fixture
def copy(published, tmp_path):
    return Copy(published, tmp_path / "copy.zip")


@pytest.fixture
def failures():
    def of(path, **options):
        verification = verify_bundle(path, BundleSettings(), **options)
        assert verification.ok == (not verification.failures)
        assert verification.ok == all(check.passed for check in verification.checks)
        return "\n".join(verification.failures)

    return of
