"""The process that gives one answer. It reads its request on stdin, and prints rows and messages as lines of JSON."""

import faulthandler
import json
import os
import sys

OUT_OF_MEMORY = 12
"""An exit status."""
_GRACE_SECONDS = 5


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    # The server ends this in time, unless it was killed itself.
    faulthandler.dump_traceback_later(request["seconds"] + _GRACE_SECONDS, exit=True)

    from nodeledger.cli import Commands
    from nodeledger.cli.mcp.tools import TOOLS
    from nodeledger.cli.options import fleet_options

    group = fleet_options(Commands(commands=TOOLS))
    try:
        group.main(["--log-format=json", *request["words"]], obj=(request["rows"], request["memory_bytes"]))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main()
