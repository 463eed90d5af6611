"""The floor for HTTP: litestar on uvicorn, doing nothing."""

import sys

import uvicorn
from litestar import Litestar, get


@get("/bare")
async def bare() -> dict[str, str]:
    return {"status": "ok"}


if __name__ == "__main__":
    app = Litestar([bare], logging_config=None, openapi_config=None)
    uvicorn.run(
        app, port=int(sys.argv[1]), access_log=False, log_level="warning", timeout_keep_alive=600
    )
