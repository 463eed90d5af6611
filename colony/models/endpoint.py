"""A real model, at any server that speaks OpenAI's chat completions."""

from colony.errors import NoReplyError, OutageError, StopError
from colony.prompts import Prompt
from colony.settings import Settings
from lessonledger.chat import ChatAccessError, ChatError, ChatModel, ChatUnavailableError, Reply


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._chat = ChatModel(
            str(settings.llm),
            settings.model_name,
            key_variable="COLONY_API_KEY",
            max_tokens=settings.max_tokens,
            temperature=settings.temperature,
            deadline=settings.deadline,
        )

    def complete(self, prompt: Prompt, key: str) -> Reply:
        turns = [("system", prompt.system), *prompt.earlier, ("user", prompt.user)]
        try:
            return self._chat.complete(turns, stop=prompt.stop)
        except ChatAccessError as error:
            raise StopError(str(error)) from None
        except ChatUnavailableError as error:
            raise OutageError(str(error)) from None
        except ChatError as error:
            raise NoReplyError(str(error)) from None

    def close(self) -> None:
        self._chat.close()
