"""The memory as MCP tools. Only `server` imports the SDK, which is slow to load."""
