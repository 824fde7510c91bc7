"""Every route, as every role, a stranger, an agent and nobody."""

import re

import httpx
import pytest

from scholar.api.cookies import csrf_token
from scholar.console import ROUTERS

PEOPLE = {"pi", "researcher", "operator", "auditor", "viewer", "stranger"}
ANYBODY = PEOPLE | {"agent", "owner"}
READ = ANYBODY - {"stranger"}
LOGS, ALL = READ - {"viewer"}, READ - {"viewer", "operator"}
DRAFT, DECIDE, OWNER = ALL - {"auditor"}, {"pi", "owner"}, {"owner"}
GIVER = {"owner", "agent"}
FOLDER = {"folder": "/no/such/folder", "search_path": ""}
P, J, T = "/v2/projects/{project}", "/v2/projects/{project}/jobs/{job}", "/v2/trajectories/{scope}"

# Who gets past the guard. A body is valid, and names nothing that would change the project.
ROUTES = {
    **dict.fromkeys(
        (
            f"GET /v2/{x}"
            for x in ("projects", "gates", "errands", "harness/runs", "chat/commands", "tools")
        ),
        ANYBODY,
    ),
    **dict.fromkeys(
        (
            f"GET {P}{x}"
            for x in (
                "",
                "/members",
                "/interview",
                "/panels",
                "/jobs",
                "/claims",
                "/pdf",
                "/survey",
                "/ideas",
            )
        ),
        READ,
    ),
    **dict.fromkeys(
        (
            f"GET {P}/{x}"
            for x in (
                "events",
                "contracts",
                "bundle",
                "anonymous-bundles/{sha256}",
                "export",
                "critique",
                "materials",
                "material",
                "attempts",
                "patch",
            )
        ),
        ALL,
    ),
    **dict.fromkeys(
        (f"GET {J}/{x}" for x in ("log", "origins", "series", "outputs", "outputs/{path}")), LOGS
    ),
    **dict.fromkeys(
        (
            f"GET {T}/{x}"
            for x in ("spend", "topology", "nodes/{node}", "research", "session", "{lane}/stream")
        ),
        READ,
    ),
    **dict.fromkeys(
        (f"GET {J}", "GET /v2/lookup", "GET /v2/gates/{gate}", "GET /v2/changes"), READ
    ),
    f"GET {J}/manifest": ALL,
    f"GET {T}/nodes/{{node}}/detail": ALL,
    f"GET {P}/outline": DRAFT,
    f"POST {T}/nodes/{{node}}/follow-ups": (DRAFT - {"agent"}, {"parent": "x", "message": "Why?"}),
    f"POST {P}/anonymous-bundles": ALL,
    f"POST {P}/commands": (DECIDE, {"type": "RestoreProject"}),
    f"POST {P}/materials": (OWNER, {"path": "/no/such/file"}),
    f"POST {P}/code": (OWNER, FOLDER | {"search_path": None}),
    "POST /v2/gates/{gate}/decision": (DECIDE, {"decision": "revise"}),
    "POST /v2/gates/{gate}/signature": (DECIDE, {"decision": "approve"}),
    "POST /v2/gc": (DECIDE, {"project": "{project}", "dry_run": True}),
    "POST /v2/projects": (GIVER, {"name": "Mine", "models": {"nobody": "x"}}),
    "POST /v2/chat": (READ, {"text": "/status", "project_id": "{project}"}),
    "POST /v2/chat/link": (READ, {"project": "{project}"}),
    **dict.fromkeys(("GET /v2/host/skills", "GET /v2/host/model"), ANYBODY),
    "POST /v2/host/events": (ANYBODY - {"auditor", "viewer"}, {}),  # They are linked by now.
    "POST /v2/harness/plan": (ANYBODY, {}),
    "POST /v2/harness/runs": (OWNER, {"task": "A task.", "k": 0}),
    "POST /v2/reviews": (OWNER, {"path": "/no/such/file"}),
    **dict.fromkeys((f"POST /v2/{x}" for x in ("studies", "pilots", "fixtures")), (OWNER, FOLDER)),
    **dict.fromkeys(
        (
            f"POST /v2/checks/{x}"
            for x in ("doctor", "list", "plan", "run", "collect", "cancel", "gate")
        ),
        (OWNER, FOLDER),
    ),
    **dict.fromkeys(
        ("POST /v2/checks/log", "POST /v2/checks/receipt"), (OWNER, FOLDER | {"task": "x"})
    ),
    "POST /v2/checks/search": (OWNER, FOLDER | {"query": "x"}),
    **dict.fromkeys(
        (
            "GET /v2/tokens",
            "GET /v2/fixtures",
            "POST /v2/tokens",
            "DELETE /v2/tokens/{id}",
            "POST /v2/rebuild",
        ),
        OWNER,
    ),
    **dict.fromkeys(("POST /v2/sign-in-links", "POST /v2/session"), ANYBODY - {"agent"}),
    "DELETE /v2/session": ANYBODY,
    "GET /v2/metrics": GIVER,
    "GET /v2/hosts": OWNER,
    **dict.fromkeys((f"{x} /v2/hosts/{{id}}/admission" for x in ("PUT", "DELETE")), OWNER),
    "POST /v2/tools/{name}": set(),  # It takes a token that is bound to a role.
    # An errand is its giver's, and here that is the owner, whose agent may read and cancel it.
    **dict.fromkeys(
        (f"GET /v2/harness/runs/{{run}}{x}" for x in ("", "/nodes/{node}", "/{part}.zip")),
        GIVER,
    ),
    **dict.fromkeys(
        (
            "GET /v2/reviews/{review}",
            "GET /v2/reviews/{review}/report",
            "POST /v2/reviews/{review}/cancel",
            "POST /v2/harness/runs/{run}/cancel",
        ),
        GIVER,
    ),
    **dict.fromkeys(
        ("POST /v2/reviews/{review}/resume", "POST /v2/harness/runs/{run}/resume"),
        (OWNER, {"tokens": 0}),
    ),
    **dict.fromkeys((f"GET {x}" for x in ("/", "/chat", "/harness")), ANYBODY),
    **dict.fromkeys(
        (
            f"GET /projects/{{project}}{x}"
            for x in (
                "",
                "/gate",
                "/literature",
                "/ideas",
                "/chat",
                "/members",
                "/jobs",
                "/jobs/{job}",
                "/results",
                "/runs",
                "/manuscript",
                "/manuscript/{sha256}/{page}.png",
            )
        ),
        READ,
    ),
    **dict.fromkeys(
        ("GET /gates/{gate}", "GET /trajectories/{scope}", "GET /trajectories/{scope}/{node}"), READ
    ),
    "GET /harness/{run}": GIVER,
    **dict.fromkeys(("GET /tokens", "GET /spend", "GET /v2/spend"), OWNER),
    "POST /v2/spenders": (OWNER, {"person": "x"}),
    "DELETE /v2/spenders/{person}": OWNER,
}
# These say that the caller may see the project, and that it has no such part.
PAST_THE_GUARD = re.compile(
    r"has not? |no (check|job|node|material|token|host) |no such (runs|agent|page)"
)


