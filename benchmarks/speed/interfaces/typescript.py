"""The TypeScript client in a Node process, which times each call itself."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import portalocker

from tests.typescript.generate import PACKAGE, install_tools, run

from ..bench import MissingError
from ..operations import call
from ..shapes import MODEL
from ..timing import Commands, peak_megabytes
from .base import Interface

_DRIVER = Path(__file__).with_name("driver.mjs")


class TypeScript(Interface):
    def __init__(self, site):
        super().__init__(site)
        if not shutil.which("npm"):
            raise MissingError("install Node 20 or later, with npm")
        with portalocker.Lock(site.bench.scratch / "npm.lock", timeout=600):
            install_tools()
        compiled = site.folder / "typescript"
        run(PACKAGE / "node_modules/.bin/tsc", "--outDir", compiled)
        (compiled / "package.json").write_text('{"type": "module"}')
        self._module = (compiled / "index.js").as_uri()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = ["node", _DRIVER, self._module, site.server.url, MODEL]
        self._node = site.enter_context(subprocess.Popen(command, **pipes))

    def offers(self, call):
        return self._ask("offers", _in_typescript(call).method)

    def time(self, call):
        return self._ask("time", *_in_typescript(call))

    def time_bare(self, requests):
        return sum(self._ask("timeBare", self.site.bare_url) for _ in range(requests))

    def time_start(self):
        memory = f"new Memory({self.site.server.url!r}, {{ model: {MODEL!r} }})"
        imports = f"import {{ Memory }} from {self._module!r}"
        return _time_program(f"{imports}; await {memory}.shouldAct('les_1')")

    def time_bare_start(self):
        return _time_program(f"await (await fetch({self.site.bare_url!r})).json()")

    def peak(self):
        return peak_megabytes(self._node.pid)

    def _ask(self, *request):
        print(json.dumps(request), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline())
        assert not isinstance(answer, str), answer
        return answer


def _in_typescript(asked):
    if asked.method == "retract":
        return call("correct", "retract", "A mistake.", seq=asked.arguments[0])
    return asked._replace(method=re.sub("_(.)", lambda found: found[1].upper(), asked.method))


def _time_program(source):
    return Commands().time("node", "--input-type=module", "--eval", source)
