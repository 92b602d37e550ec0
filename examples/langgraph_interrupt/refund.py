"""A LangGraph interrupt that a person answers through Sayso's HTTP API.

    python refund.py ORDER AMOUNT        with SAYSO_URL and SAYSO_TOKEN set

Stop it while it waits and start it again: it picks up the same ask.
"""

import json
import os
import sys
import time
from http.client import HTTPException
from typing import TypedDict
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt


class Refund(TypedDict):
    order: str
    amount: float
    status: str


def review(refund: Refund) -> dict:
    title = f"Refund order {refund['order']}?"
    ask = interrupt({"kind": "approval", "title": title, "arguments": {"amount": refund["amount"]}})
    # The approver may have edited the amount.
    return {"status": ask["status"], "amount": ask["arguments"]["amount"]}


def pay(refund: Refund) -> dict:
    print(f"Paying {refund['amount']:.2f} for order {refund['order']}.")
    return {"status": "paid"}


def build() -> StateGraph:
    graph = StateGraph(Refund).add_node(review).add_node(pay).add_edge(START, "review")
    return graph.add_conditional_edges(
        "review", lambda refund: "pay" if refund["status"] == "approved" else END
    )


def call_sayso(path: str, body: dict | None = None, key: str = "") -> dict:
    """Keeps trying while the server is away."""
    headers = {"Authorization": f"Bearer {os.environ['SAYSO_TOKEN']}", "Idempotency-Key": quote(key)}
    request = Request(os.environ["SAYSO_URL"].rstrip("/") + path, body and json.dumps(body).encode(), headers)
    while True:
        try:
            with urlopen(request, timeout=60) as response:
                return json.load(response)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500:
                sys.exit(f"Sayso refused: {error.read().decode()}")
            print(f"Cannot reach Sayso ({error}); trying again.", file=sys.stderr)
            time.sleep(2)


def decided(request: dict, key: str) -> dict:
    ask = call_sayso("/v1/asks", request, key)
    print(f"Waiting for {ask['id']}.", file=sys.stderr)
    while ask["status"] == "pending" or ask["replaced_by"]:
        ask = call_sayso(f"/v1/asks/{ask['replaced_by'] or ask['id']}?wait=30")
    return ask


def main(order: str, amount: float) -> None:
    thread = {"configurable": {"thread_id": order}}
    with SqliteSaver.from_conn_string("refunds.db") as saver:
        graph = build().compile(checkpointer=saver)
        if not graph.get_state(thread).values:
            graph.invoke({"order": order, "amount": amount, "status": "new"}, thread, durability="sync")
        while (state := graph.get_state(thread)).next:
            # An interrupt keeps its id across restarts, so as the key it makes sure of one ask.
            answers = {each.id: decided(each.value, key=f"{order}/{each.id}") for each in state.interrupts}
            graph.invoke(Command(resume=answers) if answers else None, thread, durability="sync")
    print(f"Order {order}: {state.values['status']}.")


if __name__ == "__main__":
    if len(sys.argv) != 3 or not {"SAYSO_URL", "SAYSO_TOKEN"} <= os.environ.keys():
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]))
