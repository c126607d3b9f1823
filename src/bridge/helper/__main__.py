"""rplay's helper: `python FOLDER`, with its settings and then its lifeline on standard input."""

from rplay_bridge.server import main

main()
