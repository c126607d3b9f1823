"""Stops a run again and again, and resumes it. `--step` holds the run between two tasks meanwhile."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WAYS = ["error", "sigint", "sigkill", "cut"]
PROMPT = b"Perform task:"


@contextlib.contextmanager
def hosts_cut_off() -> Iterator[None]:
    """Ends every SSH session in the lab, and refuses new ones."""
    keys = list(Path("/run/lab").glob("host*/root/etc/ssh/lab_authorized_keys"))
    for path in keys:
        path.rename(path.with_suffix(".away"))
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_bytes()
            if line.startswith(b"sshd") and b"[listener]" not in line:
                os.kill(int(process.name), signal.SIGKILL)
    yield
    for path in keys:
        path.with_suffix(".away").rename(path)


def run_stage(command: list[str], folder: Path, tasks: int, way: str) -> tuple[subprocess.CompletedProcess, bool]:
    """Also says whether there was a further task to stop before."""
    with tempfile.TemporaryFile() as output, contextlib.ExitStack() as meanwhile:
        pipe = subprocess.PIPE
        run = subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=output, stderr=pipe, bufsize=0)
        with contextlib.suppress(BrokenPipeError):
            run.stdin.write(b"y\n" * tasks)
        errors = b""
        while errors.count(PROMPT) <= tasks and (more := run.stderr.read(65536)):
            errors += more
        is_held = errors.count(PROMPT) > tasks
        if is_held and way == "cut":
            meanwhile.enter_context(hosts_cut_off())
            run.stdin.write(b"continue\n")
        elif is_held and way == "error":
            run.stdin.close()
        elif is_held:
            run.send_signal(signal.SIGINT if way == "sigint" else signal.SIGKILL)
        errors += run.stderr.readall()
        run.wait()
        output.seek(0)
        texts = [data.decode(errors="replace") for data in (output.read(), errors)]
    print(*texts, file=sys.stderr)
    return subprocess.CompletedProcess(command, run.returncode, *texts), is_held


def run_in_stages(command: list[str], folder: Path, first: int, way: str) -> list[subprocess.CompletedProcess]:
    """Stops the run after `first` tasks, and then after each further one."""
    flags, tasks, furthest = ["--journal"] if way == "sigkill" else [], first, -1
    stages = []
    while True:
        done, was_stopped = run_stage([*command, "--step", *flags], folder, tasks, way)
        stages.append(done)
        # After a cut, the rest of the run may need no host.
        if not was_stopped or done.returncode == 0:
            return stages
        flags = re.findall(r"--resume=\S+", done.stderr)[-1:] or flags[:1]
        assert flags and flags != ["--journal"], "the run did not say how to resume"
        # rplay cannot know that the hosts were gone before it sent the command.
        flags += ["--resume-command=again"] if way == "cut" else []
        # A task that fails is run again each time, and takes an answer.
        resumed = re.search(r"^Resuming after (\d+)", done.stdout, re.MULTILINE)
        finished = int(resumed[1]) if resumed else 0
        tasks, furthest = (1, finished) if finished > furthest else (tasks * 2, furthest)
