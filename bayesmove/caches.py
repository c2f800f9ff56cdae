"""Somewhere for compiled code to go when the home folder cannot be written, as on a cluster."""

import os
import stat
import tempfile
from pathlib import Path


def leave_a_read_only_home() -> None:
    """PyTensor, numba and Matplotlib read these settings when they are first imported."""
    home = os.path.expanduser("~")  # noqa: PTH111, since pathlib raises where there is no home
    if os.access(home, os.W_OK):
        return
    folder, flags = _private_folder(), os.environ.get("PYTENSOR_FLAGS", "")
    if "compiledir" not in flags and not os.access(Path(home, ".pytensor"), os.W_OK):
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder / 'pytensor'},{flags}".rstrip(",")
    for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"):
        os.environ.setdefault(name, str(folder / name.lower()))


def _private_folder() -> Path:
    """The same from run to run, unless someone else could have put code in it."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"bayesmove-{os.getuid()}")
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:
            about = folder.lstat()
            if about.st_uid != os.getuid() or about.st_mode != stat.S_IFDIR | 0o700:
                return Path(tempfile.mkdtemp(prefix="bayesmove-"))
        return folder
    return Path(tempfile.mkdtemp(prefix="bayesmove-"))
