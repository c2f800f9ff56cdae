"""Running the command line as a user does, and measuring it."""

import os
import subprocess
import sys
import time


def measured(*arguments, **environment):
    """Wall seconds and peak megabytes of one command."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "bayesmove", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return f"{time.perf_counter() - start:6.1f} s {usage.ru_maxrss / 1024:6.0f} MB"
