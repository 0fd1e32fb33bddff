"""Chat completions from any endpoint that speaks OpenAI's protocol."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from continuum import ContinuumError
from continuum.support.openai_client import OpenAIClient, Reply, Unanswered, setting
from coordinator.judging.verdicts import EntryRefused, JudgeDown, MalformedAnswer

_REFUSED = (400, 413, 422)
_INTERNAL_ERROR = 500  # which some servers answer to one text, and not to the next
_HARMLESS = [{"role": "user", "content": "Reply with OK."}]
_TIMEOUT = 300.0  # a local model on a CPU is slow, and nothing waits for it


class Endpoint:
    """The judge's model. It has an endpoint of its own, or shares the embedder's."""

    def __init__(self, model: str) -> None:
        url = os.environ.get("CONTINUUM_JUDGE_BASE_URL", "").strip()
        key = os.environ.get("CONTINUUM_JUDGE_API_KEY", "").strip()
        if not url:  # the embedder's key goes only to the embedder's host
            url, key = setting("BASE_URL"), key or setting("API_KEY")
        self._client = OpenAIClient("chat/completions", url, key, "The judge's base URL")
        self._model = model
        # Some models refuse a temperature, and some servers a schema. The first that works is kept.
        self._dialects = [
            ("temperature", "response_format"),
            ("response_format",),
            ("temperature",),
            (),
        ]

    async def complete(
        self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]
    ) -> str:
        """The model's reply, which the endpoint is asked to keep to a JSON schema."""
        shape = {"name": "answer", "strict": True, "schema": schema}
        options = {
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        for place, dialect in enumerate(self._dialects):
            body = {"model": self._model, "messages": messages}
            reply = await self._post(body | {name: options[name] for name in dialect})
            if reply.is_success:
                self._dialects = self._dialects[place:]
                return _text_of(reply)
            if reply.status_code not in _REFUSED:
                break
        # The reply may quote memory text, so only its status is told.
        answered = f"The judge's endpoint answered {reply.status_code}."
        if reply.status_code == _INTERNAL_ERROR:
            raise ContinuumError(answered)
        # A wrong model's name is refused in the same way, and must not cost every entry its turn.
        if reply.status_code in _REFUSED:
            probe = await self._post({"model": self._model, "messages": _HARMLESS})
            if probe.is_success:
                raise EntryRefused(answered)
        raise JudgeDown(answered)

    async def _post(self, body: Mapping[str, Any]) -> Reply:
        try:
            return await self._client.post_once(body, _TIMEOUT)
        except Unanswered as error:
            raise JudgeDown(f"The judge failed: {error}") from None


def _text_of(reply: Reply) -> str:
    try:
        text = reply.json()["choices"][0]["message"].get("content")  # a filter leaves it out
    except (ValueError, LookupError, TypeError, AttributeError):
        # The fault is the endpoint's and not the model's, so the entry is kept for another try.
        raise JudgeDown("The judge's endpoint did not answer with a completion.") from None
    if not isinstance(text, str):
        raise MalformedAnswer("The judge's model gave no text.")
    return text
