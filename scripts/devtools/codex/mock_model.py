"""A Responses API on loopback that accepts every request."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class MockModel:
    """Serves until the process ends. A prompt `run: CMD` is answered with a shell call, anything else with text."""

    def __init__(self) -> None:
        #: The `input` of the latest request.
        self.sent: list[Json] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                model.sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in _events(model.sent[-1]):
                    self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.server_port}/v1"


def _events(last: Json) -> list[Json]:
    serial = int.from_bytes(os.urandom(4), "big")
    done = [{"type": "response.output_item.done", "item": item} for item in _reply(last, serial)]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [*done, {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": usage}}]


def _reply(last: Json, serial: int) -> list[Json]:
    prompt = last["content"][-1].get("text", "") if last.get("role") == "user" else "tool output"
    thought = {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": f"sealed-{serial}"}
    if prompt.startswith("run: "):
        call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": prompt[5:]})}
        return [thought, {**call, "id": f"fc_{serial}", "call_id": f"call_{serial}"}]
    content = [{"type": "output_text", "text": f"Answer to {prompt[:40]}"}]
    return [thought, {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}]
