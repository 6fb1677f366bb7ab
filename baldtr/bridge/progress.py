"""Tell R, about once a second, how a long call is getting on."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any, TextIO

QUIET_SECONDS = 2.0
TICK_SECONDS = 1.0
# R may be called only from the main thread, and that is where Python runs a signal's handler.
# The signal is only simulated, and is one that R has no use for.
_TICK = getattr(signal, "SIGVTALRM", signal.SIGABRT)


class _Bars:
    """Stands in for a terminal, and keeps the latest progress bar drawn on it."""

    def __init__(self, stream: TextIO) -> None:
        self.latest, self._stream = "", stream

    def write(self, text: str) -> int:
        if not text.startswith("\r"):
            return self._stream.write(text)
        self.latest = text.strip()
        return len(text)

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        return True


@contextmanager
def reporting(show: Callable[[str], Any]) -> Iterator[None]:
    bars, done, started = _Bars(sys.stderr), threading.Event(), time.monotonic()

    def report(*_: Any) -> None:
        if not done.is_set():
            show(bars.latest or f"Working: {time.monotonic() - started:.0f} s")

    def tick() -> None:
        pause = QUIET_SECONDS
        while not done.wait(pause):
            _thread.interrupt_main(_TICK)
            pause = TICK_SECONDS

    previous = signal.signal(_TICK, report)
    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        with redirect_stderr(bars):
            yield
    finally:
        done.set()
        ticker.join()
        signal.signal(_TICK, previous or signal.SIG_DFL)
