"""A CronJob has no disk, so the commands must give the same answers on S3 as in a folder."""

import json
import shlex

from tests.support.nodes import node

SCRIPT = """
import - --cluster c --at 2026-01-01
import - --cluster c --at 2026-01-03
import - --cluster c --at 2026-01-02
forget --cluster c --at 2026-01-02
rename c prod
scrub secret
rederive
prune --before 2025-12-01
diff --from 2026-01-01 --to 2026-01-03 -o json
get nodes --cluster prod -o yaml
node n0 -o json
report events --from 2026-01-01 --to 2026-01-04 -o csv
schema coverage
retire prod --at 2026-01-04
load
sql "select node_name, labels, valid_from, valid_to from nodes_history order by all" -o csv
status -o json --max-age 1h
verify
"""


def test_commands_answer_the_same_on_s3_and_write_nothing_here(cli, s3_warehouse, tmp_path):
    def transcript(warehouse):
        for number, line in enumerate(SCRIPT.strip().splitlines()):
            listing = {"kind": "NodeList", "items": [node("kept"), node(f"n{number}", labels={"secret": "x"})]}
            result = cli(*shlex.split(line), "--warehouse", warehouse, input=json.dumps(listing))
            is_status = line.startswith("status")  # It holds an age, and fails since the one cluster is retired.
            assert result.exit_code == is_status, (line, result.stderr)
            yield json.loads(result.stdout)[0]["state"] if is_status else result.stdout

    on_s3 = list(transcript(s3_warehouse))
    assert list(tmp_path.iterdir()) == []
    assert on_s3 == list(transcript("folder"))
    assert [line.partition(",")[0] for line in on_s3[-3].splitlines()] == ["node_name", "kept", "n0", "n1"]
