"""The one error type and its vocabulary. Imports nothing heavy: the command line loads it."""

import re
from enum import StrEnum, unique

_ABSOLUTE = re.compile(r"(?<![\w.~}/:…>)\]-])/(?:[^\s/'\"`]+/)+(?=[^\s/'\"`])")


@unique
class Code(StrEnum):
    """Stable error codes. A released code keeps its name and meaning."""

    # What the user wrote or asked for.
    INVALID_STUDY = "INVALID_STUDY"
    INVALID_SETTINGS = "INVALID_SETTINGS"
    INVALID_REQUEST = "INVALID_REQUEST"
    INVALID_BIBLIOGRAPHY = "INVALID_BIBLIOGRAPHY"
    INVALID_MANUSCRIPT = "INVALID_MANUSCRIPT"
    INVALID_MANIFEST = "INVALID_MANIFEST"
    TASK_CYCLE = "TASK_CYCLE"
    INVALID_HARNESS = "INVALID_HARNESS"
    INVALID_OBSERVATIONS = "INVALID_OBSERVATIONS"
    INVALID_TASK_SET = "INVALID_TASK_SET"
    INVALID_TEAM = "INVALID_TEAM"
    CARD_READ_FAILED = "CARD_READ_FAILED"
    TEAM_READ_FAILED = "TEAM_READ_FAILED"
    DISCOVERY_FAILED = "DISCOVERY_FAILED"
    PROVIDER_MISSING = "PROVIDER_MISSING"
    PROVIDER_UNAVAILABLE = "PROVIDER_UNAVAILABLE"
    PROVIDER_AMBIGUOUS = "PROVIDER_AMBIGUOUS"
    MODEL_MISSING = "MODEL_MISSING"
    MODEL_UNSUITABLE = "MODEL_UNSUITABLE"
    PRICE_UNKNOWN = "PRICE_UNKNOWN"
    FILE_MISSING = "FILE_MISSING"
    FILE_EXISTS = "FILE_EXISTS"
    FILE_UNUSABLE = "FILE_UNUSABLE"
    DATA_MISSING = "DATA_MISSING"
    LINK_ESCAPES = "LINK_ESCAPES"
    PATH_ESCAPES = "PATH_ESCAPES"
    PATH_PROTECTED = "PATH_PROTECTED"
    PATH_IGNORED = "PATH_IGNORED"
    DATA_SHADOWED = "DATA_SHADOWED"
    INVALID_PATCH = "INVALID_PATCH"
    EDIT_MISMATCH = "EDIT_MISMATCH"
    PROGRAM_MISSING = "PROGRAM_MISSING"
    IMAGE_MISSING = "IMAGE_MISSING"
    SECRET_MISSING = "SECRET_MISSING"
    CREDENTIAL_FOUND = "CREDENTIAL_FOUND"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    REASON_REQUIRED = "REASON_REQUIRED"
    FIXTURE_REQUIRED = "FIXTURE_REQUIRED"
    NOT_FOUND = "NOT_FOUND"
    AMBIGUOUS = "AMBIGUOUS"
    HOME_UNSAFE = "HOME_UNSAFE"
    RECORD_TOO_NEW = "RECORD_TOO_NEW"

    # Who asked.
    UNAUTHENTICATED = "UNAUTHENTICATED"
    FORBIDDEN = "FORBIDDEN"
    BAD_SIGNATURE = "BAD_SIGNATURE"
    SIGNATURE_EXPIRED = "SIGNATURE_EXPIRED"
    RATE_LIMITED = "RATE_LIMITED"

    # When they asked.
    CONFLICT = "CONFLICT"
    WRONG_STATE = "WRONG_STATE"
    GATE_DECIDED = "GATE_DECIDED"
    GATE_OUTDATED = "GATE_OUTDATED"

    # Work that failed.
    JOB_FAILED = "JOB_FAILED"
    JOB_TIMEOUT = "JOB_TIMEOUT"
    JOB_LOST = "JOB_LOST"
    JOB_CANCELLED = "JOB_CANCELLED"
    SUBMISSION_REFUSED = "SUBMISSION_REFUSED"
    METRIC_MISSING = "METRIC_MISSING"
    METRIC_INVALID = "METRIC_INVALID"
    INPUT_MISSING = "INPUT_MISSING"
    DATA_CHANGED = "DATA_CHANGED"
    ENVIRONMENT_CHANGED = "ENVIRONMENT_CHANGED"
    BASELINE_MISMATCH = "BASELINE_MISMATCH"
    EVIDENCE_REJECTED = "EVIDENCE_REJECTED"
    TYPESETTING_FAILED = "TYPESETTING_FAILED"
    REVIEW_FAILED = "REVIEW_FAILED"
    VERIFY_FAILED = "VERIFY_FAILED"
    LITERATURE_UNAVAILABLE = "LITERATURE_UNAVAILABLE"

    # Models and agents.
    MODEL_CREDENTIALS = "MODEL_CREDENTIALS"
    MODEL_BALANCE = "MODEL_BALANCE"
    MODEL_RATE_LIMITED = "MODEL_RATE_LIMITED"
    MODEL_UNAVAILABLE = "MODEL_UNAVAILABLE"
    MODEL_REFUSED = "MODEL_REFUSED"
    CONTEXT_OVERFLOW = "CONTEXT_OVERFLOW"
    REPLY_INVALID = "REPLY_INVALID"
    STEP_LIMIT = "STEP_LIMIT"
    AGENT_TIMEOUT = "AGENT_TIMEOUT"
    AGENT_CANCELLED = "AGENT_CANCELLED"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    TIME_EXHAUSTED = "TIME_EXHAUSTED"
    CONSENT_REQUIRED = "CONSENT_REQUIRED"
    NOTHING_DELIVERED = "NOTHING_DELIVERED"
    ROUNDS_EXHAUSTED = "ROUNDS_EXHAUSTED"

    # The machine.
    RUNNER_UNAVAILABLE = "RUNNER_UNAVAILABLE"
    CLUSTER_UNREACHABLE = "CLUSTER_UNREACHABLE"
    DOWNLOAD_FAILED = "DOWNLOAD_FAILED"
    STACK_UNAVAILABLE = "STACK_UNAVAILABLE"
    RECORD_BUSY = "RECORD_BUSY"
    STORE_UNREACHABLE = "STORE_UNREACHABLE"
    RECORD_CORRUPT = "RECORD_CORRUPT"
    DISK_FULL = "DISK_FULL"
    INTERNAL = "INTERNAL"

    @property
    def refuses_input(self) -> bool:
        """Whether the request was turned down (exit status 2), as against failing (status 1)."""
        order = list(Code)
        return order.index(self) < order.index(Code.JOB_FAILED)

    @property
    def retryable(self) -> bool:
        """Whether the same request, unchanged, can succeed later."""
        return self in _RETRYABLE


_RETRYABLE = frozenset(
    {
        Code.RATE_LIMITED,
        Code.JOB_LOST,
        Code.CLUSTER_UNREACHABLE,
        Code.DOWNLOAD_FAILED,
        Code.STACK_UNAVAILABLE,
        Code.RECORD_BUSY,
        Code.STORE_UNREACHABLE,
        Code.DISK_FULL,
    }
)


class ScholarError(Exception):
    """A failure whose message names the file, field or id at fault, and the way out."""

    def __init__(self, code: Code, cause: str, advice: str = "") -> None:
        """Keeps `advice` apart from `cause`, so that a caller can replace it with better."""
        super().__init__(code, cause, advice)
        self.code, self.cause, self.advice = code, cause, advice
        self.message = f"{cause} {advice}" if advice else cause

    def __str__(self) -> str:
        return f"error[{self.code}]: {self.message}"


def without_paths(message: str) -> str:
    """Shortens each absolute path in an error message to its last part."""
    return _ABSOLUTE.sub("…/", message)
