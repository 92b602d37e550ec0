"""Routes for sessions and scheduled messages."""

from gateway.fields import Page, PageQuery
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from scheduler import sessions
from scheduler.reminders import Reminder, ReminderRequest
from scheduler.sessions import Session, Transcript

routes = Routes()


@routes("GET", "/v1/sessions", "admin")
async def list_sessions(call: Call, query: PageQuery) -> Page[Session]:
    """List sessions, newest first."""
    return await call.app.store.read(sessions.page, query)


@routes("GET", "/v1/sessions/{name}", "admin")
async def export_session(call: Call, name: str) -> Transcript:
    """A session with all its entries."""
    return await call.app.store.read(sessions.transcript, name)


@routes("POST", "/v1/schedules", "admin", status=201)
async def schedule_message(call: Call, body: ReminderRequest) -> Reminder:
    """Send a person a message later."""
    return await call.app.store.write(call.app.reminders.add, body, call.caller.actor)


@routes("GET", "/v1/schedules", "admin")
async def list_scheduled_messages(call: Call, query: PageQuery) -> Page[Reminder]:
    """List scheduled messages, newest first."""
    return await call.app.store.read(call.app.reminders.page, query)


@routes("POST", "/v1/schedules/{id}/cancel", "admin")
async def cancel_scheduled_message(call: Call, id: str) -> Reminder:
    """Send a message no more."""
    return await call.app.store.write(call.app.reminders.cancel, id, call.caller.actor)
