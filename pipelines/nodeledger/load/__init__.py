"""From the inbox to committed history."""

import threading
from functools import cache
from importlib import import_module


@cache
def start_importing() -> threading.Thread:
    """The loader's libraries take as long to import as a large list takes to store. Join this before using them."""
    thread = threading.Thread(target=import_module, args=["nodeledger.load.run"])
    thread.start()
    return thread
