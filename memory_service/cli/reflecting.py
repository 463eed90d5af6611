"""The language model that a command reflects with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from .options import F, setting


def llm_options(command: F) -> F:
    url = "An OpenAI-compatible URL that writes the lessons. Key: LESSONLEDGER_LLM_KEY."
    name = setting("--llm-model", metavar="NAME", help="Its model, if that is not --model.")
    return setting("--llm", metavar="URL", help=url)(name(command))


@contextmanager
def chat_model(url: str | None, model: str) -> Iterator[Callable[[str], str]]:
    from lessonledger.chat import ChatError, ChatModel

    if url is None:
        raise click.UsageError("Give --llm, such as https://api.openai.com/v1.")
    try:
        chat = ChatModel(url, model)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--llm") from None
    try:
        with chat:
            yield chat
    except ChatError as error:
        raise click.ClickException(f"{model} gave no answer: {error}") from None
