"""Makes a study's own package import from the job's copy of the code.

A job gets this file as `sitecustomize`, with a call of `install` added. So it runs in the
researcher's Python, from 3.7 on, after that has read its `.pth` files.
"""
# ruff: noqa: PTH113, PTH118, PTH120 (pathlib would slow every job's start)

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, all_suffixes
from importlib.util import spec_from_file_location


class _Finder:
    def __init__(self, locations: dict[str, str]) -> None:
        self._locations = locations

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        location = self._locations.get(name)
        if location is None:
            return None
        for file in [f"{location}/__init__.py", *(location + end for end in all_suffixes())]:
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [location]
        return namespace


def install(study: str, copy: str, folders: list[str], modules: dict[str, str]) -> None:
    live = {os.path.normpath(os.path.join(study, folder)) for folder in folders}
    here = os.path.dirname(__file__)
    path = [entry for entry in sys.path if entry != here and os.path.realpath(entry) not in live]
    first = next((at for at, entry in enumerate(path) if entry.endswith("-packages")), len(path))
    path[first:first] = [os.path.normpath(os.path.join(copy, folder)) for folder in folders]
    sys.path[:] = path

    locations = {name: os.path.join(copy, place) for name, place in modules.items()}
    if locations:
        sys.meta_path.insert(0, _Finder(locations))
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # It would find modules written after the snapshot.
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: locations[package] for package in mapping.keys() & locations})

    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")  # The one that this file stands in front of.
    except ImportError:
        sys.modules["sitecustomize"] = ours
