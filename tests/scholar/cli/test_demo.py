from pathlib import Path


def test_the_demo_ends_at_its_release_gate_with_a_pdf_and_a_bundle(lab):
    status = lab.json("demo")

    assert [gate["kind"] for gate in status["gates"]] == ["release"]
    assert Path(status["pdf"]).read_bytes().startswith(b"%PDF")
    assert lab.json("verify", status["bundle"])["ok"]
    assert lab.json("demo") == status
