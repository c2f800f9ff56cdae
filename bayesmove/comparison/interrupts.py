"""Ctrl-C, even where compiled code or the sampler would swallow it or wrap it in another error."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def heeding_ctrl_c() -> Iterator[None]:
    """However the block ends, it raises `KeyboardInterrupt` if the key was pressed in it."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    was_pressed = False

    def note(*_: Any) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if was_pressed:
            raise KeyboardInterrupt from None
