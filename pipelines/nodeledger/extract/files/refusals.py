"""Why saved output is refused, and the limits on it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from nodeledger.errors import NodeledgerError

MAX_BYTES = 4 << 30
"""Of one file, before and after gzip. kubectl's indented JSON for 50,000 nodes is under 2 GiB."""
MAX_YAML_BYTES = 256 << 20
"""YAML takes several times its size in memory. kubectl's for 5,000 nodes is under 100 MiB."""
MAX_OBJECT_BYTES = 32 << 20
"""etcd keeps no object over 1.5 MiB by default."""
MAX_ALIASED_VALUES = 100_000
"""How many values YAML aliases may repeat. kubectl writes no aliases."""
MAX_EXPANSION = 300
"""Real lists shrink 10 to 100 times under gzip, and padding 1,000 times."""
MAX_MEMBERS = 500_000
"""Of one archive. A backup has an entry or two for each object of a cluster."""
_ANY_EXPANSION_BYTES = 16 << 20

SAVE_AGAIN = 'Save it again with "kubectl get nodes -o json".'
CUT = f"it is cut off before its end. {SAVE_AGAIN}"
TOO_DEEP = f"it is nested past the limit of about 1,000 levels, so it is no API output. {SAVE_AGAIN}"
_TOO_BIG = "it does not fit in the memory that this process may use. Import it on a larger machine."


class Refused(NodeledgerError):
    """Input that cannot be imported. The message has the cause and the way out, and the caller adds the name."""


class NotData(Refused):
    """Input that is not JSON or YAML at all. A folder may hold such files beside the ones that matter."""


def over_limit(what: str, limit: int) -> Refused:
    return Refused(f"{what} is over the limit of {limit >> 20:,} MiB. {SAVE_AGAIN}")


def check_expansion(size: int, packed_size: int) -> None:
    if size > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed_size):
        raise Refused(f"it expands past the limit of {MAX_EXPANSION} times its size. If it is real, unpack it first.")


@contextmanager
def explaining_failure() -> Iterator[None]:
    """Turn what reading any file may raise into a refusal."""
    try:
        yield
    except UnicodeError:
        raise Refused(f"it is cut off, or its text is not UTF-8 or UTF-16. {SAVE_AGAIN}") from None
    except msgspec.DecodeError as error:
        raise Refused(f"{error}. {SAVE_AGAIN}") from None
    except RecursionError:
        raise Refused(TOO_DEEP) from None
    except MemoryError:
        raise Refused(_TOO_BIG) from None
    except OSError as error:
        cause = error.strerror or error
        raise Refused(_TOO_BIG if error.errno == errno.ENOMEM else f"it cannot be read: {cause}.") from None
