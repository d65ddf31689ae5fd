"""A Jupyter kernel that cannot outlive the process that started it, nor leave workers behind."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from .notebook import RUNNING_NOTEBOOK, SHIPPED, Notebook

# Its input closes when we end, even by `kill -9`. It then ends the kernel's process group. SIGTERM
# spares joblib's resource tracker, which frees the workers' shared memory and then exits.
_WATCHDOG = """
import contextlib, os, shutil, signal, sys
sys.stdin.read()
with contextlib.suppress(OSError):
    os.killpg(int(sys.argv[1]), signal.SIGTERM)
shutil.rmtree(sys.argv[2], ignore_errors=True)
"""
# A shipped notebook's first imports, and its workers. Collecting garbage as often as usual would
# walk again and again through all that the imports and the figures made.
_HEAD_START = (
    "import gc; gc.disable(); from genesel.evaluation import Runner; gc.freeze(); gc.enable(); "
    "gc.set_threshold(700, 10, 100); Runner({!r}).start()"
)
_LONGEST_SOCKET_PATH = 90


@contextmanager
def running_kernel(notebook: Notebook, parameters: Mapping[str, Any]) -> Iterator[KernelManager]:
    """A kernel on this very interpreter, whose temporary files go when it does."""
    is_shipped = notebook.path in SHIPPED.values()
    n_jobs = 1 if parameters.get("scheduler") else parameters.get("n_jobs", 1)
    scratch = tempfile.TemporaryDirectory(prefix="genesel-", ignore_cleanup_errors=True)
    with scratch as private, ExitStack() as ending:
        manager = KernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=str(Path(private) / "kernel.json"),
        )
        if os.name == "posix" and len(private) < _LONGEST_SOCKET_PATH:
            manager.transport = "ipc"  # other users of the machine cannot listen in
            manager.ip = str(Path(private) / "ipc")
        manager.start_kernel(
            extra_arguments=[
                "--HistoryManager.enabled=False",
                "--InlineBackend.figure_formats=svg",
                f"--IPKernelApp.code_to_run={_HEAD_START.format(n_jobs) * is_shipped}",
            ],
            env={
                **os.environ,
                RUNNING_NOTEBOOK: notebook.name if is_shipped else str(notebook.path),
                "MPLBACKEND": "module://matplotlib_inline.backend_inline",
                "TMPDIR": private,
            },
            # What cells and workers write arrives as messages; these would repeat it.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        ending.callback(manager.cleanup_resources)  # these run in reverse order
        if os.name == "posix":
            kernel = manager.provisioner.process  # type: ignore[union-attr]
            ending.callback(kernel.wait)
            ending.callback(kernel.kill)
            command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(kernel.pid), private]
            watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            ending.callback(watchdog.communicate)
        else:
            ending.callback(manager.shutdown_kernel, now=True)
        yield manager
