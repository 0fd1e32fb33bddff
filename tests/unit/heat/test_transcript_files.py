"""`continuum extract FILE`, and transcript files as people save them."""

import json
import subprocess
import sys

import pytest

from continuum.formats.files import BadFile, read_text
from coordinator.extraction import Message
from coordinator.extraction.files import read_transcript

MESSAGES = [
    {"role": "user", "content": "I prefer café names in titles."},
    {"role": "assistant", "content": "Noted."},
]
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]
SHAPES = {
    "list": json.dumps(MESSAGES, indent=2, ensure_ascii=False),
    "request": json.dumps({"model": "m", "tools": [{"name": "x"}], "messages": MESSAGES}, indent=1),
    "lines": "\n\n".join(LINES) + "\n",
    "fenced": "```json\n" + "\n".join(LINES) + "\n```\n",
    "conversations": "\n".join(json.dumps({"messages": [message]}) for message in MESSAGES),
    "log": "\n".join(json.dumps({"type": m["role"], "message": m}) for m in MESSAGES),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_shape_encoding_and_line_ends_change_nothing(tmp_path, shape, encoding):
    path = tmp_path / "chat.json"
    path.write_bytes(SHAPES[shape].replace("\n", "\r\n").encode(encoding))
    expected = [Message(message["role"], message["content"]) for message in MESSAGES]
    assert read_transcript(read_text(path), path) == expected


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f'{LINES[0]}\n{{"role": user}}\n', "chat, line 2: this is not valid JSON"),
        (f'{LINES[0]}\n{{"role": "user"\n{LINES[1]}\n', "chat, line 2: this is not valid JSON"),
        (f'{{"messages": [\n{LINES[0]},\n\n{{"content": "x"}}]}}', "chat, line 4: a message needs"),
        (f"[{LINES[0]},\n3]", "chat, line 2: a message must be an object"),
        ("User: hello", "chat, line 1: this is not valid JSON"),
        ('{"role": "client", "content": "x"}', "chat, line 1: the role 'client' is not user"),
        ("", "chat: there are no messages"),
        ('{"type": "entity", "name": "x"}', "chat: there are no messages"),
        ("[" * 100_000, "chat, line 1: the JSON is too deep"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_its_line_and_cause(text, error):
    with pytest.raises(BadFile, match=error):
        read_transcript(text, "chat")


def test_the_command_stores_once_and_a_bad_file_stores_nothing(tmp_path):
    def extract(*arguments, stdin=None):
        store = ["--url", "m.db", "--embedder", "none", "--json"]
        command = [sys.executable, "-m", "coordinator.apps.cli", "extract", *arguments, *store]
        return subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)

    (tmp_path / "bad.jsonl").write_text(f"{LINES[0]}\n{{}}", encoding="utf-8")
    (tmp_path / "chat.json").write_text(SHAPES["list"], encoding="utf-16")
    refused = extract("bad.jsonl")
    assert refused.returncode != 0
    assert "bad.jsonl, line 2: a message needs a role" in refused.stderr
    (entry,) = json.loads(extract("chat.json").stdout)["entries"]
    assert entry["content"] == MESSAGES[0]["content"]
    assert entry["metadata"] == {"source": "chat.json", "message": 0}
    again = json.loads(extract("-", stdin=SHAPES["request"]).stdout)
    assert (len(again["findings"]), again["entries"]) == (1, [])
