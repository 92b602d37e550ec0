"""The OpenAPI document, made from the routes' own models."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from operator_api.http import triggers
from operator_api.http.routing import BYTES, Route
from operator_api.responses.problems import MEDIA_TYPE, Problem
from operator_api.triggers.starting import TriggerResult

Json = dict[str, Any]


def document(routes: Sequence[Route]) -> Json:
    used: dict[tuple[Any, JsonSchemaMode], None] = {
        (model, "serialization"): None for model in (Problem, TriggerResult)
    }
    for route in routes:
        if "body" in route.types:
            used[route.types["body"], "validation"] = None
        if route.types["return"] is not web.StreamResponse:
            used[route.types["return"], "serialization"] = None
    schemas, shared = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in used],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, Json] = {
        "/healthz": {"get": _open_operation("health", "Whether the daemon is up and can use its store.")},
        "/openapi.json": {"get": _open_operation("openapi", "This document.")},
        triggers.PATH: {"post": _trigger_operation(schemas)},
    }
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sayso", "version": version("sayso")},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _open_operation(name: str, summary: str) -> Json:
    return {
        "operationId": name,
        "summary": summary,
        "responses": {"200": _content("Done.", {"type": "object"})},
    }


def _trigger_operation(schemas: dict[tuple[Any, JsonSchemaMode], Json]) -> Json:
    result = schemas[TriggerResult, "serialization"]
    return {
        "operationId": "receive_webhook",
        "summary": "Start the job of a `[triggers.NAME]` table. It takes a signature, not a token.",
        "parameters": [_in_path("name")],
        "requestBody": _content("The sender's event.", {"type": "object"}) | {"required": True},
        "responses": {
            "200": _content("It was ignored.", result),
            "202": _content("It has started a run, now or earlier.", result),
            "default": _content("A problem.", schemas[Problem, "serialization"], MEDIA_TYPE),
        },
    }


def _in_path(name: str) -> Json:
    return {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}


def _operation(route: Route, schemas: dict[tuple[Any, JsonSchemaMode], Json]) -> Json:
    returned = route.types["return"]
    if route.media_type == BYTES:
        success = _content("The bytes.", {}, BYTES)
    elif returned is web.StreamResponse and route.media_type:
        success = _content("A text file.", {"type": "string"}, route.media_type)
    elif returned is web.StreamResponse:
        success = _content("Server-sent events.", {"type": "string"}, "text/event-stream")
    else:
        success = _content(
            "Done.", schemas[returned, "serialization"], route.media_type or "application/json"
        )
    operation: Json = {
        "operationId": route.endpoint.__name__,
        "summary": inspect.getdoc(route.endpoint),
        "description": f"Token scopes: {', '.join(route.scopes)}.",
        "security": [{"token": []}],
        "parameters": _parameters(route),
        "responses": {
            str(route.status): success,
            "default": _content("A problem.", schemas[Problem, "serialization"], MEDIA_TYPE),
        },
    }
    if body := route.types.get("body"):
        required = any(field.is_required() for field in body.model_fields.values())
        operation["requestBody"] = _content("JSON.", schemas[body, "validation"]) | {"required": required}
    if route.takes_bytes:
        operation["requestBody"] = _content("Any bytes.", {}, BYTES) | {"required": True}
    return operation


def _parameters(route: Route) -> list[Json]:
    parameters = [_in_path(name) for name in re.findall(r"{(\w+)}", route.path)]
    for part, place in (("query", "query"), ("headers", "header")):
        if model := route.types.get(part):
            whole = model.model_json_schema()
            parameters += [
                {"name": name, "in": place, "required": name in whole.get("required", ()), "schema": schema}
                for name, schema in whole["properties"].items()
            ]
    return parameters


def _content(description: str, schema: Json, media_type: str = "application/json") -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}
