"""The floor for MCP: the official SDK on stdio, with one tool that does nothing."""

import asyncio

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def list_tools(_context, _page):
    return types.ListToolsResult(tools=[types.Tool(name="bare", input_schema={"type": "object"})])


async def call_tool(_context, _call):
    return types.CallToolResult(content=[types.TextContent(type="text", text="ok")])


async def main():
    server = Server("bare", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
