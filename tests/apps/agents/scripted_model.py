"""A model on loopback that speaks Anthropic's and OpenAI's APIs, and keeps each request."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Scripted reply."
HANG = object()  # a step that never answers, so that the user can interrupt it


class ScriptedModel(ThreadingHTTPServer):
    """`steps` are the next replies: a text, a tool call as `(name, input)`, or `HANG`.

    It is named as the tools' proxy too, and refuses to be one, so their other requests end here.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def _is_a_turn(request):
    """The tools also ask for titles and the like, and offer no tools then."""
    items = request.get("input", [])
    offered = request.get("tools") or any(item.get("tools") for item in items)
    return bool(offered) and "format" not in request.get("text", {})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        events = {"/v1/messages": _messages, "/v1/responses": _responses}.get(
            self.path.partition("?")[0]
        )
        if events is None:
            self.send_error(404)
            return
        model, request, step = self.server, json.loads(body), "Title"
        if _is_a_turn(request):
            step = model.steps.pop(0) if model.steps else REPLY
            model.requests.append(request)
        if step is HANG:
            model.closing.wait()
            return
        with suppress(ConnectionError):  # the tool has quit
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in events(step, uuid.uuid4().hex, request):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def _messages(step, id, request):
    if isinstance(step, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step}
    else:
        block, stop = {"type": "tool_use", "id": f"toolu_{id}", "name": step[0]}, "tool_use"
        block["input"] = {}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "content": []}
    yield {
        "type": "message_start",
        "message": message | {"model": request["model"], "usage": usage},
    }
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step, id, _request):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content}
    else:
        item = {"type": "custom_tool_call", "call_id": id, "name": step[0], "input": step[1]}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id}}
