"""Prints what ARA's database holds, a line for each playbook, play, task, result and host."""

import json

from ara.clients.offline import AraOfflineClient
from steady import steady

client = AraOfflineClient(run_sql_migrations=False)


def every(kind):
    listed = client.get(f"/api/v1/{kind}", limit=1000, order="id")["results"]
    return [client.get(f"/api/v1/{kind}/{row['id']}") for row in sorted(listed, key=lambda row: row["id"])]


def show(*fields):
    print(json.dumps(fields, sort_keys=True))


for playbook in every("playbooks"):
    labels = sorted(label["name"] for label in playbook["labels"])
    show("playbook", playbook["name"], playbook["path"], playbook["status"], labels)
for play in every("plays"):
    show("play", play["name"], play["status"], play["items"])
for task in every("tasks"):
    place = [task["play"]["name"], task["file"]["path"], task["lineno"]]
    show("task", task["name"], task["action"], task["status"], task["handler"], task["tags"], place)
for result in every("results"):
    flags = [result["status"], result["changed"], result["ignore_errors"]]
    delegates = [host["name"] for host in result["delegated_to"]]
    show("result", result["task"]["name"], result["host"]["name"], delegates, flags, steady(result["content"]))
for host in every("hosts"):
    show("host", [host[field] for field in ("name", "ok", "changed", "failed", "skipped", "unreachable")])
show("files", sorted(file["path"] for file in every("files")))
