"""Jupyter kernels on this Python, which start quickly and can be stopped at any moment."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client import AsyncKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpec

LAUNCH = """
from stulong.starting import start_lean
start_lean()
from ipykernel.kernelapp import launch_new_instance
launch_new_instance()
"""
COMMAND = [sys.executable, "-P", "-c", LAUNCH, "-f", "{connection_file}", "--HistoryManager.enabled=False"]


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Ask until the kernel is heard on the channel for outputs.

        Jupyter's own method then waits for a fifth of a second of silence. That is needless, as nbclient skips every
        message that answers no cell. There is no time limit: on a slow disk a start may take minutes.
        """
        while await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                while (await self.get_iopub_msg(timeout=0.1))["msg_type"] != "status":
                    pass
                return
        raise KernelDidNotStart


class KernelDidNotStart(Exception):
    """The kernel's process ended before it answered."""


class _Kernel(KernelManager):
    """The kernel of this Python. The one installed as "python3" may belong to another environment."""

    clients: list[Any]

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=COMMAND, language="python")

    def client(self, **options: Any) -> Any:
        self.clients.append(client := super().client(**options))
        return client


class Kernels:
    """The kernels of one run. Any thread may start one, or stop them all."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._processes: list[subprocess.Popen] = []
        self._stopped = False

    @contextmanager
    def started(self, folder: Path) -> Iterator[KernelManager]:
        """A kernel that works in `folder`. It is still loading when it is handed over, and is killed afterwards."""
        kernel = _Kernel(client_factory=_Client)
        kernel.clients = []
        with ExitStack() as afterwards:
            afterwards.callback(kernel.cleanup_resources)
            with self._changed:
                if self._stopped:
                    raise CancelledError
                kernel.start_kernel(cwd=str(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                self._processes.append(process := kernel.provisioner.process)  # type: ignore[union-attr]
                afterwards.callback(self._forget, process)
            try:
                yield kernel
            finally:
                process.kill()
                for client in kernel.clients:
                    client.stop_channels()
                process.wait()

    def _forget(self, process: subprocess.Popen) -> None:
        with self._changed:
            self._processes.remove(process)
            self._changed.notify_all()

    def stop(self) -> None:
        """Kill those that run, let no other start, and wait until no thread uses one.

        A thread pool does not wait for a thread that it was starting when Ctrl-C came.
        """
        with self._changed:
            self._stopped = True
            for process in self._processes:
                process.kill()
            self._changed.wait_for(lambda: not self._processes)
