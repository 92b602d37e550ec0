"""The route for pruning the store."""

from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from operator_api.runtime import pruning
from operator_api.runtime.pruning import Pruned, PruneRequest

routes = Routes()


@routes("POST", "/v1/prune", "admin")
async def prune(call: Call, body: PruneRequest) -> Pruned:
    """Remove now what `[retention]` no longer keeps. It replies when that is done."""
    return await pruning.on_request(call.app, call.caller.actor, body)
