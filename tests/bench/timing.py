"""Runs one command from cold and measures it."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(command: list[str], settings: dict[str, str] | None = None) -> Timing:
    """Closes any SSH connection that an earlier run left open, and stops the benchmark on a failure."""
    for socket in Path.home().glob(".ansible/cp/*"):
        subprocess.run(["ssh", "-S", str(socket), "-O", "exit", "any"], capture_output=True, check=False)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=os.environ | (settings or {}), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{output[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024, output)


def host_list(count: int) -> str:
    return "".join(f"host{n}," for n in range(1, count + 1))


def on_host(number: int, path: str) -> Path:
    return Path(f"/run/lab/host{number}/root{path}")
