"""Prints what junitparser finds in a report. usage: read_junit.py FILE"""

import json
import sys

from junitparser import JUnitXml
from steady import steady


def content(text):
    try:
        return steady(json.loads(text or ""))
    except ValueError:
        return text


report = JUnitXml.fromfile(sys.argv[1])
print("all", report.tests, report.failures, report.errors)
for suite in report:
    print("suite", suite.name, suite.tests, suite.failures, suite.errors, suite.skipped)
    for case in suite:
        assert case.time >= 0
        # Each runner words an error in its own way, around the task's message.
        verdicts = [
            [type(found).__name__, (found.message or "").rpartition(": ")[2], found.type]
            + ([] if found.type == "error" else [content(found.text)])
            for found in case.result
        ]
        # Ansible's writer turns a line break in a name into a space.
        name = case.name.replace("\n", " ")
        print(json.dumps([name, case.classname, verdicts, content(case.system_out)], sort_keys=True))
