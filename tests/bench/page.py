"""Turns figures into the tables and the chart of the book's performance page."""

import os
import platform
import re
import subprocess
from pathlib import Path

from race import LOGIN, WORKLOADS, Race
from real import PROJECTS
from scale import NO_JOURNAL, TRIALS, Figures, Trial
from timing import HERE

BOOK = HERE.parent.parent / "book" / "src"
NAMES = {"ansible": "Ansible", "mitogen": "Mitogen", "volant": "Volant", "rplay": "rplay", LOGIN: "Bare login"}


def seconds(value: float) -> str:
    return f"{value:.3f}" if value < 1 else f"{value:.2f}" if value < 10 else f"{value:.1f}"


def table(head: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def race_table(races: dict[str, Race]) -> str:
    runners = [runner for runner in NAMES if any(runner in race.seconds for race in races.values())]

    def cell(race: Race, runner: str) -> str:
        if runner not in race.seconds:
            return ""
        marks = "†" * (len(race.seconds[runner]) == 1) + "‡" * (runner in race.differing)
        is_peer = runner not in ("rplay", LOGIN) and "rplay" in race.seconds
        ratio = f" ({race.median(runner) / race.median('rplay'):.1f}×)" if is_peer else ""
        return seconds(race.median(runner)) + marks + ratio

    jobs = WORKLOADS | PROJECTS
    rows = [[f"`{name}`", jobs[name].summary, *(cell(race, it) for it in runners)] for name, race in races.items()]
    return table(["Workload", "What", *(NAMES[it] for it in runners)], rows)


def headline(races: dict[str, Race]) -> str:
    """The first run over a slow link as a paragraph, if rplay and a peer were timed on it."""
    race = races.get("install-far", Race())
    peers = [it for it in ("volant", "mitogen", "ansible") if it in race.seconds]
    if "rplay" not in race.seconds or not peers:
        return ""
    others = ", ".join(f"{seconds(race.median(it))} s with {NAMES[it]}" for it in peers)
    return f"At a 50 ms round trip, a first run takes {seconds(race.median('rplay'))} s. It takes {others}.\n\n"


def scale_row(trial: Trial, small: Figures, large: Figures) -> list[str]:
    growth = max(large.seconds / small.seconds, large.megabytes / small.megabytes)
    costs = [f"{seconds(it.seconds)} s, {it.megabytes:.0f} MB" for it in (small, large)]
    beside = f"{large.ratio:.2f}× {trial.baseline}" if large.ratio else ""
    if trial.baseline == NO_JOURNAL:
        ratio = "{:.3f}× ({:.3f} to {:.3f})".format(large.ratio, *large.interval)
        beside = f"{ratio} {trial.baseline}, which takes {large.baseline_megabytes:.0f} MB"
    return [trial.summary.format(f"{large.size:,}"), *costs, f"{growth:.1f}×", beside]


def scale_table(figures: dict[str, list[Figures]], page: str = "") -> str:
    """A job that was not measured keeps the row that it has on `page`."""
    known = {cells[0]: cells for line in page.splitlines() if (cells := line.strip("| ").split(" | "))}
    known |= {row[0]: row for name, pair in figures.items() if (row := scale_row(TRIALS[name], *pair))}
    rows = [known[job] for it in TRIALS.values() if (job := it.summary.format(f"{it.size:,}")) in known]
    return table(["Job", "At a tenth", "In full", "Growth", "Time, as a ratio"], rows)


def chart(races: dict[str, Race]) -> str:
    """A group of bars for each workload, each group on its own linear scale."""
    parts, y = [], 8
    for name, race in races.items():
        medians = {it: race.median(it) for it in NAMES if it in race.seconds and it != LOGIN}
        parts.append(f'<text x="8" y="{y + 13}" font-weight="bold">{name}</text>')
        for runner, value in medians.items():
            width = max(1.0, 440 * value / max(medians.values()))
            colour = "#c2410c" if runner == "rplay" else "#94a3b8"
            parts.append(f'<text x="174" y="{y + 13}" text-anchor="end">{NAMES[runner]}</text>')
            parts.append(f'<rect x="182" y="{y + 2}" width="{width:.1f}" height="14" fill="{colour}"/>')
            parts.append(f'<text x="{188 + width:.1f}" y="{y + 13}">{seconds(value)} s</text>')
            y += 18
        y += 12
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {y}" font-family="sans-serif" font-size="13">'
    return "\n".join([frame, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    ssh = subprocess.run(["ssh", "-V"], capture_output=True, text=True, check=True).stderr.split()[0]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, {memory:.0f} GB of memory, {system}, {ssh.replace('_', ' ')}.\n"


def write(races: dict[str, Race], figures: dict[str, list[Figures]]) -> None:
    sections = {"machine": machine()}
    for section, jobs, file in (("race", WORKLOADS, "performance.svg"), ("real", PROJECTS, "real-projects.svg")):
        if some := {name: race for name, race in races.items() if name in jobs}:
            image = f"![Seconds for each runner on each workload]({file})"
            sections[section] = f"{headline(some)}{race_table(some)}\n{image}\n"
            (BOOK / file).write_text(chart(some))
    text = (BOOK / "performance.md").read_text()
    if figures:
        sections["scale"] = scale_table(figures, text)
    for name, section in sections.items():
        before, start, rest = text.partition(f"<!-- {name}: written by tests/bench/run -->\n")
        text = f"{before}{start}\n{section}\n{rest[rest.index('<!-- end -->') :]}"
    (BOOK / "performance.md").write_text(text)
