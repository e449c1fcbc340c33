"""The services on which a message opens an alert, and how each is told which alert is meant."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from nodeledger.checks.message import Message

_CLOSED_BY_ALIAS = ("opsgenie", "jira")
# By Apprise's plugin: the attribute that it sends as the alert's key. None if it sends none, and so cannot close one.
_KEY_ATTRIBUTES = {
    **dict.fromkeys(("pagerduty", "firehydrant", "goalert", "ilert", "incidentio", "opsimate", "squadcast"), "dedup"),
    **dict.fromkeys(_CLOSED_BY_ALIAS, "alias"),
    "pagertree": "thirdparty",
    "signl4": "external_id",
    "splunk": "entity_id",
    **dict.fromkeys(("betterstack", "spike", "xmatters")),
}


@dataclass(frozen=True)
class Pager:
    plugin: str
    own_key: str | None = field(repr=False)
    """The key that the URL itself gives."""

    @property
    def can_close(self) -> bool:
        return _KEY_ATTRIBUTES[self.plugin] is not None

    def closes_by_alias(self, message: Message) -> bool:
        return self.plugin in _CLOSED_BY_ALIAS and message.kind == "success"

    def prepare(self, service: Any, message: Message) -> None:
        """Set the plugin up to open the message's alert, or to close it if the message is a success."""
        if attribute := _KEY_ATTRIBUTES[self.plugin]:
            setattr(service, attribute, message.alert_key)
        if self.plugin in _CLOSED_BY_ALIAS:
            # Otherwise each responder gets a request of its own, and all but the first are dropped as duplicates.
            service.batch_size = service.default_batch_size
        if message.kind == "success":
            service.action = "map"
            if self.plugin == "signl4":
                service.status = None  # It overrides the action.

    def close_by_alias(self, service: Any, message: Message) -> bool:
        """Apprise closes only the alerts that it has noted on the local disk, which the next run may not share."""
        import requests
        from apprise.plugins.jira import JIRA_API_LOOKUP
        from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

        alerts = (JIRA_API_LOOKUP if self.plugin == "jira" else OPSGENIE_API_LOOKUP)[service.region_name]
        response = requests.post(
            f"{alerts}/{quote(service.alias, safe='')}/close?identifierType=alias",
            json={"source": service.app_desc, "note": message.body} | ({"user": service.user} if service.user else {}),
            headers={"Authorization": f"GenieKey {service.apikey}"},
            verify=service.verify_certificate,
            timeout=service.request_timeout,
            allow_redirects=service.redirects,
        )
        return response.status_code in (200, 202, 404)  # With 404, it was never opened or a person has closed it.


def as_pager(service: Any) -> Pager | None:
    """None for a chat, mail or any other service that only shows messages."""
    plugin = type(service).__module__.rpartition(".")[2]
    if plugin not in _KEY_ATTRIBUTES or (plugin == "betterstack" and service.mode == "logs"):
        return None
    key = getattr(service, attribute) if (attribute := _KEY_ATTRIBUTES[plugin]) else None
    is_default = plugin == "splunk" and key == f"{service.app_id}/{service.routing_key}"
    return Pager(plugin, None if is_default else key)
