"""DSH opens the logs of a planning session and of a subagent that a file defines."""

from scripted_model import call
from test_dsh_logs import resume_in_dsh


def test_dsh_resumes_a_planning_session_and_its_background_subagent(harness, model):
    harness.put(".claude/agents/helper.md", "---\ndescription: Helps.\n---\nYou help.\n")
    arguments = {"subagent_type": "helper", "run_in_background": True}
    model.script(call("subagent", description="A task", prompt="help", **arguments))
    assert harness.run("--session", "parent", "/plan delegate").returncode == 0
    (child,) = harness.sessions.glob("*/session-*")
    for session in ("parent", child.name):
        resume_in_dsh(harness, session, "zstd")
