"""Dask: a private cluster on this machine, or the user's own, and tasks fed to it."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from itertools import islice
from math import inf
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, get_worker

from bayesmove.errors import InputError
from bayesmove.studies.security import TidySecurity

type Task = tuple[int, int]

# Compiled PyTensor functions keep state, so a worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()
# Seconds between looks at a cluster, whose workers may come and go.
_PATIENCE = 5
_LOCAL: dict[str, Any] = {
    # Dask would have freed memory returned at once, and every gradient would ask for it again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # Dask's watch on itself would take several percent of the cores that do the work.
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "60s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.low-level-log-length": 100,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def connected(scheduler: Any, workers: int) -> Iterator[Client]:
    """`scheduler` is an address, a cluster or a client. None starts `workers` processes."""
    with ExitStack() as stack:
        if scheduler is None:
            scheduler = _local_cluster(stack, workers)
        if not isinstance(scheduler, Client):
            try:
                scheduler = stack.enter_context(Client(scheduler, set_as_default=False, timeout=20))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {scheduler} ({error}). Check the address."
                ) from None
        yield scheduler


def _local_cluster(stack: ExitStack, workers: int) -> LocalCluster:
    # A new process imports the script that started it, unless that is named so. Users' scripts
    # then need no `if __name__ == "__main__"`.
    main = sys.modules["__main__"]
    stack.callback(setattr, main, "__spec__", getattr(main, "__spec__", None))
    main.__spec__ = ModuleSpec("__main__", None)
    stack.enter_context(dask.config.set(_LOCAL))
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # A scheduler runs whatever it is sent, so other users of this machine must be kept out.
        security=TidySecurity.temporary(),
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        # Ctrl-C reaches every process of the terminal, and only this one should answer it.
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
        local_directory=stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)),
        silence_logs=logging.CRITICAL,
    )
    return stack.enter_context(cluster)


class _Work(WorkerPlugin):
    """Carries the work to each worker once, also to one that joins or restarts later."""

    def __init__(self, work: Callable[[int, int], Any]) -> None:
        self.work, self.version = work, version("bayesmove")


def _perform(name: str, task: Task) -> Any:
    plugin: Any = get_worker().plugins[name]
    if plugin.version != version("bayesmove"):
        raise RuntimeError(f"it has bayesmove {version('bayesmove')}, not {plugin.version}")
    with _ONE_AT_A_TIME:
        return plugin.work(*task)


def as_finished(
    client: Client, work: Callable[[int, int], Any], tasks: Iterator[Task]
) -> Iterator[list[tuple[Task, Any]]]:
    """Batches of tasks with their results, or with None for one that keeps killing its worker.

    Only a few tasks are with the scheduler at once, however many there are. A batch is empty when
    nothing has finished for a while.
    """
    name = f"bayesmove-{uuid4().hex}"
    pending: dict[Any, Task] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    try:
        client.register_plugin(_Work(work), name=name)
        counted_at = -inf
        while True:
            if monotonic() - counted_at > _PATIENCE:
                n_workers, counted_at = max(len(client.nthreads()), 1), monotonic()
            room = 2 * n_workers - len(pending)
            for task in islice(tasks, max(room, 0)):
                future = client.submit(_perform, name, task, key=f"{name}-{task[0]}-{task[1]}")
                pending[future] = task
                future.add_done_callback(finished.put)
            if not pending:
                return
            try:
                future = finished.get(timeout=_PATIENCE)
            except Empty:
                yield []
            else:
                yield [(pending.pop(future), _result(future))]
    except Exception as error:
        raise InputError(
            f"The cluster cannot do the work ({type(error).__name__}: {error}). Check that it is "
            "up and that its workers have this bayesmove, then run again to resume."
        ) from error
    finally:
        with suppress(Exception):
            client.cancel(list(pending))
            client.unregister_worker_plugin(name)


def _result(future: Any) -> Any:
    try:
        return future.result()
    except KilledWorker:
        return None
