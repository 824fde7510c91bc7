"""`dsh_scholar` and notifications, on a real stack."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from domain.chat.slashes import SLASH_COMMANDS
from tests.lab import eventually
from tests.scholar.api.test_tools import Agent
from tests.servers.models import fail


def conversation(studio, token=None):
    headers = {"Scholar-Conversation": uuid.uuid4().hex}

    def say(text, route="chat", **more):
        body = {"text": text, **more} if text else more
        return studio.request("POST", route, token, headers, json=body).json()

    return say


def test_a_conversation_creates_one_project_and_only_on_a_whole_request(studio):
    token = studio.post("tokens", person="grace", agent=True)["token"]
    studio.post("spenders", person="grace")
    say, request = conversation(studio, token), "Create a project called What Works"

    def status(*said, **more):
        return say(*said, **more)["execution"]["status"]

    assert status("Create a project") == "needs_name"
    assert status(request, project_name="What works") == status(request) == "suggested"
    assert status(f"{request}?", project_name="What Works") == "suggested"
    assert studio.request("GET", "projects", token).json() == []

    with ThreadPoolExecutor(3) as pool:
        turns = list(pool.map(lambda _: say(request, project_name="What Works"), range(3)))
    assert [turn["execution"]["status"] for turn in turns] == ["created"] * 3
    assert status("/new Another") == "read"
    in_its_own_chat = {"text": "/new Another", "project_id": turns[0]["project"]["id"]}
    turn = studio.request("POST", "chat", token, json=in_its_own_chat).json()
    assert turn["execution"]["status"] == "read"
    [project] = studio.request("GET", "projects", token).json()
    members = studio.request("GET", f"projects/{project['id']}/members", token).json()
    assert members == [{"person": "grace", "role": "pi"}]
    assert say("/status", project_id="other")["error"]["code"] == "FORBIDDEN"
    assert "“立项”阶段" in say("随便说点别的", locale="zh-CN")["assistant_text"]

    assert len(SLASH_COMMANDS) == 17
    for text in (
        *(f"/{name}" for name in SLASH_COMMANDS),
        "/confirm-brief",
        "/stauts",
        "Approve it",
    ):
        turn = say(text)
        assert turn["assistant_text"] and turn["project"]["revision"] == project["revision"], text
    assert status("/release") == status("/confirm-brief") == "needs_person"
    assert say("x" * 4001)["error"]["code"] == say(" ")["error"]["code"] == "INVALID_REQUEST"


def test_a_request_for_work_runs_only_if_that_work_is_the_next_action(studio):
    studio.play(Queries=lambda _: fail(400))
    id, say = studio.scoped(), conversation(studio)
    assert studio.settled(id)["error"]
    say(None, "chat/link", project=id)
    other = studio.post("projects", name="Other")["id"]
    assert say(None, "chat/link", project=other)["error"]["code"] == "CONFLICT"
    bound = conversation(studio, Agent(studio, id, "writer").token)
    told = [bound(None, "chat/link", project=words) for words in (other, "Other", "absent")]
    assert told[0]["error"]["code"] == "FORBIDDEN" and told == told[:1] * 3

    studio.play()
    for text in ("Write the paper", "Run the survey?", "/survey not yet"):
        assert say(text)["execution"]["status"] != "executed"
    assert say("Please run the survey")["execution"]["status"] == "executed"
    assert studio.settled(id)["gates"] and "1. Training on" in say("Which ideas?")["assistant_text"]


def test_a_gate_is_announced_and_a_dead_service_is_given_up_on(studio):
    heard = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            )
            is_up = self.path == "/flaky" and len(told("/flaky")) > 1
            self.send_response(200 if is_up else 500)
            self.end_headers()

        def log_message(self, *_):
            pass

    def told(path):
        return [body for where, body in heard if where == path]

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        person = studio.post("tokens", person="told")["token"]
        studio.post("spenders", person="told")
        rows = {
            name: {"url_env": name.upper(), "first_pause": "20ms", "attempts": 3, "person": "told"}
            for name in ("flaky", "dead")
        }
        urls = (f"{name.upper()}=json://127.0.0.1:{service.server_port}/{name}\n" for name in rows)
        (secrets := studio.home.profiles / "local" / ".env").write_text("".join(urls))
        studio.configure(notifications=rows)
        try:
            id = studio.request("POST", "projects", person, json={"name": "<!channel>"}).json()[
                "id"
            ]
            for command in (
                {"type": "AnswerQuestion", "topic": "problem", "answer": "Why?"},
                {"type": "ConfirmBrief"},
            ):
                studio.request("POST", f"projects/{id}/commands", person, json=command)
            log = studio.home.logs / "worker.log"
            eventually(
                lambda: "notification was given up" in log.read_text() and len(told("/flaky")) > 1
            )
        finally:
            studio.configure()
            secrets.unlink()
            service.shutdown()

    assert (len(told("/flaky")), len(told("/dead"))) == (2, 3)
    assert told("/flaky")[1]["title"] == f"{id}: the scope gate is open"
    assert (
        told("/flaky")[1]["message"].endswith(f"/gates/{id}-scope-1")
        and "/dead" not in log.read_text()
    )
