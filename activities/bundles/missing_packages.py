"""Tells a rerun that lacked one of the authors' packages from one that failed."""

import difflib
import re
from collections.abc import Sequence

from domain.bundles import layout

_NO_MODULE = re.compile(rb"No module named '?([A-Za-z_]\w*)")
_MISSING = re.compile(r"(\S+) (\S+) is missing")
_PACKAGES = {
    "cv2": "opencv-python",
    "pil": "pillow",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "yaml": "pyyaml",
    "google": "protobuf",
}
"""The packages whose names are far from those of their modules."""
_TAIL = 4096


def package_to_install(log: bytes, differences: Sequence[str]) -> str | None:
    """What to do, if a job ended on an import and this environment lacks the authors' packages.

    `differences` are the phrases of `environment_differences`.
    """
    missing = {found[1]: found[2] for found in map(_MISSING.fullmatch, differences) if found}
    modules = _NO_MODULE.findall(log[-_TAIL:])
    if not (modules and missing):
        return None
    module = modules[-1].decode()
    name = _PACKAGES.get(module.lower(), module.lower().replace("_", "-"))
    alike = [name] if name in missing else [one for one in missing if name in one.split("-")]
    alike = alike or difflib.get_close_matches(name, list(missing), n=1, cutoff=0.7)
    wanted = f"{alike[0]}=={missing[alike[0]]}" if alike else f"the package that has `{module}`"
    return (
        f"could not rerun: install {wanted}. The bundle's {layout.REQUIREMENTS} lists all that the "
        "authors had, and `--python` names the environment to use."
    )
