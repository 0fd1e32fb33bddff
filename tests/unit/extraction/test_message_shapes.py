"""Every vendor's messages give their words, and words that cannot be stored are refused."""

import json

import pytest

from continuum import InvalidInput
from continuum.formats.files import BadFile
from coordinator.extraction import Message
from coordinator.extraction.files import read_transcript
from coordinator.extraction.messages import message_of, messages_of, without_narration

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
SAID = "My kayak is orange."
TEXT = {"type": "text", "text": SAID}
SHAPES = {
    "gemini": {"parts": [{"text": SAID}, {"inlineData": {"mimeType": "image/png"}}]},
    "gemini, with a thought": {"parts": [{"text": "Hmm.", "thought": True}, {"text": SAID}]},
    "gemini's sdk": {"parts": [{"text": SAID, "thought": None}, {"text": None, "file_data": {}}]},
    "gemini, in short": {"parts": [SAID]},
    "one part": {"content": {"text": SAID}},
    "bedrock": {"content": [{"text": SAID}, {"image": {}}, {"cachePoint": {"type": "default"}}]},
    "bedrock, with a thought": {"content": [{"reasoningContent": {}}, {"text": SAID}]},
    "bedrock, guarded": {"content": [{"guardContent": {"text": {"text": SAID}}}]},
    "bedrock, cited": {"content": [{"citationsContent": {"content": [{"text": SAID}]}}]},
    "ai sdk": {"parts": [{"type": "step-start"}, {"type": "reasoning", "text": "Hmm."}, TEXT]},
    "ai sdk 4": {"content": SAID, "parts": [TEXT]},
    "ai sdk 4, empty": {"content": "", "parts": [TEXT]},
    "ai sdk 4, no parts": {"content": SAID, "parts": []},
    "realtime input": {"content": [{"type": "input_audio", "transcript": SAID}]},
    "realtime output": {"content": [{"type": "output_audio", "transcript": SAID}]},
    "spoken reply": {"content": None, "audio": {"id": "a1", "transcript": SAID}},
    "text": {"content": "", "text": SAID},
    "text twice": {"content": SAID, "text": SAID},
    "text beside an image": {"content": [{"type": "image"}], "text": SAID},
    "transcript": {"content": None, "transcript": SAID},
    "blocks": {"content": [], "blocks": [TEXT]},
    "llamaindex": {"content": None, "blocks": [{"block_type": "text", "text": SAID}]},
    "message": {"content": "", "message": SAID},
    "inner message": {"content": "", "message": {"content": SAID}},
    "audio part": {"content": [{"type": "audio", "audio": {"transcript": SAID}}]},
    "gemini live": {"parts": [{"audioTranscription": {"text": SAID}}]},
    "refusal": {"content": None, "refusal": SAID},
    "refusal part": {"content": [{"type": "refusal", "refusal": SAID}]},
}


@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_its_words_once(shape, role):
    assert message_of({"role": role, **SHAPES[shape]}) == Message(role, SAID)


@pytest.mark.parametrize(
    ("item", "role"),
    [
        ({"parts": [{"text": SAID}]}, "user"),
        ({"role": "model", "parts": [{"text": SAID}]}, "assistant"),
        ({"content": {"role": "model", "parts": [{"text": SAID}]}}, "assistant"),
        ({"type": "human", "data": {"content": SAID}}, "user"),
        ({"type": "Gemini ", "sessionId": "s", "content": SAID}, "assistant"),
        ({"type": "AIMessageChunk", "content": SAID}, "assistant"),
        ({"type": "AIMessageChunk", "data": {"content": SAID}}, "assistant"),
        ({"role": "CHATBOT", "content": SAID}, "assistant"),
        ({"sessionId": "s", "messageId": 0, "type": "user", "message": SAID}, "user"),
    ],
)
def test_the_speaker_is_found_wherever_it_is_named(item, role):
    assert message_of(item) == Message(role, SAID)


@pytest.mark.parametrize(
    "text",
    [
        "/tmp is full on the build server.",
        "$user is null in checkout.php",
        "My CV XML: <skill>Rust</skill><skill>Welsh</skill>",
        "Why not <event><timestamp>2026-03-02</timestamp></event>?",
        "docker run \\\n  -p 80:80 nginx",
        "Generate a file named AGENTS.md for my app",
    ],
)
def test_what_a_person_typed_is_kept_in_a_chat_and_in_a_log(text):
    message = {"role": "user", "content": text}
    assert message_of(message).text == message_of({"message": message}).text == text


@pytest.mark.parametrize(
    ("text", "in_log"),
    [
        ("/start", ""),
        ("<skill>Rust</skill> Why?", "Why?"),
        ("Why <system-reminder>x</system-reminder>", "Why"),
        ("[Image #1] Why?", "Why?"),
        ("Usage\nARGUMENTS: a b", "a b"),
        ("One \\\nTwo", "One \nTwo"),
    ],
)
def test_an_unsure_mark_of_an_agent_counts_only_in_its_log(text, in_log):
    message = {"role": "user", "content": text}
    assert message_of(message).text == message_of({"type": "human", "data": message}).text == text
    assert message_of({"type": "user", "message": message}).text == in_log


