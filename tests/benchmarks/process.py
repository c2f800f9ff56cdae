"""Running the command line as a user does, and measuring it."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.1f} s {self.megabytes:6.0f} MB"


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
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)
