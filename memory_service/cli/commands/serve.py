import click

from ..options import db_option, setting


@click.command("serve")
@db_option()
@setting("--host", default="127.0.0.1", help="Any but a loopback address needs tokens.")
@setting("--port", default=8420, type=click.IntRange(0, 65535), help="0 takes a free one.")
@setting("--workers", default=1, type=click.IntRange(1, 256), help="Processes on the one port.")
@setting(
    "--rate-limit",
    default=200.0,
    type=click.FloatRange(min=0),
    help="Requests a second for each token; 0 for no limit.",
)
@setting("--access-log", is_flag=True, help="Log every request, not only refusals and faults.")
@setting("--notify", multiple=True, metavar="URL", help="Post each change of decision here.")
@setting("--notify-secret", multiple=True, metavar="whsec_…", help="Sign those posts with this.")
def command(
    db: str,
    host: str,
    port: int,
    workers: int,
    rate_limit: float,
    access_log: bool,
    notify: tuple[str, ...],
    notify_secret: tuple[str, ...],
) -> None:
    """Serve the API and the dashboard. Makes or migrates the database first."""
    from memory_service.api.app import Options
    from memory_service.api.notifier import checked_url, signing_key
    from memory_service.api.server import serve

    urls, keys = tuple(map(checked_url, notify)), tuple(map(signing_key, notify_secret))
    if urls and not keys:
        click.echo("With no --notify-secret, notifications are not signed.", err=True)
    serve(db, host, port, Options(workers, rate_limit, access_log, urls, keys), _announce)


def _announce(address: str) -> None:
    click.echo(f"Lesson Ledger is serving at {address}", err=True)
