"""rplay's helper: `python FOLDER`, with its settings and then its lifeline on standard input."""

import gc

gc.disable()

from rplay_bridge.server import main  # noqa: E402

main()
