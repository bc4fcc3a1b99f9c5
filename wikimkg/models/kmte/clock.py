"""When each turn ended."""

from wikimkg.graph.examples import Context

# Where a gap is not recorded, it is the median for a turn of that length in ReDial's training dialogues.
SECONDS_PER_TURN = 4.0
SECONDS_PER_CHARACTER = 0.3


def gaps(context: Context) -> list[float]:
    """The seconds from the end of the turn before to the end of each. The first may follow turns that were cut."""
    found: list[float] = []
    previous: float | None = None
    for turn in context:
        if turn.seconds is None or previous is None:
            found.append(SECONDS_PER_TURN + SECONDS_PER_CHARACTER * len(turn.text))
        else:
            found.append(max(0.0, turn.seconds - previous))
        previous = turn.seconds
    return found
