"""What both services need: a polite pace, retries, and splitting of requests that time out."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from email.utils import parsedate_to_datetime

import tenacity

from wikimkg.errors import WikimkgError
from wikimkg.progress import progress_bar
from wikimkg.wikimedia.hosts import is_wikimedia, public_address

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 70  # a little above the query service's own 60
ATTEMPTS = 9  # about a minute
PATIENT_ATTEMPTS = 120  # about half an hour, for Wikimedia once it has answered: its outages pass
BACKOFF_SECONDS = 0.5
THROTTLED_WAIT_SECONDS = 60
MAX_WAIT_SECONDS = 3600

# Wikimedia allows 200 requests and 30 errors a minute, and asks for a pause after an API request that took over 1 s.
INTERVAL_SECONDS = 60 / 200
PAUSE_AFTER_ERROR_SECONDS = 60 / 30
SLOW_SECONDS = 1


class TryAgain(Exception):
    """A failure that may pass. `wait` is the pause that the service asked for."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class TimedOut(TryAgain):
    """The request may be too heavy. A smaller one may pass."""


class GaveUp(WikimkgError):
    """Retries did not help."""


def _timed_out(state: tenacity.RetryCallState) -> bool:
    return state.outcome is not None and isinstance(state.outcome.exception(), TimedOut)


class Service:
    """One address, sent one request at a time."""

    def __init__(self, url: str, option: str, pause_after_slow: float = 0) -> None:
        self.address = public_address(url)
        self.requests = 0
        self._option = option
        self._paced = is_wikimedia(url)
        self._pause_after_slow = pause_after_slow
        self._next_request = 0.0
        self._has_answered = False

    def send[R](self, request: Callable[[], R], *, can_split: bool) -> R:
        """Call `request` until it succeeds. With `can_split`, a time-out is raised for the caller to split."""
        most = PATIENT_ATTEMPTS if self._paced and self._has_answered else ATTEMPTS
        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, TryAgain) and not (can_split and isinstance(error, TimedOut))
            ),
            stop=lambda state: state.attempt_number >= (ATTEMPTS if _timed_out(state) else most),
            wait=self._wait,
        )
        try:
            reply: R = attempts(self._paced_call, request)
        except tenacity.RetryError as error:
            cause = error.last_attempt.exception()
            failed = f"failed {error.last_attempt.attempt_number} times in a row, last with {cause}"
            raise GaveUp(f"{self.address} {failed}. Run the same command later, and it resumes.") from None
        self._has_answered = True
        return reply

    def failure(self, cause: str, advice: str | None = None) -> WikimkgError:
        return WikimkgError(f"{self.address} {cause}. {advice or f'Check {self._option}'}.")

    def status_error(self, status: int, body: str, retry_after: str | None) -> Exception:
        """What an HTTP status other than 200 calls for."""
        excerpt = " ".join(body.split())[:300]
        if "TimeoutException" in body or "Operation timed out" in body:  # the second is QLever's, sent as a 429
            return TimedOut("a query time-out")
        if status in (500, 504) and not retry_after:  # a 500 may be an engine that ran out of memory
            time.sleep(BACKOFF_SECONDS)
            return TimedOut(f"HTTP {status}")
        if status == 429:
            return TryAgain("HTTP 429 (too many requests)", seconds_to_wait(retry_after, THROTTLED_WAIT_SECONDS))
        if status >= 500:
            return TryAgain(f"HTTP {status}", seconds_to_wait(retry_after, None))
        if status == 403:
            advice = "Check that --contact is a real address. If it is, this client may be banned for up to a day"
            return self.failure(f"refused the request (HTTP 403: {excerpt})", advice)
        if 300 <= status < 400:
            return self.failure(f"has moved (HTTP {status})", f"Give {self._option} the final address")
        return self.failure(f"answered HTTP {status}: {excerpt}")

    def connection_error(self, cause: object) -> Exception:
        """An address that has never answered is most likely wrong, which no retry mends."""
        if self._has_answered:
            return TryAgain(f"no connection ({cause})")
        return self.failure(f"cannot be reached ({cause})", f"Check {self._option} and your connection")

    def _paced_call[R](self, request: Callable[[], R]) -> R:
        if self._paced:
            time.sleep(max(0, self._next_request - time.monotonic()))
        self.requests += 1
        start, pause = time.monotonic(), 0.0
        try:
            return request()
        except TryAgain:
            pause = PAUSE_AFTER_ERROR_SECONDS
            raise
        finally:
            end = time.monotonic()
            if end - start > SLOW_SECONDS:
                pause = max(pause, self._pause_after_slow)
            self._next_request = max(start + INTERVAL_SECONDS, end + pause)

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, TryAgain)
        wait = tenacity.wait_exponential(BACKOFF_SECONDS, max=15)(state) if error.wait is None else error.wait
        if wait > MAX_WAIT_SECONDS:
            raise self.failure(f"asks for a pause of {wait / 3600:.1f} hours", "Run the build again after that")
        if wait > 2:
            log.warning("%s answered with %s. Waiting %.0f s", self.address, error, wait)
        return wait


def seconds_to_wait(retry_after: str | None, default: float | None) -> float | None:
    """Read a Retry-After header, which holds seconds or a date."""
    if retry_after and retry_after.strip().isdecimal():
        return int(retry_after)
    try:
        return max(0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    except ValueError:
        return default


def in_batches[R](keys: Sequence[str], largest: int, fetch: Callable[[Sequence[str]], R], label: str) -> Iterator[R]:
    """What `fetch` gives for each batch of `keys`. A time-out halves the batches, and each success grows them."""
    start, size = 0, largest
    with progress_bar(label, len(keys)) as advance:
        while batch := keys[start : start + size]:
            try:
                reply = fetch(batch)
            except TimedOut:
                size = len(batch) // 2
                continue
            yield reply
            advance(len(batch))
            start += len(batch)
            size = min(largest, size + size // 8 + 1)
