"""The part of a profile that activities read."""

from activities.agents.settings import AgentSettings, PanelSettings
from activities.bundles.settings import BundleSettings
from activities.capture.settings import SnapshotSettings
from activities.checks.settings import CheckSettings
from activities.harness.settings import HarnessSettings
from activities.hosts.settings import HostSettings
from activities.manuscript.settings import ManuscriptSettings
from activities.programs.settings import ProgramSettings
from activities.runners.settings import JobSettings
from activities.runners.slurm.settings import Runners
from activities.stores import StoreSettings
from activities.teams.settings import TeamSettings
from activities.workspaces.settings import WorkspaceSettings
from domain.intake import MaterialLimits
from domain.study import StudyLimits
from domain.values import Value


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
