"""Text that a table can store. An argument, a file name or a server's answer may hold bytes that are not UTF-8."""

from nodeledger.errors import UsageError


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def check_cluster_name(name: str) -> None:
    if not name.strip() or name != storable(name):
        raise UsageError("The cluster's name is empty or is not valid text. Give another, such as prod-eu.")
