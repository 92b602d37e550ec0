"""Who may do what, and each way of doing it. `Scene` makes what is named in braces."""

from typing import NamedTuple

from tests.operator_api.roles.team import DAILY


class Row(NamedTuple):
    least: str
    """The least role that may. Someone with no role may too, unless it is `only admin`."""
    api: str | None = None
    """The command line's operation for this route, if there is one, is tried too."""
    body: dict | None = None
    page: str | None = None
    form: dict | None = None
    chat: str | None = None
    mcp: tuple[str, dict] | None = None


def look(api=None, **fronts):
    return Row("viewer", api and f"GET {api}", **fronts)


_JOB = {"name": "{name}", "schedule": DAILY, "command": "true"}
_FILE = '[jobs.{name}]\nmanual = true\ncommand = "true"\n'
_CALL = {"tool": "pay", "server": "{name}", "fingerprint": "0" * 64}
_SELF = {"person": "self", "text": "Stretch"}

TABLE = [
    look("/v1/jobs", page="GET /inbox/jobs", chat="/status", mcp=("list_jobs", {})),
    look(
        "/v1/jobs/{job}", page="GET /inbox/jobs/{job}", chat="/runs {job}", mcp=("get_job", {"name": "{job}"})
    ),
    look(page="GET /inbox/jobs/{job}/run"),  # Whoever may not act is sent back to the job.
    look(page="GET /inbox/jobs/{job}/pause"),
    look(page="GET /inbox/jobs/{paused_job}/resume"),
    look("/v1/jobs/{proposed_job}/proposal"),
    look("/v1/jobs/{job}/memory"),
    look("/v1/jobs-file"),
    look("/v1/cron/next?cron=@daily"),
    look("/v1/runs", chat="/runs"),
    look(page="GET /inbox/runs"),
    look(page="GET /inbox/history"),
    *(look(page=f"GET /inbox/{each}?search=a") for each in ("jobs", "runs", "history")),
    look("/v1/runs/{run}", page="GET /inbox/runs/{run}", mcp=("get_run", {"id": "{run}"})),
    look("/v1/runs/{run}/logs", chat="/logs {run}"),
    look("/v1/runs/{run}/logs.txt", page="GET /inbox/runs/{run}/logs.txt"),
    look("/v1/runs/{run}/asks"),
    look("/v1/sessions"),
    look("/v1/sessions/{run}"),
    look("/v1/asks", page="GET /inbox"),
    look("/v1/asks/{ask}", page="GET /inbox/asks/{ask}"),
    look("/v1/asks/{ask}/attachments/a.gif", page="GET /inbox/asks/{ask}/files/a.gif"),
    look(page="GET /inbox/asks/{ask}/images/a.gif"),
    look("/v1/files/limits"),
    look("/v1/grants", page="GET /inbox/grants"),
    look(page="GET /inbox/grants/revoked"),
    look("/v1/absences", page="GET /inbox/away", chat="/away"),
    look("/v1/schedules", mcp=("list_scheduled_messages", {})),
    look("/v1/channels", page="GET /inbox/channels"),
    look("/v1/events?after=0"),
    look("/v1/server"),
    look("/metrics"),
    Row("viewer", mcp=("withdraw_ask", {"ticket": "{own_ticket}"})),
    Row("viewer", page="POST /inbox/channels/telegram/test"),  # It goes to them alone.
    Row(
        "approver",
        "POST /v1/asks/{ask}/answer",
        {"decision": "approve"},
        "POST /inbox/asks/{ask}",
        {"do": "approve"},
    ),
    Row(
        "approver",
        "POST /v1/asks/{ask}/comments",
        {"text": "Why?"},
        mcp=("reply_to_comment", {"ticket": "{ask}", "text": "So."}),
    ),
    Row("approver", "POST /v1/asks/{ask}/extend", {"by": "1h"}),
    Row("approver", "POST /v1/jobs/{proposed_job}/approve"),
    Row("approver", "POST /v1/jobs/{proposed_job}/reject"),
    Row("approver", "POST /v1/jobs/{gated_job}/approve"),
    Row(
        "approver",
        "POST /v1/asks",
        {"kind": "approval", "title": "Go?"},
        mcp=("request_approval", {"action": "Go", "wait_seconds": 0}),
    ),
    Row("approver", mcp=("ask_person", {"question": "Which?", "wait_seconds": 0})),
    Row("approver", "POST /v1/files", {}),
    Row("approver", "POST /v1/wrapped-calls", _CALL),
    Row("approver", "POST /v1/messages", _SELF, mcp=("notify", _SELF)),
    Row(
        "approver", "POST /v1/schedules", _SELF | {"schedule": DAILY}, mcp=("schedule_message", _SELF | DAILY)
    ),
    Row("operator", "POST /v1/jobs/{job}/run", page="POST /inbox/jobs/{job}/run", chat="/run {job}"),
    Row("operator", "POST /v1/jobs/{job}/run", {"start_only": True}, mcp=("start_job", {"name": "{job}"})),
    Row("operator", "POST /v1/jobs/{job}/disable", page="POST /inbox/jobs/{job}/pause"),
    Row("operator", "POST /v1/jobs/{job}/stop", mcp=("cancel_job", {"name": "{job}"})),
    Row("operator", "POST /v1/jobs/{paused_job}/enable", page="POST /inbox/jobs/{paused_job}/resume"),
    Row("operator", "POST /v1/jobs/{paused_job}/approve"),
    Row(
        "operator",
        "POST /v1/runs/{failed_run}/retry",
        page="POST /inbox/runs/{failed_run}/retry",
        chat="/retry {failed_run}",
    ),
    Row("operator", page="POST /inbox/runs/{failed_run}/restart"),
    Row("operator", "POST /v1/runs/{run}/cancel", page="POST /inbox/runs/{run}/cancel"),
    Row("operator", "PATCH /v1/runs/{run}", {"note": "Halfway"}),
    Row("operator", "POST /v1/asks/{ask}/cancel"),
    Row("operator", "POST /v1/grants/{grant}/revoke", page="POST /inbox/grants/{grant}/revoke"),
    Row(
        "operator",
        "POST /v1/schedules/{message}/cancel",
        mcp=("cancel_scheduled_message", {"id": "{message}"}),
    ),
    Row("operator", page="POST /inbox/channels/telegram/test?place=1001"),
    Row("operator", "POST /v1/channels/telegram/test", {"person": "ana", "wait": 0.01}),
    Row("admin", "POST /v1/jobs", _JOB, mcp=("create_job", {"name": "{name}", "command": "true", **DAILY})),
    Row(
        "admin",
        "PATCH /v1/jobs/{job}",
        {"command": "false"},
        mcp=("update_job", {"name": "{job}", "command": "false"}),
    ),
    Row("admin", "DELETE /v1/jobs/{job}"),
    Row("admin", "PUT /v1/jobs/{job}/memory", {"text": "Tuesdays."}),
    Row("admin", "POST /v1/jobs-file", {"text": _FILE}),
    Row("admin", "POST /v1/jobs/{unapproved_job}/approve"),
    Row("admin", "POST /v1/jobs/{unapproved_job}/run"),
    Row("admin", "POST /v1/jobs/{job}/reject"),
    Row("admin", "GET /v1/audit"),
    Row("admin", page="GET /inbox/audit"),
    Row("only admin", "POST /v1/prune"),
    Row("only admin", "POST /v1/jobs", _JOB | {"sandbox": "off"}),
    Row("only admin", "PATCH /v1/jobs/{job}", {"sandbox": "off"}),
    Row("only admin", "PATCH /v1/jobs/{job}", {"writable": ["/srv"]}),
    Row(
        "only admin",
        "PATCH /v1/jobs/{weak_job}",
        {"command": "false"},
        mcp=("update_job", {"name": "{weak_job}", "command": "false"}),
    ),
    Row("only admin", "PUT /v1/jobs/{weak_job}/memory", {"text": "Tuesdays."}),
    Row("only admin", "POST /v1/jobs-file", {"text": f'{_FILE}{_FILE}sandbox = "off"'}),
    Row("approver", page="POST /inbox/away", form={"until": "3d", "to": "ana"}, chat="/away 3d to ana"),
    Row(
        "only admin",
        "PUT /v1/absences/ben",
        {"until": "3d"},
        "POST /inbox/away",
        {"person": "ben", "until": "3d"},
        "/away ben until 3d",
    ),
    Row(
        "only admin",
        "DELETE /v1/absences/{absent}",
        page="POST /inbox/away/{absent}/back",
        chat="/away {absent} back",
    ),
]

NO_ROLE_APPLIES = {
    # A run's own token, which belongs to nobody.
    *(f"POST /v1/runs/{{id}}/steps/{each}" for each in ("begin", "replayed", "finish", "unasked")),
    *("POST /v1/runs/{id}/steps/wait", "POST /v1/runs/{id}/steps/leave"),
    *("GET /v1/runs/{id}/steps/finished", "GET /v1/runs/{id}/outputs/{sha256}"),
    "POST /v1/runs/{id}/hooks/claude-code",
    # The outcome of an ask that the same token has opened.
    *("POST /v1/asks/{id}/collect", "wait_for_answer"),
    "POST /inbox/sign-out",
    # Before any sign-in. A link gives one ask, which decides who may answer it.
    *("GET /inbox/sign-in/{secret}", "POST /inbox/sign-in/{secret}", "GET /a/{secret}", "POST /a/{secret}"),
    *("GET /a/{secret}/files/{file}", "GET /a/{secret}/images/{file}", "GET /inbox/static/{version}/{name}"),
    *("GET /", "GET /inbox/", "* /inbox/{rest:.*}", "* /a/{rest:.*}"),
}
