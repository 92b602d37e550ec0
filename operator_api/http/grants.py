"""Routes for standing grants."""

from operator_api.http.routing import Routes

routes = Routes()
