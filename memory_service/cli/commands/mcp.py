import click

from lessonledger import AsyncMemory

from ..options import chosen_url, place_options, project_option, setting


@click.command("mcp")
@setting("--agent", default="mcp", help="The name that writes are made in.")
@setting("--model", help="The model that uses the tools. Without it, the model must name itself.")
@place_options
@project_option
def command(agent: str, model: str | None, db: str, url: str | None, project: str) -> None:
    """Offer the memory as MCP tools on stdin and stdout."""
    import asyncio

    from memory_service.mcp.server import serve_stdio

    if url := chosen_url(url):
        memory = AsyncMemory(url, project=project, agent=agent, model=model)
    else:
        memory = AsyncMemory.open(db, project=project, agent=agent, model=model)

    async def serve() -> None:
        async with memory:
            await serve_stdio(memory)

    asyncio.run(serve())
