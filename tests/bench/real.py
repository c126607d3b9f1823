"""Times rplay beside its peers on other people's projects, which the user of the benchmark has fetched."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from race import Program, contents, recap
from timing import HERE, timed

PLAYBOOKS = HERE / "workloads" / "real"
LISTED_TASK = re.compile(r"^ {6}.*\tTAGS: .*$", re.MULTILINE)
SSH = ("ansible", "mitogen", "volant", "rplay")


@dataclass(frozen=True)
class Project:
    summary: str
    # Under the folder of projects. The runners start there.
    folder: str
    arguments: tuple[str, ...]
    runners: tuple[str, ...] = SSH
    hosts: int = 1
    # Debian packages that the host has beforehand, since it reaches no mirror.
    packages: tuple[str, ...] = ()
    # A shell line for the host, run once.
    setup: str = ":"
    converged: bool = False
    # What rplay gets in place of `arguments`.
    lint: tuple[str, ...] = ()


def role(summary: str, folder: str, playbook: str, *packages: str) -> Project:
    arguments = (str(PLAYBOOKS / playbook), "-i", "host1,")
    return Project(f"A rerun of {summary}", folder, arguments, packages=packages, converged=True)


HARDENING = "collections/ansible_collections/devsec/hardening"
PROJECTS = {
    "nginx": role("geerlingguy's nginx", "geerlingguy.nginx", "nginx.yml", "nginx"),
    "os_hardening": role("dev-sec's os_hardening", HARDENING, "os_hardening.yml", "libpam-passwdqc"),
    "ssh_hardening": role("dev-sec's ssh_hardening", HARDENING, "ssh_hardening.yml"),
    "kubespray": Project(
        "`--list-tasks` of kubespray",
        "kubespray",
        ("cluster.yml", "-i", "inventory/local/hosts.ini", "--list-tasks"),
        runners=("ansible", "rplay"),
        hosts=0,
    ),
    "matrix": Project(
        "`--check` of matrix-docker-ansible-deploy",
        "matrix",
        ("setup.yml", "-i", str(PLAYBOOKS / "matrix-hosts.yml"), "--check", "--tags=setup-all"),
        runners=("ansible", "rplay"),
        setup="useradd -r -U matrix",
    ),
    "openshift": Project(
        "Lint of openshift-ansible, and Ansible 2.4's `--syntax-check`",
        "openshift-ansible",
        ("playbooks/byo/config.yml", "-i", "host1,", "--syntax-check"),
        runners=("ansible", "rplay"),
        hosts=0,
        lint=("lint", "playbooks/byo/config.yml"),
    ),
}


def archives(peers: Path, name: str) -> Path:
    return peers / "bench-packages" / name


def download(name: str, peers: Path) -> None:
    """Outside the lab, which has no network."""
    if packages := PROJECTS[name].packages:
        (archives(peers, name) / "partial").mkdir(parents=True, exist_ok=True)
        flags = ["-qqdy", "--no-install-recommends", f"-oDir::Cache::archives={archives(peers, name)}"]
        subprocess.run(["apt-get", "install", *flags, *packages], check=True)


def set_up(name: str, peers: Path) -> None:
    # The lists count as fresh, so that no runner tries to fetch them.
    # Python modules would copy a file's attributes, which the lab's file system cannot set.
    script = f"touch /var/lib/apt/lists && rm -f /usr/bin/chattr /usr/bin/lsattr && {PROJECTS[name].setup}"
    for archive in archives(peers, name).glob("*.deb"):
        Path("/run/lab/host1/root/srv", archive.name).write_bytes(archive.read_bytes())
    script += " && set -- /srv/*.deb && { [ ! -e $1 ] || DEBIAN_FRONTEND=noninteractive dpkg -i $@; }"
    subprocess.run(["ssh", "host1", script], stdout=subprocess.DEVNULL, check=True)


def lap(project: Project, projects: Path, peers: Path, name: str, program: Program) -> tuple[float, str]:
    """One run's seconds, and its recap and the files that differ from this machine's `/etc`, or its listing."""
    path, settings = program
    collections = next(peers.glob("ansible-full/lib/*/site-packages"))
    settings = settings | {"ANSIBLE_COLLECTIONS_PATH": f"{projects}/collections:{collections}"}
    if project.converged:
        settings["ANSIBLE_ROLES_PATH"] = str(projects)
    command = [path, *project.arguments]
    if project.lint:
        command = [path, *project.lint] if name == "rplay" else [f"{peers}/ansible-2.4/bin/ansible-playbook", *command[1:]]
    # Lint exits with 2 when it has found a fault.
    statuses = (0, 2) if project.lint and name == "rplay" else (0,)
    timing = timed(command, settings, projects / project.folder, statuses)
    if not project.hosts:
        return timing.seconds, repr(LISTED_TASK.findall(timing.output))
    return timing.seconds, repr((recap(name, timing.output, 1), contents(Path("/run/lab/host1/upper/etc"))))
