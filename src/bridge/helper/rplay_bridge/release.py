"""Which ansible-core this is, where the helper has to know."""

from ansible.release import __version__

VERSION = str(__version__)
MINOR = int(VERSION.split(".")[1])

# 2.19 rebuilt templating. It marks the text that may be a template, and older ones the text that may not.
IS_OLDER = MINOR < 19
