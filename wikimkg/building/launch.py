"""The two ways to start the flow: at once, or as a served deployment."""

import asyncio
import json
import logging
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

lazy import httpx
lazy from prefect import get_client
lazy from prefect.runner import Runner
lazy from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
lazy from prefect.types.entrypoint import EntrypointType

from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError
from wikimkg.wikimedia.hosts import public_address
lazy from wikimkg.building.flow import build_wikimkg

log = logging.getLogger(__name__)

DEFAULT_PORT = 4200
STARTUP_SECONDS = 120

# Prefect reads its settings as it is imported, which is why its imports are lazy. The user's own values stand.
_FOR_BUILD = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": str(STARTUP_SECONDS),
    # The build reports its own progress and errors.
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}
_FOR_DEPLOY = {
    "PREFECT_LOGGING_EXTRA_LOGGERS": "wikimkg",
    "PREFECT_RUNNER_POLL_FREQUENCY": "2",
}


def build(settings: BuildSettings) -> dict[str, str]:
    """Run the flow here, on Prefect's configured server or else a temporary one. Return the graph's summary."""
    settings.check()
    settings.check_contact()
    log.info("Starting the flow build-wikimkg")
    _set_defaults(_FOR_BUILD)
    _configured_server()
    summary: dict[str, str] = build_wikimkg(**asdict(settings))
    return summary


def deploy(settings: BuildSettings, port: int | None) -> None:
    """Serve build-wikimkg/default, with `settings` as its default parameters, until stopped."""
    settings.check()
    try:
        settings.check_contact()
    except WikimkgError:
        log.warning("No contact is set, so a run that uses Wikimedia's hosts needs -p contact=YOUR_ADDRESS")
    _set_defaults(_FOR_DEPLOY)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a server of ours is stopped too
    if api_url := _configured_server():
        _serve(settings, api_url)
    else:
        with _loopback_server(port) as api_url, temporary_settings({PREFECT_API_URL: api_url}):
            _serve(settings, api_url)


def _set_defaults(variables: dict[str, str]) -> None:
    for name, value in variables.items():
        os.environ.setdefault(name, value)


def _configured_server() -> str | None:
    """The address in PREFECT_API_URL or Prefect's profile, if there is one."""
    if api_url := get_current_settings().api.url:
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise WikimkgError(
                    f"The Prefect server at {public_address(api_url)} does not answer ({error}). "
                    "Start it, or unset PREFECT_API_URL to have one started for you."
                )
    return api_url


def _serve(settings: BuildSettings, api_url: str) -> None:
    runner = Runner(name="wikimkg", limit=1)  # one build at a time keeps to Wikimedia's pace
    parameters = json.loads(json.dumps(asdict(settings), default=lambda path: str(path.absolute())))
    runner.add_flow(build_wikimkg, name="default", parameters=parameters, entrypoint_type=EntrypointType.MODULE_PATH)

    prefect = Path(sys.executable).with_name("prefect")
    command = "prefect" if shutil.which("prefect") == str(prefect) else shlex.quote(str(prefect))
    print(
        "Serving build-wikimkg/default until Ctrl-C. To build the graph, run this in another terminal:\n\n"
        f"  PREFECT_API_URL={shlex.quote(api_url)} {command} deployment run build-wikimkg/default --watch\n\n"
        f"Prefect's UI, with each run's summary artifact: {get_current_settings().ui_url}",
        flush=True,
    )
    asyncio.run(runner.start())


@contextmanager
def _loopback_server(port: int | None) -> Iterator[str]:
    chosen = _free_port(DEFAULT_PORT) or _free_port(0) if port is None else _free_port(port)
    if not chosen:
        raise WikimkgError(f"Port {port} is not free. Give another --port, or set PREFECT_API_URL to the server on it.")
    api_url = f"http://127.0.0.1:{chosen}/api"
    log.info("Starting a Prefect server at %s", api_url)
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(chosen)]
    environment = os.environ | {"PREFECT_API_URL": api_url}
    # In a session of its own, Ctrl-C does not end it before the runner has reported to it.
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
    ) as server:
        try:
            _wait_until_ready(server, api_url)
            yield api_url
        finally:
            server.terminate()


def _free_port(port: int) -> int | None:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError, OverflowError:
        return None


def _wait_until_ready(server: subprocess.Popen[bytes], api_url: str) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{api_url}/health", trust_env=False).raise_for_status()
        except httpx.HTTPError:
            time.sleep(0.2)
        else:
            return
    raise WikimkgError("The Prefect server did not start. Run `prefect server start` to see why.")
