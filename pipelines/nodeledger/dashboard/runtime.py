"""The script that draws charts in the browser. vl-convert builds it with no network in about 2 s, so it is kept."""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path

NAME = f"vega-{version('vl-convert-python')}.js"
# In a process of its own, since its JavaScript engine would hold memory for as long as the server runs.
_BUILD = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@cache
def script() -> bytes:
    kept = user_cache_path("nodeledger") / NAME
    with suppress(OSError):
        return kept.read_bytes()
    built = subprocess.run([sys.executable, "-P", "-c", _BUILD], capture_output=True, check=True).stdout
    with suppress(OSError):  # With a read-only home, each start builds it.
        kept.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=kept.parent, delete=False) as file:
            file.write(built)
        Path(file.name).replace(kept)
    return built
