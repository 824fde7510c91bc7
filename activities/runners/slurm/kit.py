"""The source of our own that a cluster runs. It is kept in the `workdir`, one copy a version."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[3]
_ENTRIES = ("activities/runners/slurm/agent.py", "activities/runners/slurm/batch.py")
_IMPORT = re.compile(r"^ *from ((?:activities|domain|outbox)[\w.]*) import ([\w, ]*)", re.MULTILINE)

READY = b"scholar: ready"
BOOT = f"""
import json, os, sys
if sys.version_info < (3, 9):
    sys.exit("it has Python %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
print("\\n{READY.decode()}", flush=True)
hello = json.loads(sys.stdin.buffer.readline())
root = os.path.realpath(os.path.expanduser(hello["workdir"])) + "/.scholar"
kit = root + "/kits/" + hello["version"]
os.makedirs(root, 0o700, exist_ok=True)
for name, text in hello["files"].items():
    path = kit + "/" + name
    if not os.path.exists(path) or open(path, "rb").read() != text.encode():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = path + os.urandom(8).hex()
        with open(draft, "wb") as file:
            file.write(text.encode())
        os.replace(draft, path)
sys.path.insert(0, kit)
from activities.runners.slurm.agent import serve
serve(root, kit, hello["timeout"])
"""


@cache
def files() -> dict[str, str]:
    found, pending = {}, list(_ENTRIES)
    while pending:
        if (name := pending.pop()) not in found and (_ROOT / name).is_file():
            source = (_ROOT / name).read_text("utf-8")
            found[name] = f"from __future__ import annotations; {source}"
            for module, names in _IMPORT.findall(source):
                path = module.replace(".", "/")
                pending += [f"{path}.py", *(f"{path}/{n.strip()}.py" for n in names.split(","))]
    packages = {f"{folder}/__init__.py": "" for name in found for folder in Path(name).parents[:-1]}
    packages["activities/__init__.py"] = Path(__file__).with_name("older.py").read_text("utf-8")
    return dict(sorted((found | packages).items()))


@cache
def version() -> str:
    return hashlib.sha256(json.dumps(files()).encode()).hexdigest()[:16]
