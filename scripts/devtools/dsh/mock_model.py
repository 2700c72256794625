"""A loopback model server that streams scripted replies in token-sized pieces.

Harness 0.1.x speaks chat completions and 0.2.x speaks the messages API; the
request path says which one is wanted.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import provider_refusals

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    reasoning: str = ""
    text: str = ""
    calls: tuple[ToolCall, ...] = ()


Responder = Callable[[Json], Reply]
#: It is given a request and its size in bytes, and returns the error if it refuses the request.
Refusal = Callable[[Json, int], str | None]


class MockModel:
    """Answers each request with `respond(request)`, at `rate` pieces a second (0: no pauses).

    With `strict`, it answers 400 to what real providers are reported to refuse. `refusal` takes the place
    of that list.
    """

    def __init__(
        self, respond: Responder, rate: float = 0, strict: bool = False, refusal: Refusal | None = None
    ) -> None:
        refusal = refusal or (provider_refusals.refusal if strict else None)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.path.endswith("/files"):  # No Files API here, so the harness sends images inline.
                    self.send_error(404)
                    return
                if refusal and (reason := refusal(json.loads(body), len(body))):
                    self.send_response(400)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(
                        json.dumps({"error": {"type": "invalid_request_error", "message": reason}}).encode()
                    )
                    return
                reply = respond(json.loads(body))
                dialect = _messages if self.path.endswith("/messages") else _chat_completions
                try:
                    self.send_response(200)
                    self.send_header("Content-Type", "text/event-stream")
                    self.end_headers()
                    for record in dialect(reply, len(body) // 4):
                        self.wfile.write(record.encode())
                        if rate:
                            time.sleep(1 / rate)
                except ConnectionError:
                    pass  # The harness stopped mid-reply.

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> "MockModel":
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def pieces(text: str) -> list[str]:
    """Cut text about the way a tokenizer would."""
    return re.findall(r" ?[A-Za-z]{1,7}| ?[0-9]{1,3}| +|.", text, re.DOTALL)


def _output_tokens(reply: Reply) -> int:
    arguments = "".join(json.dumps(call.arguments) for call in reply.calls)
    return len(pieces(reply.reasoning + reply.text + arguments))


def _chat_completions(reply: Reply, input_tokens: int) -> Iterator[str]:
    def record(delta: Json, finish: str | None = None, **extra: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({'choices': [choice], **extra})}\n\n"

    yield record({"role": "assistant"})
    for piece in pieces(reply.reasoning):
        yield record({"reasoning_content": piece})
    for piece in pieces(reply.text):
        yield record({"content": piece})
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": ""}
        yield record({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]})
        for piece in pieces(json.dumps(call.arguments, ensure_ascii=False)):
            yield record({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    usage = {"prompt_tokens": input_tokens, "completion_tokens": _output_tokens(reply)}
    yield record({}, "tool_calls" if reply.calls else "stop", usage=usage)
    yield "data: [DONE]\n\n"


def _messages(reply: Reply, input_tokens: int) -> Iterator[str]:
    def record(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    # (opening block, delta type, delta field, full text)
    blocks: list[tuple[Json, str, str, str]] = []
    if reply.reasoning:
        blocks.append(({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.reasoning))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", reply.text))
    for call in reply.calls:
        opening = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((opening, "input_json_delta", "partial_json", json.dumps(call.arguments, ensure_ascii=False)))

    yield record("message_start", message={"role": "assistant", "usage": {"input_tokens": input_tokens}})
    for index, (opening, kind, field, text) in enumerate(blocks):
        yield record("content_block_start", index=index, content_block=opening)
        for piece in pieces(text):
            yield record("content_block_delta", index=index, delta={"type": kind, field: piece})
        yield record("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
    yield record("message_delta", delta=stop, usage={"output_tokens": _output_tokens(reply)})
    yield record("message_stop")
