"""Prints the artifacts of a job that ansible-runner ran. usage: read_job.py FOLDER [--any-order]"""

import itertools
import json
import sys
from pathlib import Path

from steady import steady, without_repeats

# These are only checked to be there.
VARYING = ("uuid", "playbook_uuid", "play_uuid", "task_uuid", "start", "end", "duration", "jid")
# These have text only, which is each runner's own.
OF_DISPLAY = ("verbose", "warning", "deprecated", "error")

folder = Path(sys.argv[1])
events = [json.loads(path.read_text()) for path in (folder / "job_events").glob("*.json")]
events = sorted((event for event in events if event["event"] not in OF_DISPLAY), key=lambda it: it["counter"])
names = {event["uuid"]: event["event"] for event in events}
lines = []
for event in events:
    data = {key: "set" if key in VARYING else value for key, value in event["event_data"].items()}
    if data.get("task_action") == "async_status":
        data["task_path"] = "set"
    has_text = bool(event["stdout"].strip())
    parent = names.get(event.get("parent_uuid"))
    if parent == event["event"] == "playbook_on_task_start":
        # When a later batch starts a task again, Ansible files that under the first start.
        parent = "playbook_on_play_start"
    lines.append(json.dumps([event["event"], parent, has_text, steady(data)], sort_keys=True))
if "--any-order" in sys.argv:
    # Hosts work at once, so only the events between a task's start and the next have to be the same.
    runs = itertools.groupby(lines, lambda line: line.startswith(('["runner_', '["playbook_on_notify')))
    lines = [line for is_of_host, run in runs for line in (sorted(run) if is_of_host else run)]
print("\n".join(without_repeats(lines)))
print("status", (folder / "status").read_text(), (folder / "rc").read_text())
for path in sorted(folder.glob("fact_cache/*")):
    # Ansible also stores a host that has no facts, and notes where each value was written.
    for name, value in json.loads(json.loads(path.read_text())["__payload__"]).items():
        print("facts", path.name, name, value["value"] if isinstance(value, dict) else value)
