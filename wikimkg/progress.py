"""Progress bars and log lines. They go to standard error, so that standard output holds results alone."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True, highlight=False, soft_wrap=True)


class _ConsoleHandler(logging.Handler):
    """Prints above a live bar, and never reads the text as markup."""

    def emit(self, record: logging.LogRecord) -> None:
        console.out(self.format(record))


def show_log() -> None:
    logger = logging.getLogger("wikimkg")
    logger.handlers = [_ConsoleHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def track[T](items: Sequence[T], description: str) -> Iterator[T]:
    with progress_bar(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
