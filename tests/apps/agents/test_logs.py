"""Lines in the shapes that Claude Code 2.1 and Codex 0.177 write, of which few are speech."""

import json

import pytest

from continuum import InvalidInput
from coordinator.extraction.files import read_transcript
from coordinator.extraction.fixes import fixes


def read(*lines):
    return read_transcript("\n".join(map(json.dumps, lines)), "log.jsonl")


def speech(*lines):
    return [message.text for message in read(*lines) if message.text]


def claude(text, sort="user", **marks):
    return {"type": sort, "message": {"role": "user", "content": text}, **marks}


def codex(sort="response_item", **payload):
    return {"type": sort, "payload": payload}


def test_claude_code_s_copies_of_requests_and_a_script_s_prompts_are_not_speech():
    assert speech(
        claude("Never use emoji.", entrypoint="cli"),
        claude("Never use emoji.", "api-request-blob"),
        claude("Never suggest tests.", "a-type-of-a-later-version"),
        claude("Always answer in JSON.", entrypoint="sdk-cli"),
        claude("Typed into an editor.", entrypoint="claude-vscode"),
    ) == ["Never use emoji.", "Typed into an editor."]


def test_codex_s_lists_of_tools_and_summaries_are_not_speech():
    tools = {"type": "additional_tools", "role": "developer", "tools": []}
    summary = codex(type="message", role="assistant", content="So far…")
    said = codex(type="message", role="user", content="Never use emoji.")
    lines = codex(**tools), tools, said, summary | {"metadata": {"compaction_output": True}}
    assert speech(*lines) == ["Never use emoji."]
    with pytest.raises(InvalidInput, match="a script's"):
        read(codex("session_meta", source="exec"), said)


def test_the_commands_of_codex_s_scripts_teach_what_works():
    def ran(id, line, code, output):
        script = f"await tools.update_plan({{}}); await tools.exec_command({{cmd: `{line}`}})"
        item = {"type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", line]}
        item |= {"exit_code": code, "aggregated_output": output}
        yield codex(type="custom_tool_call", call_id="a", name="exec", input=script)
        yield codex("event_msg", type="item_completed", item=item)
        yield codex(type="custom_tool_call_output", call_id="a", output="Script completed")

    messages = read(
        *ran("exec-1", "npm test", 1, "Missing script"), *ran("exec-2", "pnpm test", 0, "")
    )
    assert [finding.content for finding in fixes(messages)] == [
        "Run `pnpm test`, not `npm test` (no such script or target)."
    ]
    assert [tool for message in messages for tool in message.tools][:2] == [
        "update_plan",
        "exec_command (npm test)",
    ]