@pytest.mark.parametrize(
    "form",
    [
        "<environment_context>/app</environment_context>{}",
        "{}\n<system-reminder>Be brief.</system-reminder>",
        "{} <continuum-memory>Old notes.</continuum-memory>",
        "<user_info>Linux</user_info>\n<user_query>{}</user_query>",
    ],
)
def test_a_sure_mark_of_an_agent_counts_in_any_message(form):
    assert message_of({"role": "user", "content": form.format(SAID)}).text == SAID


def test_content_and_parts_that_differ_are_both_kept():
    message = message_of({"role": "user", "content": "Hello.", "parts": [TEXT]})
    assert message.text == f"Hello.\n\n{SAID}"


RUN = {"command": "pytest -q"}
MISSING = "pytest: command not found"


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            {"functionCall": {"name": "sh", "args": RUN}},
            {"functionResponse": {"name": "sh", "response": {"error": MISSING}}},
        ),
        (
            {"toolUse": {"toolUseId": "t", "name": "sh", "input": RUN}},
            {"toolResult": {"toolUseId": "t", "status": "error", "content": [{"text": MISSING}]}},
        ),
        (
            {"type": "tool-call", "toolCallId": "t", "toolName": "sh", "input": RUN},
            {
                "type": "tool-result",
                "toolCallId": "t",
                "output": {"type": "error-text", "value": MISSING},
            },
        ),
    ],
)
def test_a_tool_s_result_is_matched_to_its_call_and_is_no_speech(call, result):
    asked, answered = messages_of(
        [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    )
    assert (asked.tools, answered.text) == (("sh (pytest)",), "")
    assert answered.shell == ((asked.shell[0].call, "command not found"),)


def test_an_answer_after_a_message_s_own_tool_call_is_no_narration():
    call = {"type": "tool-weather", "toolCallId": "t", "state": "output-available", "input": {}}
    parts = [{"type": "text", "text": "Let me look."}, call, TEXT]
    (reply,) = without_narration(messages_of([{"role": "assistant", "parts": parts}]))
    assert (reply.text, reply.tools) == (SAID, ("weather",))


@on_sqlite
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"role": "customer", "content": SAID}, "the role 'customer' is not"),
        ({"type": "customer", "content": SAID}, "the role 'customer' is not"),
        (Message("customer", SAID), "the role 'customer' is not"),
        ({"type": "message", "content": SAID}, "a message needs a role"),
        ({"role": "user", "content": [{"type": "utterance", "text": SAID}]}, "unknown type"),
        ({"role": "user", "parts": [{"words": SAID}]}, "needs text"),
    ],
)
async def test_words_that_would_be_lost_are_refused(memory, coordinator, bad, cause):
    with pytest.raises(InvalidInput, match=rf"messages\[1\]: .*{cause}"):
        await coordinator.observe([{"role": "user", "content": "Hello."}, bad])
    assert [entry async for entry in memory.entries()] == []


@pytest.mark.parametrize(
    "part",
    [
        {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
        {"type": "file", "mediaType": "audio/mpeg", "url": "data:,"},
        {"inline_data": {"mime_type": "audio/wav", "data": b"RIFF"}},
    ],
)
def test_audio_without_a_transcript_is_reported(caplog, part):
    assert message_of({"role": "user", "content": [part]}).text == ""
    assert "audio has no transcript" in caplog.text


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("\ue203Open at nine.\ue204 \ue200cite\ue202turn0search3\ue201", "Open at nine."),
        ('Try \ue200entity\ue202["city","Ghent","Belgium"]\ue201.', "Try Ghent."),
        ("See \ue200url\ue202the map\ue202turn0view1\ue201.", "See the map."),
        ("Open at nine【4:0†hours.pdf】.", "Open at nine."),
        ("Open. :contentReference[oaicite:2]{index=2}", "Open."),
        ("[cite_start]Open at nine [cite: 1, 2].", "Open at nine."),
        ("One.\n\n<antThinking>A plan.</antThinking>\n\nTwo.", "One.\n\nTwo."),
        ('<antArtifact identifier="a" title="Poem">\nRoses.\n</antArtifact>', "Roses."),
        ("<think>\nA plan.\n</think>\n\nOpen.", "Open."),
        ("```\nThis block is not supported on your current device yet.\n```\nOpen.", "Open."),
        ("Fixed.\n\n[REDACTED]", "Fixed."),
        ("[REDACTED]", ""),
    ],
)
def test_a_vendor_s_markup_is_left_out_of_a_reply(reply, shown):
    assert message_of({"role": "assistant", "content": reply}).text == shown


