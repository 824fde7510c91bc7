"""The `[workflows]` table of a profile. It reaches a workflow only as an activity's result."""

from pydantic import Field

from domain.core.durations import Seconds
from domain.core.values import Value


class WorkflowSettings(Value):
    heartbeat_timeout: Seconds = 10
    """How long a silent worker keeps an activity before another takes it over."""
    drain_timeout: Seconds = 5
    """How long a worker that is told to stop lets its requests, steps and lab jobs finish."""
    step_timeout: Seconds = 3600
    """The longest that one step, such as the analysis or the bundle, may take."""
    watch_slice: Seconds = 3600
    """How long one activity watches a job before the job's workflow starts the next."""
    attempts: int = Field(default=25, gt=0)
    """How often an activity is tried before the project parks."""
    history_length: int = Field(default=2000, ge=20)
    """The number of history events after which a workflow continues as new."""
    step_processes: int = Field(default=2, gt=0)
    """The most steps, such as an analysis or a manuscript, that one worker takes at once."""
    step_process_idle: Seconds = 15
    """How long the process that takes steps waits for another before it frees its memory."""
    activities_at_once: int = Field(default=2000, gt=0)
    """The most activities on one worker. A job has one while it runs or is next in line."""
    reconcile_every: Seconds = 30
    """How often a worker starts the workflows that the log calls for and Temporal lacks."""