@pytest.fixture(scope="module")
def world(shared_studio, tmp_path_factory):
    studio, paper = shared_studio, tmp_path_factory.mktemp("paper") / "paper.md"
    id = studio.submit(studio.study(), approve=False)
    tokens = {name: studio.post("tokens", person=f"as-{name}")["token"] for name in PEOPLE}
    for role in PEOPLE - {"stranger"}:
        studio.order(id, "AssignMember", person=f"as-{role}", role=role)
    tokens |= {"agent": studio.post("tokens", agent=True)["token"], "nobody": ""}
    paper.write_text("# A paper\n\nWords.\n")
    names = {"project": id, "scope": id, "gate": f"{id}-scope-1", "lane": "research", "page": 1}
    names |= {"part": "harness", "run": studio.post("harness/runs", task="A task.", tokens=0)["id"]}
    names |= {"review": studio.post("reviews", path=str(paper), tokens=0)["id"]}
    origin = studio.post("sign-in-links")["url"].partition("/sign-in")[0]
    return studio, origin, tokens | {"owner": studio.home.owner_token.read_text()}, names


def test_every_route_admits_just_whom_the_table_says(world):
    studio, origin, tokens, names = world
    paths = studio.request("GET", "openapi.json", token="").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    served |= {f"GET {route.path}" for router in ROUTERS for route in router.routes}
    assert (
        served - {"GET /v2/hello", "GET /sign-in", "GET /healthz", "GET /readyz"} == ROUTES.keys()
    )

    query = {"project": names["project"], "scope": names["scope"], "named": "x", "role": "writer"}
    query |= {"contract": 1, "experiment": "x", "arm": "x", "metric": "x"}
    query |= {"missed": names["gate"]}
    wrong = {}
    with httpx.Client(base_url=origin, trust_env=False, timeout=120) as client:
        for route, rule in ROUTES.items():
            allowed, body = rule if isinstance(rule, tuple) else (rule, {})
            method, path = re.sub(r"\{(\w+)\}", lambda x: str(names.get(x[1], "x")), route).split()
            body = {
                k: names["project"] if v == "{project}" else v
                for k, v in body.items()
                if v is not None
            }
            options = {
                "params": {} if path == "/v2/gates" else query,
                "json": body if method == "POST" else None,
            }
            admitted = set()
            for who, token in tokens.items():
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                client.cookies.clear()
                with client.stream(
                    method, path, headers=headers | {"Scholar-Conversation": "c"}, **options
                ) as got:
                    is_out = got.status_code in (401, 403, 404)
                    assert got.status_code < 500 and (got.status_code == 401) == (not token), route
                    if not is_out or (
                        got.status_code == 404 and PAST_THE_GUARD.search(got.read().decode())
                    ):
                        admitted.add(who)
            if admitted != allowed:
                wrong[route] = admitted ^ allowed
    assert wrong == {}


