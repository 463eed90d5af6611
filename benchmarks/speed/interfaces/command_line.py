"""`lessonledger` commands on the database itself, each in a new process."""

import csv

from tests.servers import COMMAND

from ..floors import bare_start
from ..operations import call
from ..shapes import MODEL
from ..timing import Commands
from .base import Interface

_COMMANDS = {
    "should_act": ["ask", "--model", MODEL],
    "search": ["search", "--model", MODEL],
    "lessons": ["lessons", "--model", MODEL],
    "topics": ["topics"],
    "failures": ["failures"],
    "changes": ["digest"],
    "remember": ["remember"],
    "retract": ["correct", "retract"],
    "episode": ["run", "--model", MODEL],
    "report": ["report"],
    "import_items": ["import"],
    "export_page": ["export"],
    "verify": ["verify"],
    "rebuild": ["rebuild"],
}
_ARMS = [(arm, field) for arm in ("treated", "control") for field in ("count", "total")]


class CommandLine(Interface):
    stays_up = False

    def __init__(self, site):
        super().__init__(site)
        self._commands = Commands()

    def offers(self, call):
        return call.method in _COMMANDS and "failure" not in call.options

    def time(self, call):
        command = [*COMMAND, *_COMMANDS[call.method], "--db", self.site.location]
        return self._commands.time(*command, *self._words(call))

    def time_bare(self, requests):
        return self.time_bare_start()

    def time_start(self):
        first = next(self.site.workload.shape.lesson_bodies())
        return self.time(call("should_act", first["text"]))

    def time_bare_start(self):
        return Commands().time(*bare_start(self.site.location))

    def peak(self):
        return self._commands.peak

    def _words(self, call):
        if call.method == "changes":
            return []
        if call.method == "import_items":
            path = self.site.folder / "trials.csv"
            write_csv(path, self.site.workload.shape, call.options["trials"])
            return [path]
        flags = [f"--{name.replace('_', '-')}={_term(each)}" for name, each in call.options.items()]
        return [*flags, "--", "true"] if call.method == "episode" else [*call.arguments, *flags]


def write_csv(path, shape, trials):
    texts = {f"les_{seq}": each["text"] for seq, each in enumerate(shape.lesson_bodies(), 1)}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["lesson", "agent", "model", "map", *map("_".join, _ARMS)])
        for each in trials:
            about = texts[each["lesson"]], each["agent"], each["model"], each["conditions"]["map"]
            writer.writerow([*about, *(each[arm][field] for arm, field in _ARMS)])


def _term(value):
    return ":".join(*value.items()) if isinstance(value, dict) else value
