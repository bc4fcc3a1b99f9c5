"""A Prefect server on loopback that lasts as long as the process that started it, even if that one is killed."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from types import TracebackType
from typing import Self

lazy import httpx

from wikimkg.errors import WikimkgError

STARTUP_SECONDS = 120


def free_port(port: int = 0) -> int | None:
    """`port` if it is free. For 0, any that is."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError, OverflowError:
        return None


class LoopbackServer:
    def __init__(self, port: int | None, with_ui: bool) -> None:
        self.api_url = f"http://127.0.0.1:{port}/api"
        options = ["--host", "127.0.0.1", "--port", str(port), *([] if with_ui else ["--no-ui", "--no-services"])]
        # In a session of its own, Ctrl-C does not end it before the flow has reported to it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, "server", "start", *options],
            env=os.environ | {"PREFECT_API_URL": self.api_url},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=None if with_ui else subprocess.DEVNULL,
            start_new_session=True,
        )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + STARTUP_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                httpx.get(f"{self.api_url}/health", trust_env=False).raise_for_status()
            except httpx.HTTPError:
                time.sleep(0.1)
            else:
                return
        raise WikimkgError("The Prefect server did not start. Run `prefect server start` to see why.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._process.communicate()  # closes its input


def _stop_when_input_closes() -> None:
    while os.read(0, 1):
        pass
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
