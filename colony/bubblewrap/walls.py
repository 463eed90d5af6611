"""The bubblewrap command: Python and its libraries to read, and nothing else of this machine."""

import math
import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from colony.bubblewrap.syscalls import seccomp_filter

MEMORY_BYTES: Final = 2**30

_SYSTEM_LIBRARIES: Final = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
#: Hard limits, which a process with no capabilities cannot raise again.
_START: Final = """
import resource, runpy
for name, most in {limits!r}.items():
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (most, most))
runpy.run_path("/guest.py", run_name="__main__")
"""


@contextmanager
def command(script: Path, cpu_seconds: float) -> Iterator[tuple[list[str], int]]:
    """The command, and a file descriptor that it must inherit."""
    if not (bwrap := shutil.which("bwrap")):
        raise ValueError(
            "Python that a model wrote runs only inside bubblewrap, which needs Linux and is not "
            "on PATH. Install it: `apt install bubblewrap` or `dnf install bubblewrap`"
        )
    python, packages = str(Path(sys.executable).resolve()), _package_folders()
    environment = {
        "PYTHONPATH": ":".join(packages),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "HOME": "/nowhere",
        # Each further arena or BLAS thread reserves address space, which is what is limited.
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    limits = {"AS": MEMORY_BYTES, "CPU": math.ceil(cpu_seconds), "NOFILE": 64, "CORE": 0}
    with tempfile.TemporaryFile() as rules:
        rules.write(seccomp_filter())
        rules.seek(0)
        words = [bwrap, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session"]
        words += ["--die-with-parent", "--seccomp", str(rules.fileno()), "--hostname", "sandbox"]
        for path in (*_SYSTEM_LIBRARIES, *_python_libraries(), *packages, python):
            words += ["--ro-bind-try", path, path]
        words += ["--ro-bind", str(script), "/guest.py", "--dev", "/dev", "--chdir", "/"]
        words += ["--remount-ro", "/dev", "--remount-ro", "/"]
        for name, value in environment.items():
            words += ["--setenv", name, value]
        yield [*words, python, "-S", "-P", "-c", _START.format(limits=limits)], rules.fileno()


def _python_libraries() -> list[str]:
    """Python's library folders. Never its whole prefix, which may be a home or a project."""
    return [str(Path(sys.base_prefix, name).resolve()) for name in {"lib", sys.platlibdir}]


def _package_folders() -> list[str]:
    """The site-packages folders, without .pth entries, which point into the user's projects."""
    known = {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib")}
    return [path for path in sys.path if path in known]
