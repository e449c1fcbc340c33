import re
from fnmatch import fnmatchcase

import pytest

from nodeledger.extract.prometheus.names import Names, rule_names
from nodeledger.flatten.rules import Rule, built_in_rules
from nodeledger.package_data import schema_data


def test_each_key_of_a_users_rule_gets_its_spelling_back():
    rule = Rule("gpu_count", resource="acme.com/card", when={"acme.com/on": "y"}, shared_by=("acme.com/shares",))
    names = Names(rule_names([rule]))
    assert [*map(names, ["acme_com_card", "acme_com_on", "acme_com_shares"])] == rule.keys


@pytest.mark.parametrize("key", schema_data("providers")["matched_by_globs"])
def test_a_usual_key_that_a_glob_matches_gets_its_spelling_back(key):
    assert any(fnmatchcase(key, glob) for rule in built_in_rules() for glob in rule.keys)
    assert Names(rule_names([]))(re.sub(r"\W", "_", key)) == key
