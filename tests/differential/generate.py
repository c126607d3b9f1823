"""Makes a small project from a seed. Its actions start no module, so a run tests the language alone.

It leaves out what book/src/differences/language.md lists as Ansible's own bugs.
"""

import json
import random
from dataclasses import dataclass, replace
from typing import Any

Task = dict[str, Any]

HANDLERS = ["first", "second", "third"]
TOPIC = "topic"
# Stands in for ssh, so that a host is unreachable without any traffic.
DOWN = "#!/bin/sh\necho 'ssh: connect to host down port 22: Connection refused' >&2\nexit 255\n"


@dataclass(frozen=True)
class Place:
    """Where a task stands."""

    depth: int = 0
    in_role: bool = False
    in_handler: bool = False
    # A `rescue`, an `always` or forced handlers may follow a failure. Then no `run_once` task fails.
    guarded: bool = False
    once: bool = False
    # A `rescue` may follow a failure. Then no failure is fatal to all, and no handlers are flushed.
    rescued: bool = False
    fatal: bool = False
    # The play has `max_fail_percentage`. Then no failure is fatal to all, or ignored on only some hosts.
    limited: bool = False
    # In the `rescue` or `always` of a block that has a `rescue`. Then no handlers are flushed.
    recovering: bool = False

    @property
    def in_nested_section(self) -> bool:
        return self.guarded and self.depth > 1

    def inside(self, **changes: bool) -> "Place":
        return replace(self, depth=self.depth + 1, **changes)

    def under(self, keywords: Task) -> "Place":
        once, fatal = "run_once" in keywords, "any_errors_fatal" in keywords
        return replace(self, once=self.once or once, fatal=self.fatal or fatal)


