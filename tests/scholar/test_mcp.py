"""`scholar mcp`, through the official client."""

import asyncio

from mcp import Client, StdioServerParameters

from activities.toolsets import TOOLSETS, tools_of
from scholar.mcp import _tool


def host(lab, *options, **settings):
    program, *arguments = lab.command("mcp", *options)
    return Client(StdioServerParameters(command=program, args=arguments, env=lab.env), **settings)


async def call(client, tool, **arguments):
    """The client checks each result against the tool's output schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_a_host_creates_a_project_and_proves_a_repositorys_checks(lab, tmp_path):
    (tmp_path / "Makefile").write_text("test:\n\ttest -f kept\n")
    (tmp_path / "kept").touch()
    before = lab.get("tokens")
    async with host(lab, "--root", tmp_path) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [tool.name for tool in tools_of("director")]
        assert "dsh_scholar" in await refusal(client, "research_status")
        assert "project" not in await call(client, "dsh_scholar", text="What can you do?")
        assert "max_usd" not in await call(client, "harness2_plan")

        assert [task["id"] for task in (await call(client, "check_list"))["tasks"]] == ["make:test"]
        plan = await call(client, "check_plan")
        assert (await call(client, "check_gate"))["verdict"] == "pending"
        await call(client, "check_run", wait=120)
        assert (await call(client, "check_gate", plan=plan["digest"]))["verdict"] == "passed"
        (tmp_path / "kept").write_text("!")
        assert (await call(client, "check_gate"))["verdict"] == "stale"

        words = {"text": "Create a project called Via a host", "project_name": "Via a host"}
        id = (await call(client, "dsh_scholar", **words))["project"]["id"]
        assert (await call(client, "dsh_scholar", **words))["project"]["id"] == id
        assert (await call(client, "research_status"))["state"] == "DRAFT"
        assert [p["id"] for p in lab.get("projects") if p["name"] == "Via a host"] == [id]

        assert (await refusal(client, "check_list", folder="/")).startswith("INVALID_REQUEST")
        for unknown in ("gate_approve", ""):
            assert (await refusal(client, unknown)).startswith("FORBIDDEN")
        assert (await refusal(client, "dsh_scholar", text="x" * 2**22)).startswith("LIMIT_EXCEEDED")
        assert (await refusal(client, "team_review", path="x" * 300)).startswith("FILE_UNUSABLE")
        assert str(tmp_path) not in await refusal(client, "team_review", path="absent.pdf")
    assert lab.get("tokens") == before

    # The handshake of hosts from before the protocol's revision of July 2026.
    async with host(lab, "--role", "writer", "--project", "Via a host", mode="legacy") as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [tool.name for tool in tools_of("writer")]
        assert (await call(client, "manuscript_build"))["work"]["state"] == "not due"
        other = await refusal(client, "dsh_scholar", text="status?", project_id="another")
        assert other.startswith("FORBIDDEN")


def test_every_roles_tools_are_valid_and_closed(lab):
    for role in TOOLSETS:
        for tool in map(_tool, lab.get("tools", role=role)):
            assert tool.input_schema["additionalProperties"] is False, tool.name
            assert tool.output_schema["additionalProperties"] is False, tool.name


async def test_an_unknown_role_project_or_root_is_refused_at_the_start(lab):
    cases = {"--role": "NOT_FOUND", "--project": "NOT_FOUND", "--root": "FILE_MISSING"}
    said = (asyncio.to_thread(lab.refusal, "mcp", option, "absent") for option in cases)
    for code, line in zip(cases.values(), await asyncio.gather(*said), strict=True):
        assert code in line and "absent" in line
