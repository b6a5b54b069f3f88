"""Calls to an OpenAI-compatible chat endpoint. The `openai` client waits out rate limits and retries."""

import os
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
from msgspec import Meta

from namelore.core.errors import NameloreError, needs_extra
from namelore.core.settings import Count

KEY = "NAMELORE_TEACHER_KEY"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REMEDIES = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed: give --teacher the final URL."),
    **dict.fromkeys((401, 403), f"Put a valid key in the environment variable {KEY}."),
    402: "Check the account's credit.",
    **dict.fromkeys((404, 405), "Check --teacher-model, and the URL, which usually ends in /v1."),
    429: "Wait for the rate limit or quota, or lower `parallel` under [teacher] in --config.",
}
"""For the statuses after which no other passage would do better."""


@dataclass(frozen=True)
class ChatSettings:
    """The section `[teacher]` of a configuration."""

    calls: Count = 500
    """The most passages to ask about. `--teacher-calls` overrides it."""
    parallel: Annotated[int, Meta(ge=1, le=64)] = 4
    """How many calls are made at once."""
    retries: Annotated[int, Meta(ge=0, le=100)] = 6
    """How often a failed call is tried again."""
    timeout: Annotated[float, Meta(gt=0)] = 300
    """The seconds that one call may take."""
    answer_tokens: Count = 4000
    """The longest answer in tokens, reasoning included."""


class UnusableAnswer(Exception):
    """A call that gave no labels, where a call about another passage might."""


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


def key_for(url: str) -> str:
    """OPENAI_API_KEY is a secret shared with one service, so no other remote host is sent it."""
    parts, service = urlsplit(url), urlsplit(os.environ.get("OPENAI_BASE_URL") or "//api.openai.com")
    is_trusted = parts.hostname in _LOOPBACK or parts.netloc == service.netloc
    shared = os.environ.get("OPENAI_API_KEY", "") if is_trusted else ""
    key = (os.environ.get(KEY) or shared).strip()
    if not (key.isascii() and key.isprintable()):
        raise NameloreError(
            f"The key in {KEY} or OPENAI_API_KEY has characters that no key has. Copy it again."
        )
    return key


class ChatEndpoint:
    """Any number of threads may share it."""

    def __init__(self, url: str, model: str, settings: ChatSettings) -> None:
        with needs_extra("llm", "A teacher at a URL"):
            import openai
        try:
            parts = urlsplit(url)
            is_valid = parts.hostname and parts.port != 0 and "@" not in parts.netloc and url.isprintable()
        except ValueError:
            is_valid = False
        if not is_valid:
            raise NameloreError(f"--teacher is no URL like http://HOST:PORT/v1. Any key goes in {KEY}.")
        path = parts.path.rstrip("/")
        self.url = (
            f"{parts.scheme}://{parts.netloc}{path.removesuffix('/chat/completions') if path else '/v1'}"
        )
        self.model, self._key = model, key_for(url)
        self._optional: dict[str, Any] = {"temperature": 0, "max_completion_tokens": settings.answer_tokens}
        self._refused: set[str] = set()
        self._client = openai.OpenAI(
            base_url=self.url, default_query=dict(parse_qsl(parts.query)), api_key=self._key or "none",
            max_retries=settings.retries, timeout=settings.timeout,
            # A redirect would take the text elsewhere, and a proxy can read what is not encrypted.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=parts.scheme == "https"),
        )  # fmt: skip

    def complete(self, messages: list[Any], schema: dict[str, Any]) -> str:
        """The model's answer. A parameter that the server refuses by name is left out from then on."""
        import openai

        shape = {"type": "json_schema", "json_schema": {"name": "entities", "strict": True, "schema": schema}}
        optional = self._optional | {"response_format": shape}
        sent: dict[str, Any] = {name: value for name, value in optional.items() if name not in self._refused}
        try:
            create = self._client.chat.completions.with_raw_response.create
            reply = create(model=self.model, messages=messages, **sent)
            return msgspec.json.decode(reply.content, type=_Completion).choices[0].message.content
        except (msgspec.DecodeError, UnicodeError):
            raise UnusableAnswer("the reply holds no chat message") from None
        except openai.APIConnectionError as error:
            raise NameloreError(
                f"{self.url}: no answer ({self._shown(error.__cause__ or error)}). Check the URL, and that "
                "the server is running. The answers so far are cached."
            ) from None
        except openai.APIStatusError as error:
            status, cause = error.status_code, f"HTTP {error.status_code}: {self._shown(error.body or '')}"
            if status in _REMEDIES:
                raise NameloreError(
                    f"{self.url}: {cause}. {_REMEDIES[status]} The answers so far are cached."
                ) from None
            if refused := {name for name in sent if name in str(error.body) and status in (400, 422)}:
                self._refused |= refused
                return self.complete(messages, schema)
            raise UnusableAnswer(cause) from None

    def close(self) -> None:
        self._client.close()

    def _shown(self, cause: object) -> str:
        """A server's own words, short and without the key, which some repeat."""
        words = str(cause.get("message", cause) if isinstance(cause, dict) else cause)
        return repr((words.replace(self._key, "***") if self._key else words)[:200])
