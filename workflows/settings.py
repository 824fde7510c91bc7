"""The `[workflows]` table of a profile. It reaches a workflow only as an activity's result."""

from pydantic import Field

from domain.units import Seconds
from domain.values import Value


class WorkflowSettings(Value):
    heartbeat_timeout: Seconds = 10
    """How long a silent worker keeps an activity before another takes it over."""
    step_timeout: Seconds = 3600
    """The longest that one step, such as the analysis or the bundle, may take."""
    watch_slice: Seconds = 3600
    """How long one activity watches a job before the job's workflow starts the next."""
    attempts: int = Field(default=8, gt=0)
    """How often an activity is tried before the project parks."""
    history_length: int = Field(default=2000, ge=20)
    """The number of history events after which a workflow continues as new."""
    reconcile_every: Seconds = 30
    """How often a worker starts the workflows that the log calls for and Temporal lacks."""
