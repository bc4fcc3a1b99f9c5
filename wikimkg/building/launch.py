"""The two ways to start the flow: at once, or as a served deployment."""

import asyncio
import json
import logging
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

lazy from prefect import get_client
lazy from prefect.events.worker import EventsWorker
lazy from prefect.logging.handlers import APILogHandler
lazy from prefect.runner import Runner
lazy from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
lazy from prefect.types.entrypoint import EntrypointType

from wikimkg.building.server import LoopbackServer, free_port
from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError
from wikimkg.wikimedia.hosts import public_address
lazy from wikimkg.building.flow import build_wikimkg

log = logging.getLogger(__name__)

DEFAULT_PORT = 4200

# Prefect reads these as it is imported, which is why its imports are lazy. The user's own values stand.
_QUIET = {"PREFECT_LOGGING_LEVEL": "CRITICAL"}
_FOR_DEPLOY = {"PREFECT_LOGGING_EXTRA_LOGGERS": "wikimkg", "PREFECT_RUNNER_POLL_FREQUENCY": "2"}


def build(settings: BuildSettings, quiet: bool = True) -> dict[str, str]:
    """Run the flow here, on Prefect's configured server or else a temporary one. Return the graph's summary.

    `quiet` silences Prefect's own log in this whole process. The build reports its own progress and errors.
    """
    settings.check()
    settings.check_contact()
    log.info("Starting the flow build-wikimkg")
    _set_defaults(_QUIET if quiet else {})
    if _configured_server():
        return dict(build_wikimkg(**asdict(settings)))
    with LoopbackServer(free_port(), with_ui=False) as server:
        flow = build_wikimkg  # loads torch while the server starts
        with _using(server):
            return dict(flow(**asdict(settings)))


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
        chosen = free_port(DEFAULT_PORT) or free_port() if port is None else free_port(port)
        if not chosen:
            raise WikimkgError(f"Port {port} is not free. Give another --port, or set PREFECT_API_URL to its server.")
        with LoopbackServer(chosen, with_ui=True) as server:
            log.info("Starting a Prefect server at %s", server.api_url)
            with _using(server):
                _serve(settings, server.api_url)


@contextmanager
def _using(server: LoopbackServer) -> Iterator[None]:
    server.wait_until_ready()
    with temporary_settings({PREFECT_API_URL: server.api_url}):
        try:
            yield
        finally:
            # These send in the background, and would otherwise retry against a server that has gone. Under a
            # notebook's event loop they would not wait, so they get a thread.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(APILogHandler().flush).result()
                thread.submit(EventsWorker.drain_all).result()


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
    announcement = (
        "Serving build-wikimkg/default until Ctrl-C. To build the graph, run this in another terminal:\n\n"
        f"  PREFECT_API_URL={shlex.quote(api_url)} {command} deployment run build-wikimkg/default --watch\n\n"
        f"Prefect's UI, with each run's summary artifact: {get_current_settings().ui_url}"
    )

    async def announce() -> None:
        while not runner.started:  # until then, Prefect does not stop in good order on SIGTERM
            await asyncio.sleep(0.05)
        print(announcement, flush=True)

    async def serve() -> None:
        await asyncio.gather(runner.start(), announce())

    asyncio.run(serve())
