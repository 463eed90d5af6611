import click

from ..options import setting


@click.command("download")
@setting("--encoder", help="A hub name, in place of the default model.")
def command(encoder: str | None) -> None:
    """Fetch the embedding model now, however slow the link, so that later use needs no network."""
    from memory_service.service.matching.meaning import Meaning
    from memory_service.similarity.loading import PATIENCE, ModelUnavailableError

    if (chosen := Meaning(encoder).encoder) is None:
        click.echo("The encoder is turned off, so there is nothing to download.")
        return
    before = PATIENCE.set(None)
    try:
        chosen.model.get(warn=False)
    except ModelUnavailableError as error:
        raise click.ClickException(str(error)) from None
    finally:
        PATIENCE.reset(before)
    click.echo(f"{chosen.model.name} is ready.")
