"""Run the ```console blocks of a Markdown page, and compare what they print with what the page shows.

A command follows `$ `, and goes on while a line ends in a backslash or a quote is open. Bash runs each, in one folder.
The lines after it are its stdout, where a line `...` stands for any lines. It must succeed: to show a failure, end it
with `; echo $?`. With NODELEDGER_UPDATE_DOCS=1, output that differs is written into the page.
"""

import os
import re
import shlex
import subprocess
import sysconfig
from difflib import unified_diff

_BLOCK = re.compile(r"(?<=^```console\n)(.*?)(?=^```$)", re.MULTILINE | re.DOTALL)


def check_page(page, folder, **environment):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | {name: str(value) for name, value in environment.items()}

    def rerun(block):
        parts = []
        for command, shown in _steps(block[0]):
            bash = ["bash", "-o", "pipefail", "-c", command]
            done = subprocess.run(bash, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=300)
            assert done.returncode == 0, f"{page.name}: exit {done.returncode} from {command}{done.stderr}"
            printed = "".join(f"{line.rstrip()}\n" for line in done.stdout.splitlines())
            pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in shown)
            parts += [f"$ {command}", *(shown if re.fullmatch(pattern, printed) else [printed])]
        return "".join(parts)

    written = page.read_text(encoding="utf-8")
    actual, blocks = _BLOCK.subn(rerun, written)
    assert blocks, f"{page.name} has no console block"
    if os.environ.get("NODELEDGER_UPDATE_DOCS"):
        page.write_text(actual, encoding="utf-8")
        return
    changes = "\n".join(unified_diff(written.splitlines(), actual.splitlines(), "shown", "printed", lineterm=""))
    assert not changes, f"{page.name} is stale. Run this test with NODELEDGER_UPDATE_DOCS=1.\n{changes}"


def _steps(block):
    steps = []
    for line in block.splitlines(keepends=True):
        if steps and _goes_on(steps[-1][0]):
            steps[-1][0] += line
        elif line.startswith("$ "):
            steps.append([line[2:], []])
        else:
            assert steps, f"a console block starts with a command, not: {line}"
            steps[-1][1].append(line)
    return steps


def _goes_on(command):
    try:
        shlex.split(command.removesuffix("\n"), comments=True)
    except ValueError:
        return True
    return False
