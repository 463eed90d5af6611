"""The tools on the official SDK's server, for either transport."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from lessonledger import AsyncMemory, LedgerError, Queued
from lessonledger.wire.common import MAX_BODY_BYTES
from lessonledger.wire.refusals import naming_the_key

from .arguments import Tool
from .tools import INSTRUCTIONS, TOOLS, Conversation

Context = ServerRequestContext[Any, Any]

_QUEUED = {"queued": True, "note": "The memory is away. This is saved, so do not send it again."}


async def serve_stdio(memory: AsyncMemory) -> None:
    server = _server(lambda _: memory, Conversation())
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def http_sessions(memory_of: Callable[[Any], AsyncMemory]) -> StreamableHTTPSessionManager:
    """Stateless, so that any replica can answer. `memory_of` is given each request's ASGI scope."""
    server = _server(lambda context: memory_of(context.request and context.request.scope))
    return StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
    )


def _server(
    memory_of: Callable[[Context], AsyncMemory], conversation: Conversation | None = None
) -> Server[Any]:
    described = [_describe(name, tool) for name, tool in TOOLS.items()]

    async def list_tools(_context: Context, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=described)

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"The tools are: {', '.join(TOOLS)}")
        try:
            tool = TOOLS[call.name].from_arguments(call.arguments or {})
            memory = memory_of(context)
            result = await (conversation.call(tool, memory) if conversation else tool.call(memory))
        except msgspec.ValidationError as mistake:
            return _tool_error(naming_the_key(str(mistake), call.arguments))
        except LedgerError as refusal:
            return _tool_error(refusal.detail)
        answer = msgspec.json.encode(_QUEUED if isinstance(result, Queued) else result)
        return types.CallToolResult(
            content=[_text(answer.decode())], structured_content=msgspec.json.decode(answer)
        )

    return Server(
        "lessonledger",
        title="Lesson Ledger",
        version=version("lessonledger"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _tool_error(text: str) -> types.CallToolResult:
    """An error that the model sees and can mend, unlike an error of the protocol."""
    return types.CallToolResult(content=[_text(text)], is_error=True)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)


def _describe(name: str, tool: type[Tool]) -> types.Tool:
    (reference,), definitions = msgspec.json.schema_components([tool], ref_template="{name}")
    schema = _flattened(reference, definitions)
    return types.Tool(
        name=name,
        description=" ".join(schema.pop("description").split()),
        input_schema=schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
        ),
    )


def _flattened(schema: Any, definitions: dict[str, Any]) -> Any:
    """A schema that more hosts can read: no references, and an optional field is just left out."""
    if isinstance(schema, list):
        return [_flattened(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if value is not None and key != "title"}
    if "$ref" in kept:
        return _flattened(definitions[kept.pop("$ref")] | kept, definitions)
    if options := [each for each in kept.pop("anyOf", ()) if each != {"type": "null"}]:
        if len(options) == 1:
            return _flattened(options[0] | kept, definitions)
        kept["anyOf"] = options
    if "enum" in kept:
        kept["type"] = "string"
    return {key: _flattened(value, definitions) for key, value in kept.items()}
