"""Prints the output of the `jsonl` layout without what varies. usage: read_jsonl.py FILE"""

import json
import sys
from pathlib import Path

from steady import steady

numbers = {}
for line in Path(sys.argv[1]).read_text().splitlines():
    event = json.loads(line)
    assert event.pop("_timestamp").endswith("Z")
    for heading in (event[key] for key in ("play", "task") if key in event):
        heading["id"] = numbers.setdefault(heading["id"], len(numbers))
        heading["duration"] = sorted(heading["duration"])
    for host, result in event.get("hosts", {}).items():
        event["hosts"][host] = {key: item for key, item in result.items() if not key.startswith("_ansible")}
    print(json.dumps(steady(event), sort_keys=True))
