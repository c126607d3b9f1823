"""Runs one command from cold and measures it."""

import os
import subprocess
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


class RunError(Exception):
    pass


def timed(
    command: list[str],
    settings: dict[str, str] | None = None,
    folder: Path | None = None,
    statuses: tuple[int, ...] = (0,),
) -> Timing:
    """Closes any SSH connection that an earlier run left open."""
    for socket in Path.home().glob(".ansible/cp/*"):
        subprocess.run(["ssh", "-S", str(socket), "-O", "exit", "any"], capture_output=True, check=False)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=os.environ | (settings or {}), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode not in statuses:
        raise RunError(f"{command[0]} failed:\n{output[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024, output)


def host_list(count: int) -> str:
    return "".join(f"host{n}," for n in range(1, count + 1))


def on_host(number: int, path: str) -> Path:
    return Path(f"/run/lab/host{number}/root{path}")
