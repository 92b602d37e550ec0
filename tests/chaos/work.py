"""The mix of jobs and outside asks, and the model behind the agents."""

import asyncio
import re
from contextlib import suppress

from aiohttp import web

from tests.chaos import effects
from tests.chaos.policies import POLICIES
from tests.chaos.record import WORK_NAME, Work
from tests.fakes.model import FakeModel, call

# Each kind's share, its steps, and the one that needs a yes. Scripts are few, as they cost the most.
_KINDS = {
    "script": (2, ("build", "deploy"), "deploy"),
    "gated step": (3, ("plan", "apply"), "apply"),
    "gated command": (3, ("whole",), "whole"),
    "asking agent": (3, ("paint",), "paint"),
    "busy agent": (2, ("first", "second"), None),
    "outside ask": (2, (), None),
}


def invent(random, name):
    (kind,) = random.choices(list(_KINDS), [share for share, _, _ in _KINDS.values()])
    return Work(name, kind, random.choice(list(POLICIES)), *_KINDS[kind][1:])


async def submit(work, api, random, record):
    if work.kind == "outside ask":
        return await _ask(work, api, random, record)
    job = {"name": work.name, "schedule": {"at": "2020-01-01T00:00Z"}, "approval": "auto"}
    limits = {"policy": work.policy, "retries": 50, "backoff": 1}
    status, told = await api.call("POST", "/v1/jobs", job | limits | _task(work))
    assert status in (201, 409), told  # 409: it was stored, and the response was lost.
    work.accepted = True
    return None


def _task(work):
    name = work.name
    wait = "--wait" if int(name.removeprefix("work")) % 2 else ""
    match work.kind:
        case "script":
            build, deploy = (effects.script_step(name, step) for step in work.steps)
            return {"command": f"set -e\n{build}\nsayso ask --approval {wait} 'Deploy {name}?'\n{deploy}"}
        case "gated step":
            return {"command": f"set -e\n{effects.plan_and_apply(name, wait)}"}
        case "gated command":
            return {"command": effects.command(name, "whole"), "require_approval": True}
    return {"prompt": f"Do {name}.", "tool_permissions": {"bash": "ask" if work.gated else "allow"}}


async def _ask(work, api, random, record):
    request = {"kind": "approval", "title": f"Release {work.name}?", "policy": work.policy}
    status, ask = await api.call("POST", "/v1/asks", request, **{"Idempotency-Key": work.name})
    assert status == 201, ask
    work.accepted, work.ask_id = True, ask["id"]
    if random.random() < 0.3:
        await asyncio.sleep(random.expovariate(2))
        status, told = await api.call("POST", f"/v1/asks/{ask['id']}/cancel")
        if status == 200:
            record.saw_ask("api", told)


class Model(FakeModel):
    """Its reply follows from the history alone, so a request that is repeated gets the same one."""

    name = "model"

    def __init__(self, record, side_effects):
        super().__init__()
        self._record, self._effects = record, side_effects
        self._refusals = []

    def throttle(self, random):
        self._refusals.append(random.choice([429, 500]))

    async def handle(self, request):
        with suppress(ConnectionError):  # The daemon died in mid-sentence.
            messages = (await request.json())["messages"]
            reply = self._reply(messages)
            self.will(self._refusals.pop() if self._refusals else reply)
            return await super().handle(request)
        return web.Response(status=400)

    def _reply(self, messages):
        work = self._record.works[WORK_NAME.search(str(messages))[0]]
        results = [each["content"] for each in messages if each["role"] == "tool"]
        colour = "-"
        if work.kind == "asking agent":
            if not results:
                return call("ask", question=f"Which colour for {work.name}?")
            if not re.fullmatch(r"teal\d+", colour := results.pop(0)):
                return "Nobody chose a colour."
        for step in work.steps[: len(results)]:
            self._effects.note_past(work.name, step)
        if len(results) == len(work.steps):
            return "Done."
        step = work.steps[len(results)]
        return call("run_command", id=f"call_{step}", command=effects.command(work.name, step, colour))
