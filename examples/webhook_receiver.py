"""Receives Sayso's webhooks, and lets you answer each ask at this terminal.

export WEBHOOK_SECRET=whsec_...    # the same as under [webhooks.NAME]
export SAYSO_TOKEN=$(sayso tokens create receiver --scope admin --person ana)
python examples/webhook_receiver.py 9000
"""

import json
import os
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

events: Queue[dict[str, Any]] = Queue()
seen: set[str] = set()  # A real receiver keeps these, and the events, in its database.


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            event = Webhook(os.environ["WEBHOOK_SECRET"]).verify(body, dict(self.headers))
        except (WebhookVerificationError, ValueError):
            self.send_error(401)
            return
        if self.headers["webhook-id"] not in seen:  # A retry has the same id.
            seen.add(self.headers["webhook-id"])
            events.put(event)
        self.send_response(204)
        self.end_headers()


def answer(ask: dict[str, Any]) -> None:
    print(json.dumps({name: ask[name] for name in ("source", "title", "body", "options")}, indent=2))
    if ask["kind"] == "question":
        response = {"text": input("Your answer: ")}
    else:
        response = {"decision": "approve" if input("Approve? [y/N] ").strip().lower() == "y" else "reject"}
    headers = {"Authorization": f"Bearer {os.environ['SAYSO_TOKEN']}", "Content-Type": "application/json"}
    try:
        urllib.request.urlopen(
            urllib.request.Request(ask["answer_url"], json.dumps(response).encode(), headers)
        )
    except urllib.error.HTTPError as error:
        print(json.load(error)["detail"])


def main() -> None:
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"Listening on http://127.0.0.1:{server.server_port}", file=sys.stderr)
    while True:
        event = events.get()
        print(event["type"], flush=True)
        if event["type"] == "ask.created":
            answer(event["data"])


if __name__ == "__main__":
    main()
