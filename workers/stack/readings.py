"""What every command needs to know of a profile, kept in `run/` from one edit to the next.

Validating a profile takes longer than most commands do.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass

from activities.portable.home import Home
from domain.core.errors import ScholarError
from workers.stack.state import profile_content, setting_variables, this_code


@dataclass(frozen=True)
class ProfileSummary:
    key_variables: list[str]
    fault: str | None = None


def profile_summary(home: Home, profile: str) -> ProfileSummary:
    files = [profile_content(home, profile, name) for name in ("profile.toml", ".env")]
    sources = (this_code(), files, sorted(setting_variables().items()))
    stamp, kept = hashlib.sha256(ascii(sources).encode()).hexdigest(), home.run / "profile.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        return ProfileSummary(json.loads(kept.read_bytes())[stamp])

    from workers.live import key_variables
    from workers.profiles import load_settings, profile_secrets

    names: list[str] = []
    try:
        names = key_variables(load_settings(home, profile))
        profile_secrets(home, profile)
    except ScholarError as error:
        return ProfileSummary(names, error.message)
    with suppress(OSError):  # One that is lost or torn is only made again.
        kept.write_text(json.dumps({stamp: names}))
    return ProfileSummary(names)
