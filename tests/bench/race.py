"""Times rplay beside its peers on the same playbooks."""

import re
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from timing import HERE, RunError, host_list, on_host, timed

RECAP = re.compile(r"^\S+\s+: ok=.*$", re.MULTILINE)
LOGIN = "login"
# A run that takes longer than this is not repeated.
LONG_SECONDS = 10

Program = tuple[str, dict[str, str]]
Lap = Callable[[str, Program], tuple[float, str]]


@dataclass(frozen=True)
class Workload:
    summary: str
    playbook: str
    hosts: int = 1
    rtt_ms: int = 0
    converged: bool = False
    connects: bool = True


WORKLOADS = {
    "ping": Workload("One task", "ping.yml"),
    "install": Workload("A 46-step role under sudo, first run", "installer.yml"),
    "rerun": Workload("The same with nothing to change", "installer.yml", converged=True),
    "install-far": Workload("`install` at a 50 ms round trip", "installer.yml", rtt_ms=50),
    "rerun-far": Workload("`rerun` at a 50 ms round trip", "installer.yml", rtt_ms=50, converged=True),
    "fleet": Workload("`install` on 20 hosts", "installer.yml", hosts=20),
    "python": Workload("One task of a Python module", "python.yml"),
    "python-many": Workload("51 such tasks", "python-many.yml"),
    "controller": Workload("Templating for 200 hosts, no connection", "controller.yml", hosts=200, connects=False),
}


@dataclass
class Race:
    seconds: dict[str, list[float]] = field(default_factory=dict)
    # Runners whose recap or files are not those of the first runner.
    differing: list[str] = field(default_factory=list)

    def median(self, runner: str) -> float:
        return statistics.median(self.seconds[runner])


def runner(name: str, rplay: Path, peers: Path) -> Program:
    """A program and its settings. The peers get the tuning that their manuals advise."""
    tuned = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": "20", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3"}
    ansible = f"{peers}/ansible-2.21/bin/ansible-playbook"
    if name == "ansible":
        return ansible, tuned
    if name == "mitogen":
        plugins = next(peers.glob("ansible-2.21/lib/*/site-packages/ansible_mitogen/plugins/strategy"))
        return ansible, tuned | {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(plugins)}
    if name == "volant":
        return f"{peers}/volant/bin/volant-playbook", tuned | {
            "VOLANT_RUNTIME": "system",
            "VOLANT_PYTHON": f"{peers}/ansible-2.19/bin/python",
            "VOLANT_AGENT_DIR": f"{peers}/volant/bin",
        }
    return str(rplay), {
        "RPLAY_PYTHON": f"{peers}/ansible-2.21/bin/python",
        "ANSIBLE_PYTHON_INTERPRETER": tuned["ANSIBLE_PYTHON_INTERPRETER"],
    }


def contents(tree: Path) -> list[tuple[str, int, int, int, bytes]]:
    return [
        (path.name, info.st_mode, info.st_uid, info.st_gid, path.read_bytes() if path.is_file() else b"")
        for path in sorted(tree.rglob("*"))
        for info in [path.lstat()]
    ]


def recap(name: str, output: str, hosts: int) -> list[str]:
    lines = sorted(" ".join(line.split()) for line in RECAP.findall(output))
    if len(lines) != hosts:
        raise RunError(f"{name} reported on {len(lines)} of {hosts} hosts")
    return lines


def lap(work: Workload, name: str, program: Program) -> tuple[float, str]:
    """One run's seconds, and its recap and files."""
    command = [program[0], str(HERE / "workloads" / work.playbook), "-i", host_list(work.hosts)]
    trees = [on_host(n, "/srv/shop") for n in range(1, work.hosts + 1) if work.connects]
    # Each runner reruns over its own installation, kept aside between its turns.
    if work.converged and not trees[0].with_name(name).exists():
        timed(command, program[1])
    elif work.converged:
        for tree in trees:
            tree.with_name(name).rename(tree)
    timing = timed(command, program[1])
    outcome = repr((recap(name, timing.output, work.hosts), [contents(tree) for tree in trees]))
    for tree in filter(Path.exists, trees):
        if work.converged:
            tree.rename(tree.with_name(name))
        else:
            shutil.rmtree(tree)
    return timing.seconds, outcome


def measure(one_lap: Lap, programs: dict[str, Program], runs: int, logins: int) -> Race:
    """Volant is left out of a workload that it cannot run."""
    race = Race()
    outcomes: dict[str, set[str]] = {}
    login = f"seq {logins} | xargs -P {logins} -I N ssh hostN true"
    for _ in range(runs):
        for name, program in list(programs.items()):
            if sum(race.seconds.get(name, [])[:1]) > LONG_SECONDS:
                continue
            try:
                seconds, outcome = one_lap(name, program)
            except RunError as error:
                if name != "volant":
                    raise
                print(error, file=sys.stderr)
                del programs[name]
                continue
            race.seconds.setdefault(name, []).append(seconds)
            outcomes.setdefault(name, set()).add(outcome)
        if logins:
            race.seconds.setdefault(LOGIN, []).append(timed(["sh", "-c", login]).seconds)
    race.differing = [name for name in outcomes if outcomes[name] != next(iter(outcomes.values()))]
    return race
