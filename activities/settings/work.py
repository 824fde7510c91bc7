"""The part of a profile that activities read."""

from activities.settings.agents import AgentSettings, PanelSettings
from activities.settings.bundles import BundleSettings
from activities.settings.checks import CheckSettings
from activities.settings.harness import HarnessSettings
from activities.settings.hosts import HostSettings
from activities.settings.jobs import JobSettings
from activities.settings.manuscript import ManuscriptSettings
from activities.settings.programs import ProgramSettings
from activities.settings.slurm import Runners
from activities.settings.snapshots import SnapshotSettings
from activities.settings.stores import StoreSettings
from activities.settings.teams import TeamSettings
from activities.settings.workspaces import WorkspaceSettings
from domain.core.values import Value
from domain.study.intake import MaterialLimits
from domain.study.study_file import StudyLimits


class WorkSettings(Value):
    store: StoreSettings = StoreSettings()
    host: HostSettings = HostSettings()
    study: StudyLimits = StudyLimits()
    material: MaterialLimits = MaterialLimits()
    snapshot: SnapshotSettings = SnapshotSettings()
    jobs: JobSettings = JobSettings()
    runners: Runners = {}
    """Slurm clusters, by the id that a study gives as its `runner`."""
    checks: CheckSettings = CheckSettings()
    manuscript: ManuscriptSettings = ManuscriptSettings()
    bundle: BundleSettings = BundleSettings()
    agents: AgentSettings = AgentSettings()
    panels: PanelSettings = PanelSettings()
    teams: TeamSettings = TeamSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    harness: HarnessSettings = HarnessSettings()
    programs: ProgramSettings = ProgramSettings()
