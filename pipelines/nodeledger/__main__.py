"""The process of the command line."""

import gc
import sys


def run() -> None:
    # Imports make a great many objects and no garbage, and neither they nor the exit should wait for a collection.
    gc.set_threshold(200_000)
    # A thread that returns from DuckDB or polars would otherwise wait 5 ms for one that is busy in Python.
    sys.setswitchinterval(0.0005)
    from nodeledger.cli import main

    try:
        main(prog_name="nodeledger")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
