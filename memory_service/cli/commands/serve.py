import click

from ..options import db_option, open_service, setting


@click.command("serve")
@db_option()
@setting("--host", default="127.0.0.1", help="A loopback address.")
@setting("--port", default=8420, type=click.IntRange(0, 65535), help="0 takes a free one.")
def command(db: str, host: str, port: int) -> None:
    """Serve the API and the dashboard. Makes or migrates the database first."""
    from memory_service.api.server import listen, run

    listener, address = listen(host, port)
    service = open_service(db, create=True)
    run(service, listener, lambda: click.echo(f"Lesson Ledger is serving at {address}", err=True))
