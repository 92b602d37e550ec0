"""How the channels are doing, and testing one or one of its destinations."""

from aiohttp import web
from pydantic import Field

from connectors import installed_channels
from gateway.access import roles
from gateway.channels import channel_tests
from gateway.store import Tx
from gateway.util.fields import Input
from gateway.util.ids import canonical
from operator_api.runtime import channel_reports, status
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect

routes = Routes()


class ChannelTestQuery(Input):
    test: int | None = Field(None, ge=0, lt=2**63)


class Recipient(Input):
    person: str | None = None
    place: str | None = None


@routes.page("/inbox/channels")
def all_channels(tx: Tx, visit: Visit) -> web.Response:
    config, test = visit.app.config, visit.query(ChannelTestQuery).test
    changed = status.of_config(tx).needs_restart
    return render(
        tx,
        visit,
        "channels.html",
        channels=channel_reports.of_all(tx, config),
        added=[name for name in changed if name in installed_channels() and name not in config.channels],
        own=_own_channels(visit),
        may_test_all=roles.may(config.directory, visit.actor, "test", roles.Resource("channel")),
        tested=channel_tests.results(tx, test) if test else [],
        live=visit.url("channels", test=test),
    )


@routes.action("/inbox/channels/{name}/test", all_channels)
def send_test(tx: Tx, visit: Visit) -> web.Response:
    config, name, to = visit.app.config, visit["name"], visit.query(Recipient)
    if to.place:
        test = channel_tests.send_to_place(tx, config, visit.actor, name, to.place)
    else:
        oneself = visit.actor.person if canonical(name) in _own_channels(visit) else None
        test = channel_tests.send(tx, config, visit.actor, name, to.person or oneself)
    return redirect(visit.url("channels", test=test))


def _own_channels(visit: Visit) -> set[str]:
    """Where a test need disturb nobody else."""
    return {each.channel for each in visit.app.config.directory.destinations_of(visit.actor.person)}
