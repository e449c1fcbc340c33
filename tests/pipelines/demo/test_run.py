import nodeledger
from tests.support.demo import DEMO_UNTIL


def test_the_month_ends_when_told(demo_warehouse):
    with nodeledger.connect(demo_warehouse) as db:
        assert db.execute("select count(distinct cluster), max(taken_at) from observations").fetchall() == [
            (7, DEMO_UNTIL)
        ]