def test_a_link_works_once_and_its_cookie_only_from_our_own_pages(world):
    studio, origin, _, names = world
    made = studio.post("tokens", person="as-pi")
    link = studio.request("POST", "sign-in-links", made["token"]).json()["url"]
    with httpx.Client(base_url=origin, trust_env=False) as client:
        assert client.get("/projects/x/jobs?skip=1").status_code == 401
        assert client.get(link).headers["location"] == "/projects/x/jobs?skip=1"
        assert httpx.get(link, trust_env=False).status_code == 401
        [secret] = client.cookies.values()

        def status(method, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            path = f"/v2/gates/{names['gate']}" + "/signature" * (method == "POST")
            return client.request(
                method, path, headers=headers, json={"decision": "approve"}
            ).status_code

        csrf = {"X_CSRF_Token": csrf_token(secret)}
        assert (status("GET"), status("POST", Origin=origin, **csrf)) == (200, 200)
        refused = [
            status("POST", Origin=origin),
            status("POST", Origin=origin, X_CSRF_Token=csrf_token("another")),
            status("POST", Origin="http://127.0.0.1:1", **csrf),
            status("POST", Origin="null", **csrf),
            status("GET", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="image"),
        ]
        assert refused == [403] * 5 and status("GET", Host="rebound.example") == 400
        assert studio.request("GET", "projects", secret).status_code == 401
        studio.request("DELETE", f"tokens/{made['id']}")
        assert status("GET") == 401

        elsewhere = studio.post("sign-in-links")["url"] + "&next=//elsewhere.example"
        assert client.get(elsewhere).headers["location"] == "/"
