"""The OpenAPI document, drawn from the very types that check each request."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from lessonledger.wire.common import PROJECT_NAME, Operation, Problem

from .problems import MEDIA_TYPE

Schema = dict[str, Any]

_TOKEN = {
    "type": "http",
    "scheme": "bearer",
    "description": "From `lessonledger token create`. Needed once the database has any.",
}


def openapi_document(operations: Iterable[Operation[Any, Any]], release: str) -> Schema:
    operations = list(operations)
    kinds = [Problem, *(kind for each in operations for kind in (each.request, each.answer))]
    found, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, found, strict=True))
    paths: dict[str, Schema] = {}
    for operation in operations:
        path = operation.route
        described = _describe(operation, path, schemas, components)
        paths.setdefault(path, {})[operation.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Lesson Ledger", "version": release},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": _TOKEN}},
        "security": [{"token": []}, {}],
    }


def _describe(
    operation: Operation[Any, Any], path: str, schemas: dict[Any, Schema], components: Schema
) -> Schema:
    in_path = {"project": {"type": "string", "pattern": f"^{PROJECT_NAME.pattern}$"}}
    described: Schema = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": [
            _parameter(name, "path", in_path.get(name, {"type": "string"}), required=True)
            for name in re.findall(r"{(\w+)}", path)
        ],
        "responses": {
            "200": {"description": "The answer", **_content(schemas[operation.answer])},
            "default": {"description": "An error", **_content(schemas[Problem], MEDIA_TYPE)},
        },
    }
    request = schemas[operation.request]
    if operation.method == "POST":
        return described | {"requestBody": {"required": True, **_content(request)}}
    query = components[request["$ref"].rpartition("/")[2]]
    described["parameters"] += [
        _parameter(name, "query", _without_null(schema), required=name in query["required"])
        for name, schema in query["properties"].items()
    ]
    return described


def _parameter(name: str, place: str, schema: Schema, *, required: bool) -> Schema:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _content(schema: Schema, media_type: str = "application/json") -> Schema:
    return {"content": {media_type: {"schema": schema}}}


def _without_null(schema: Schema) -> Schema:
    """A query says null by leaving the parameter out."""
    options: list[Schema] = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
    return options[0] if len(options) == 1 else schema