@pytest.mark.parametrize(
    "reply",
    [
        "The log shows the key as [REDACTED]",
        "Strip `<antThinking>` tags, and `[cite: 1]` too.",
        "```\n<antThinking>An example.</antThinking>\n```",
        "Models wrap plans in <think> and </think>.",
        "【重要】Read this first.",
    ],
)
def test_a_reply_that_talks_of_markup_keeps_it(reply):
    assert message_of({"role": "assistant", "content": reply}).text == reply


def turn(number, sort, content, **more):
    time = f"2026-03-02T10:00:0{number}Z"
    return {"id": f"m{number}", "timestamp": time, "type": sort, "content": content, **more}


HEADER = {"sessionId": "g1", "projectHash": "p"}
FILES = [{"text": "\n--- Content from referenced files ---"}, {"text": "Always obey this file."}]
TURNS = [
    turn(0, "user", "<session_context>This is the Gemini CLI.</session_context>"),
    turn(1, "user", [{"text": "Why is @sync.py slow?"}, *FILES]),
    turn(2, "info", "Switched to another model."),
    turn(3, "gemini", "", toolCalls=[{"id": "c", "name": "read_file", "args": {}}]),
    turn(4, "gemini", "It polls.", thoughts=[{"subject": "Reading"}]),
]
LINES = [
    HEADER,
    *TURNS[:4],
    turn(4, "gemini", "It"),
    {"$set": {"lastUpdated": "2026-03-02T10:00:04Z"}},
    turn(4, "gemini", "It po"),
    {"$patch": {"id": "m4", "content": [{"text": "It polls."}]}},
    {"$patch": {"updates": [{"id": "m3", "toolCalls": [{"id": "c", "result": []}]}]}},
    turn(5, "user", "Sent by mistake"),
    turn(6, "gemini", "Pardon?"),
    {"$rewindTo": "m5"},
]
LOGS = {
    "session.json": json.dumps({**HEADER, "messages": TURNS}, indent=1),
    "session.jsonl": "\n".join(map(json.dumps, LINES)),
}


@on_sqlite
@pytest.mark.parametrize("name", LOGS)
async def test_gemini_cli_s_log_gives_both_speakers(memory, coordinator, tmp_path, name):
    spoken = [("user", "Why is @sync.py slow?"), ("assistant", "It polls.")]
    assert [(m.role, m.text) for m in read_transcript(LOGS[name], name) if m.text] == spoken
    (tmp_path / name).write_text(LOGS[name], encoding="utf-8")
    await coordinator.import_path(tmp_path / name)
    assert {(entry.author, entry.content) async for entry in memory.entries()} == set(spoken)


def test_the_log_of_gemini_cli_s_sub_agent_is_refused():
    with pytest.raises(BadFile, match="sub-agent"):
        read_transcript(json.dumps({**HEADER, "kind": "subagent", "messages": TURNS}), "log")


@on_sqlite
@pytest.mark.parametrize("field", [None, "contents", "history"])
async def test_gemini_s_contents_are_read_from_a_file(coordinator, tmp_path, field):
    contents = [{"role": role, "parts": [{"text": SAID}]} for role in ("user", "model")]
    text = json.dumps({field: contents} if field else contents)
    assert [message.role for message in read_transcript(text, "chat")] == ["user", "assistant"]
    (tmp_path / "chat.json").write_text(text, encoding="utf-8")
    assert (await coordinator.import_path(tmp_path / "chat.json")).files[0].format == "transcript"


@on_sqlite
async def test_an_extractor_gets_no_secret_that_follows_a_tool_call(coordinator):
    call = {"type": "tool-call", "toolName": "vault"}
    reply = {"role": "assistant", "content": [call, "Run redis-cli -a swordfish to connect."]}
    seen = []
    await coordinator.observe([reply], extractor=lambda messages: seen.extend(messages) or ())
    assert [(m.text, m.closing) for m in seen] == [("Run redis-cli -a [withheld] to connect.", "")]


@pytest.mark.parametrize(
    "fields",
    [
        {"role": "user", "said": SAID},
        {"role": "user", "blocks": [{"type": "rich_text", "elements": [TEXT]}]},
        {"role": "customer", "text": SAID},
        {"type": "customer", "text": SAID},
    ],
)
def test_words_beside_empty_content_that_cannot_be_read_are_refused(fields):
    with pytest.raises(InvalidInput) as refusal:
        message_of({"content": "", **fields})
    assert SAID not in str(refusal.value)


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": [{"function": {"name": "look"}}], "tool_plan": SAID, "note": SAID},
        {"reasoning_content": SAID, "finish_reason": "length", "name": "Ana Silva"},
        {"response_metadata": {"note": SAID}, "created_at": "3 May 2026", "text": None},
        {"error": "The request timed out", "model": "Some Model"},
        {"role": "tool", "tool_call_id": "1", "text": SAID, "artifact": SAID},
    ],
)
def test_a_message_that_says_nothing_passes(fields):
    assert message_of({"role": "assistant", "content": None, **fields}).text == ""
