"""One JSON object a line, on stderr. Never a body, a query or an exception's message, since any
of them may hold a lesson's text."""

import json
import logging
import traceback
from datetime import UTC, datetime

from litestar.types import Scope

from lessonledger.wire.common import PROJECT_NAME

log = logging.getLogger("lessonledger")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def log_request(scope: Scope, status: int, seconds: float) -> None:
    project, token = scope.get("path_params", {}).get("project", ""), scope.get("auth")
    fields = {
        "method": scope.get("method"),
        "route": scope.get("path_template"),
        "project": project if PROJECT_NAME.fullmatch(project) else None,
        "token": token and token.id,
        "client": (scope.get("client") or [None])[0],
        "status": status,
        "ms": round(1000 * seconds, 2),
    }
    level = logging.ERROR if status >= 500 else logging.WARNING if status >= 400 else logging.INFO
    log.log(level, "request", extra={"fields": fields})
