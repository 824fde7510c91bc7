from tests.lab import eventually
from tests.servers.traces import collector

TRACE = "0af7651916cd43dd8448eb211c80319c"


def test_one_trace_follows_a_command_through_api_workflow_and_activity(own_lab):
    lab = own_lab
    with collector() as (url, spans):
        lab.configure(telemetry={"endpoint": url})
        id = lab.submit(lab.study(), approve=False)
        # The workflow is running by now, in the trace of the command that started it.
        headers = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
        route = f"gates/{id}-scope-1/decision"
        lab.request("POST", route, headers=headers, json={"decision": "approve"})

        wanted = {
            "POST /v2/gates/{gate}/decision",
            "Workflow:command",
            "RunActivity:commit_command",
        }
        eventually(lambda: wanted <= {s.name for s in spans if s.trace_id.hex() == TRACE})
        assert lab.events(id, "GateApproved")[0]["trace_id"] == TRACE
