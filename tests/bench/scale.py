"""Measures rplay on large jobs, and on jobs of a tenth of their size."""

import filecmp
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timing import HERE, host_list, on_host, timed

PLAY = "- hosts: all\n  gather_facts: false\n  tasks:\n"


@dataclass(frozen=True)
class Job:
    """Shell lines, run in a scratch folder with the binary in $0."""

    rplay: str
    baseline: str = ""
    # Two paths that must be equal afterwards. The second is removed before each run.
    copy: tuple[Path, Path] | None = None


def play(folder: Path, tasks: str) -> str:
    (folder / "site.yml").write_text(PLAY + tasks)
    return 'exec "$0" site.yml -i host1,'


def beside_no_journal(line: str) -> Job:
    return Job(line, f"export RPLAY_JOURNAL=false && {line}")


def many_hosts(_: Path, size: int) -> Job:
    return beside_no_journal(f'exec "$0" {HERE}/workloads/controller.yml -i {host_list(size)}')


def all_peers(folder: Path, size: int) -> Job:
    (folder / "hosts").write_text("".join(f"host{n} ip=10.0.{n // 250}.{n % 250}\n" for n in range(size)))
    peers = "groups.all | map('extract', hostvars, 'ip') | reject('eq', ip) | join(' ') | hash"
    (folder / "site.yml").write_text(f'{PLAY}    - set_fact: {{peers: "{{{{ ip ~ ({peers}) }}}}"}}\n')
    return beside_no_journal('exec "$0" site.yml -i hosts')


def many_logins(_: Path, size: int) -> Job:
    line = f'ulimit -S -n 256; exec "$0" {HERE}/workloads/ping.yml -i {host_list(size)}'
    return Job(line, f"seq {size} | xargs -P 20 -I N ssh hostN true")


def many_tasks(folder: Path, size: int) -> Job:
    # This module starts no program on the host, whose uneven cost would hide the journal's.
    pair = "    - set_fact: {{fact{0}: '{{{{ {0} + 1 }}}}'}}\n"
    pair += "    - {{file: path=/srv/none state=absent, when: fact{0} > 0, register: seen{0}}}\n"
    return beside_no_journal(play(folder, "".join(pair.format(n) for n in range(size // 2))))


def many_items(folder: Path, size: int) -> Job:
    task = "    - file: path=/srv/none/{{ item }} state=absent\n      loop: '{{ range(SIZE) | list }}'\n      register: all\n"
    return beside_no_journal(play(folder, task.replace("SIZE", str(size))))


def many_files(folder: Path, size: int) -> Job:
    for n in range(size):
        path = folder / "tree" / f"folder{n // 100}" / f"file{n}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line {n}\n" * 100)
    line = play(folder, "    - copy: src=tree dest=/srv/\n")
    return Job(line, "tar c tree | ssh host1 tar x -C /srv", (folder / "tree", on_host(1, "/srv/tree")))


def random_file(path: Path, megabytes: int) -> Path:
    with path.open("wb") as file:
        subprocess.run(["head", "-c", f"{megabytes}M", "/dev/urandom"], stdout=file, check=True)
    return path


def upload(folder: Path, size: int) -> Job:
    line = play(folder, "    - copy: src=big dest=/srv/big\n")
    copy = random_file(folder / "big", size), on_host(1, "/srv/big")
    return Job(line, "sha1sum big && ssh host1 'cat >/srv/big' <big", copy)


def download(folder: Path, size: int) -> Job:
    line = play(folder, "    - fetch: src=/srv/big dest=big flat=true\n")
    copy = random_file(on_host(1, "/srv/big"), size), folder / "big"
    return Job(line, "ssh host1 cat /srv/big >big && sha1sum big", copy)


@dataclass(frozen=True)
class Trial:
    summary: str
    build: Callable[[Path, int], Job]
    size: int
    hosts: int = 1
    baseline: str = ""
    # The least number of runs. A difference of a percent or two shows only over many.
    runs: int = 1


NO_JOURNAL = "the same without a journal"
TRIALS = {
    "hosts": Trial("`controller` on {} hosts", many_hosts, 2000, 0, NO_JOURNAL, 151),
    "peers": Trial("Each of {} hosts reads the `hostvars` of all", all_peers, 500, 0, NO_JOURNAL, 101),
    "logins": Trial("`ping` on {} SSH hosts, soft limit of 256 files", many_logins, 200, 200, "bare logins"),
    "tasks": Trial("A playbook of {} tasks, half of them on the host", many_tasks, 5000, 1, NO_JOURNAL, 41),
    "items": Trial("A `file` loop of {} items", many_items, 10_000, 1, NO_JOURNAL, 61),
    "files": Trial("`copy` of a folder of {} small files", many_files, 2000, 1, "`tar` through `ssh`"),
    "upload": Trial("`copy` of {} MB", upload, 1000, 1, "`sha1sum` and `ssh cat`"),
    "download": Trial("`fetch` of {} MB", download, 1000, 1, "`ssh cat` and `sha1sum`"),
}


@dataclass(frozen=True)
class Figures:
    size: int
    seconds: float
    megabytes: float
    # The median of the ratios of runs that followed each other, on which the machine's moods have least effect.
    ratio: float | None
    interval: tuple[float, float] | None
    baseline_megabytes: float | None


def run(job: Job, line: str, folder: Path, rplay: Path) -> tuple[float, float]:
    timing = timed(["sh", "-c", f"cd {folder} && {line}", str(rplay)])
    if job.copy:
        source, copy = job.copy
        pairs = [(it, copy / it.relative_to(source)) for it in source.rglob("file*")] or [(source, copy)]
        filecmp.clear_cache()
        if not all(filecmp.cmp(*pair, shallow=False) for pair in pairs):
            sys.exit(f"{copy} is not a true copy")
        if copy.is_dir():
            shutil.rmtree(copy)
        else:
            copy.unlink()
    return timing.seconds, timing.megabytes


def median_interval(ordered: list[float]) -> tuple[float, float]:
    """With 95% confidence, by the sign test: of n samples, n/2 ± 0.98 √n lie below the true median."""
    outside = max(0, int(len(ordered) / 2 - 0.98 * len(ordered) ** 0.5) - 1)
    return ordered[outside], ordered[-1 - outside]


def measure(trial: Trial, size: int, rplay: Path, runs: int) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job = trial.build(folder, size)
        own, baseline = [], []
        sides = [(own, job.rplay), (baseline, job.baseline)] if job.baseline else [(own, job.rplay)]
        for _ in range(max(runs, trial.runs) if size == trial.size else runs):
            for figures, line in sides:
                figures.append(run(job, line, folder, rplay))
            # Neither side always has the advantage of going second.
            sides.reverse()
    seconds, megabytes = zip(*own)
    ratios = sorted(ours / theirs for ours, (theirs, _) in zip(seconds, baseline))
    ratio, interval = (statistics.median(ratios), median_interval(ratios)) if ratios else (None, None)
    theirs = max((taken for _, taken in baseline), default=None)
    return Figures(size, statistics.median(seconds), max(megabytes), ratio, interval, theirs)
