"""The command line as a process whose SIGTERM never interrupts the main thread, as happens by chance under load."""

import sys

_PROGRAM = """
import signal, threading
from nodeledger.__main__ import run
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
run()
"""
SIGNALLED_ASIDE = [sys.executable, "-c", _PROGRAM]
