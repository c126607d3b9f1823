"""Lets the playbook's job end once it has been polled, so that there is a poll however slow the machine."""

from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "release"

    def v2_runner_on_async_poll(self, result):
        Path("polled").touch()