class Project:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.hosts = ["h1", "h2", "h3"][: self.random.choice([2, 2, 3])]
        self.files: dict[str, str] = {"down": DOWN}
        self.names = 0
        self.may_have_failed_deep = False
        self.may_have_ended_role = False
        self.roles: list[tuple[str, Place]] = []
        self.registered: list[str] = []
        self.notifiable: list[str] = []
        self.budget = self.random.randint(5, 11)
        self.files["hosts"] = "".join(
            f"{host} n={number} ansible_connection=local\n" for number, host in enumerate(self.hosts, 1)
        )
        plays = [self.play()]
        if self.chance(0.3):
            self.budget = 2
            plays.append(self.play())
        self.write("site.yml", plays)
        self.flags = self.pick([[]] * 12 + [["--check"], ["--tags", "a,untagged"], ["--skip-tags", "a"]])

    def write(self, path: str, entries: Any) -> None:
        """JSON is YAML. An entry on each line keeps a difference easy to find."""
        self.files[path] = json.dumps(entries) + "\n" if isinstance(entries, dict) else listed(entries, "")

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: list[Any]) -> Any:
        return self.random.choice(choices)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def maybe(self, entry: Task, **options: tuple[float, Any]) -> Task:
        """Gives the entry each keyword with its probability."""
        entry.update({key: value for key, (odds, value) in options.items() if self.chance(odds)})
        return entry

    def condition(self, looped: bool = False) -> Any:
        choices = ["n == 1", "n == 2", "n != 1", "n != 2", "n > 0", "fact is defined", "fact is undefined", False]
        if self.registered:
            test = self.pick(["changed", "failed", "skipped", "succeeded"])
            choices += [f"({self.pick(self.registered)} | default({{}})) is {test}"] * 2
        if looped:
            choices += ["item == 1", "item == 2", "item == n", "item != n"] * 2
        return "missing > 1" if self.chance(0.02) else self.pick(choices)

    def play(self) -> Task:
        self.roles = []
        self.notifiable = [*HANDLERS, TOPIC] if self.chance(0.6) else []
        play = self.maybe(
            {"name": self.name("play"), "hosts": "all", "gather_facts": False, "vars": {"v": "play"}},
            serial=(0.2, self.pick([1, 2, [1, 2], "50%"])),
            order=(0.1, "reverse_sorted"),
            force_handlers=(0.15, True),
            any_errors_fatal=(0.08, True),
            max_fail_percentage=(0.08, self.pick([0, 40, 50])),
            ignore_errors=(0.04, True),
        )
        if "max_fail_percentage" in play:
            play.pop("any_errors_fatal", None)
        place = Place(guarded="force_handlers" in play, limited="max_fail_percentage" in play).under(play)
        if self.notifiable:
            play["handlers"] = [self.handler(name, HANDLERS[at + 1 :]) for at, name in enumerate(HANDLERS)]
            self.pick(play["handlers"])["listen"] = TOPIC
        self.may_have_failed_deep = False
        if self.chance(0.15):
            play["pre_tasks"] = self.tasks(place, 1)
        if self.chance(0.25):
            play["roles"] = [self.role_entry(place) for _ in range(self.pick([1, 1, 2]))]
        play["tasks"] = []
        while self.budget > 0:
            play["tasks"] += self.tasks(place, 1)
        play.setdefault(self.pick(["tasks", "tasks", "post_tasks"]), []).append(self.report())
        return play

    def report(self) -> Task:
        shown = {name: f"{{{{ {name} | default('unset') }}}}" for name in ["fact", "v", *self.registered[-3:]]}
        shown["hosts"] = "{{ [ansible_play_hosts, ansible_play_batch] }}"
        return {"name": self.name("report"), "debug": {"msg": shown}}

    def handler(self, name: str, later: list[str]) -> Task:
        outer, self.notifiable = self.notifiable, later
        place = Place(depth=2, in_handler=True, guarded=True, fatal=True)
        budget = self.budget
        handler = self.include(place) if self.chance(0.1) else self.action(place)
        self.notifiable, self.budget = outer, budget
        return self.maybe({**handler, "name": name}, listen=(0.2, TOPIC))

    def tasks(self, place: Place, most: int) -> list[Task]:
        kinds = [self.action] * 10
        if not place.in_handler:
            kinds += [self.meta] * 2
            if place.depth < 3 and self.budget > 0:
                kinds += [self.block] * 4 + [self.include] * 2 + [self.import_tasks, self.role_task]
        return [self.pick(kinds)(place) for _ in range(self.random.randint(1, most))]

    def inherited(self, entry: Task, place: Place) -> Task:
        """The keywords that a block, an import or a role hands down."""
        return self.maybe(
            entry,
            when=(0.2, self.condition()),
            ignore_errors=(0.08, self.pick([True, True, False])),
            vars=(0.15, {"v": self.name("v")}),
            tags=(0.1, self.pick(["a", "b"])),
            delegate_to=(0.04, self.pick(self.hosts)),
            any_errors_fatal=(0.06 * (not place.rescued and not place.limited), True),
        )

    def action(self, place: Place) -> Task:
        self.budget -= 1
        looped = self.chance(0.25)
        item = "{{ item }}" if looped else "{{ n }}"
        name = self.name("task")
        self.may_have_failed_deep |= place.depth > 0 or place.guarded
        task = {"name": name} | self.pick(
            [{"debug": {"msg": f"{{{{ v }}}} {item}"}}] * 4
            + [{"set_fact": {"fact": f"{{{{ fact | default('') }}}}{name}-{item} "}}] * 3
            + [{"fail": {"msg": name}, "when": self.condition(looped)}] * (3 if place.rescued else 1)
            + [{"assert": {"that": self.condition(looped), "quiet": True}}]
            + [{"debug": {"msg": "{{ missing if n == 2 else n }}"}}]
        )
        if not looped and not place.once and self.chance(0.04) and not place.fatal:
            return self.unreachable(name)
        if looped:
            task["loop"] = self.pick([[1, 2]] * 5 + [[2, 1, 3], [], "{{ range(1, n + 1) | list }}", "{{ missing }}"])
            control = self.maybe({}, index_var=(0.1, "at"), break_when=(0.15, self.condition(True)))
            task |= {"loop_control": control} if control else {}
        excuses_some = place.fatal or place.limited or "{{ n == 1 }}"
        self.maybe(
            task,
            when=(0.2, self.condition(looped)),
            changed_when=(0.4, self.pick([True, True, self.condition(looped)])),
            failed_when=(0.12, self.condition(looped)),
            ignore_errors=(0.2, self.pick([True, True, True, False, excuses_some])),
            run_once=(0.1, True),
            delegate_to=(0.1, self.pick([*self.hosts, "localhost"])),
            tags=(0.06, self.pick(["a", "b", "always", "never"])),
            no_log=(0.02, True),
        )
        if "run_once" in task and place.guarded:
            task["ignore_errors"] = True
        if "delegate_to" in task and task.get("run_once"):
            self.maybe(task, delegate_facts=(0.5, True))
        if self.notifiable and "changed_when" in task:
            self.maybe(task, notify=(0.8, self.pick(self.notifiable)))
        if self.chance(0.4):
            task["register"] = self.name("r")
            self.registered.append(task["register"])
            if self.chance(0.25):
                attempts = f"{task['register']}.attempts >= {self.pick([1, 2, 2, 4])}"
                task |= {"retries": self.pick([1, 2]), "delay": 0}
                self.maybe(task, until=(0.8, self.pick([attempts, attempts, self.condition(looped)])))
        return task

    def unreachable(self, name: str) -> Task:
        variables = {"ansible_connection": "ssh", "ansible_ssh_executable": "{{ playbook_dir }}/down"}
        task = {"name": name, "raw": "true", "when": f"n == {self.pick([1, 2])}", "vars": variables}
        return self.maybe(task, ignore_unreachable=(0.4, True))

    def meta(self, place: Place) -> Task:
        self.budget -= 1
        actions = ["flush_handlers"] * 5 + ["end_host", "end_host", "end_play", "end_batch"]
        action = self.pick(actions + ["end_role"] * 3 * place.in_role)
        if place.in_nested_section and action in ["end_host", "end_play", "end_batch"]:
            action = "noop"
        if self.may_have_failed_deep and action in ["end_play", "end_batch"]:
            action = "noop"
        if self.may_have_failed_deep and place.guarded and action in ["end_host", "end_role"]:
            action = "noop"
        if (place.rescued or place.recovering) and action == "flush_handlers":
            action = "noop"
        self.may_have_ended_role |= action == "end_role"
        task = {"name": self.name("meta"), "meta": action}
        return self.maybe(task, when=(0.2 if action == "flush_handlers" else 0.8, f"n == {self.pick([1, 2])}"))

    def block(self, place: Place) -> Task:
        block = self.maybe(self.inherited({}, place), run_once=(0.05 * (not place.guarded), True))
        place = place.under(block)
        sections = self.pick([[], ["rescue"], ["rescue"], ["always"], ["rescue", "always"]])
        sections = [name for name in sections if not place.once and not (place.fatal and name == "rescue")]
        inside = place.inside(guarded=place.guarded or bool(sections), rescued=place.rescued or "rescue" in sections)
        block["block"] = self.tasks(inside, 3)
        after = replace(inside, recovering=inside.recovering or "rescue" in sections)
        for section in sections:
            block[section] = self.tasks(after, 2)
        if "rescue" in block and self.chance(0.4):
            shown = "{{ [ansible_failed_task.name, ansible_failed_result.failed] }}"
            block["rescue"].insert(0, {"name": self.name("rescued"), "debug": {"msg": shown}})
        if self.notifiable:
            self.maybe(block, notify=(0.1, self.pick(self.notifiable)))
        return block

    def task_file(self, place: Place) -> str:
        name = f"{self.name('file')}.yml"
        self.write(name, self.tasks(place.inside(), 2))
        return f"{{{{ playbook_dir }}}}/{name}"

    def dynamic(self, task: Task, place: Place) -> Task:
        """The keywords that an include takes."""
        if self.chance(0.25):
            task |= {"loop": self.pick([[1, 2], "{{ range(n) | list }}"]), "loop_control": {"loop_var": self.name("x")}}
        return self.maybe(
            task,
            when=(0.3, self.condition()),
            vars=(0.2, {"v": self.name("v")}),
            tags=(0.1, "a"),
            ignore_errors=(0.05, True),
            run_once=(0.05 * (not place.guarded), True),
        )

    def include(self, place: Place) -> Task:
        applied = self.inherited({}, place) if not place.in_handler and self.chance(0.2) else {}
        is_absent = not place.rescued and self.chance(0.05)
        arguments = {"file": "absent.yml" if is_absent else self.task_file(place.under(applied))}
        arguments |= {"apply": applied} if applied else {}
        return self.dynamic({"name": self.name("include"), "include_tasks": arguments}, place)

    def import_tasks(self, place: Place) -> Task:
        keywords = self.inherited({}, place)
        return {"import_tasks": self.task_file(place.under(keywords)), **keywords}

    def role(self, place: Place) -> str:
        """A new role, or one that is finished already, so that none contains itself."""
        surroundings = replace(place, depth=0, in_role=False)
        fitting = [name for name, made_for in self.roles if made_for == surroundings]
        if fitting and self.chance(0.5):
            return self.pick(fitting)
        name, outer = self.name("role"), self.notifiable
        meta = self.maybe({}, allow_duplicates=(0.15, True))
        if place.depth < 2 and self.chance(0.2):
            meta["dependencies"] = [self.role(place.inside())]
        self.write(f"roles/{name}/meta/main.yml", meta)
        self.write(f"roles/{name}/{self.pick(['vars', 'defaults'])}/main.yml", {"v": name})
        if self.chance(0.4):
            self.write(f"roles/{name}/handlers/main.yml", [self.handler(f"of {name}", [])])
            self.notifiable = [*outer, f"of {name}", f"{name} : of {name}"]
        outer_may_have_ended, self.may_have_ended_role = self.may_have_ended_role, False
        self.write(f"roles/{name}/tasks/main.yml", self.tasks(place.inside(in_role=True), 2))
        self.notifiable, self.may_have_ended_role = outer, outer_may_have_ended
        self.roles.append((name, surroundings))
        return name

    def role_entry(self, place: Place) -> Task:
        keywords = self.inherited({}, place)
        return self.maybe({"role": self.role(place.under(keywords)), **keywords}, v=(0.15, self.name("v")))

    def role_task(self, place: Place) -> Task:
        is_static = self.chance(0.4) and not self.may_have_ended_role
        keywords = self.inherited({}, place) if is_static else {}
        arguments = self.maybe({"name": self.role(place.under(keywords))}, allow_duplicates=(0.2, False))
        if is_static:
            return {"import_role": arguments, **keywords}
        self.maybe(arguments, public=(0.2, True))
        return self.dynamic({"name": self.name("include"), "include_role": arguments}, place)


def listed(entries: list[Task], margin: str) -> str:
    """YAML with a line for each plain task."""
    sections = {"handlers", "pre_tasks", "roles", "tasks", "post_tasks", "block", "rescue", "always"}
    text = ""
    for entry in entries:
        if not sections & entry.keys():
            text += f"{margin}- {json.dumps(entry)}\n"
            continue
        for at, (key, value) in enumerate(entry.items()):
            text += f"{margin}{'  ' if at else '- '}{key}:"
            text += f"\n{listed(value, margin + '    ')}" if key in sections and value else f" {json.dumps(value)}\n"
    return text
