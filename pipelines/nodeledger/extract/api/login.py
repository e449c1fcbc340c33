"""From a target to an address and credentials, through the kubernetes client.

Each context gets a loader of its own, with nothing that could rewrite the kubeconfig. Where the client differs from
kubectl, this follows kubectl.
"""

import base64
import os
import ssl
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import urlsplit

from kubernetes.config import ConfigException, incluster_config
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader
from urllib3 import HTTPHeaderDict

from nodeledger.errors import NodeledgerError
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.failure import Failure, quote
from nodeledger.extract.api.kubeconfig import Kubeconfigs, Section
from nodeledger.extract.api.plugins import Issued, Plugins
from nodeledger.extract.api.proxy import environment_proxy, is_loopback
from nodeledger.extract.api.targets import Target
from nodeledger.extract.api.tls import tls_context

_RENEW = "Log in again, or renew the kubeconfig's credentials."
_RENEW_OIDC = (
    'The "oidc" auth-provider is not refreshed here, since that would spend the kubeconfig\'s refresh token. '
    "Run kubectl once, or move to an exec plugin such as kubelogin."
)


@dataclass(repr=False)
class Access:
    """All that a request needs."""

    server: str
    headers: HTTPHeaderDict = field(default_factory=HTTPHeaderDict)
    tls: ssl.SSLContext | None = None
    tls_server_name: str | None = None
    proxy: str | None = None
    issued: Issued | None = None
    secrets: list[str] = field(default_factory=list)
    renewal: str = _RENEW
    """What to do when the server refuses these credentials."""


class Logins:
    """What the logins of one run share."""

    def __init__(self) -> None:
        self._kubeconfigs, self.plugins = Kubeconfigs(), Plugins()

    def access(self, target: Target, deadline: Deadline, rejected: Access | None = None) -> Access:
        """Log in. With `rejected`, do not settle for the credential that a login command gave for it."""
        try:
            cluster, user = _service_account() if target.in_cluster else self._sections(target)
            return self._access(cluster, user, deadline, rejected)
        except NodeledgerError as error:
            raise Failure("config", str(error)) from None
        except OSError as error:
            raise Failure(
                "config", f"{error.filename}, which the login needs, cannot be read: {error.strerror}."
            ) from None
        except (ConfigException, AttributeError, LookupError, TypeError, ValueError) as error:
            # Only the client's own messages are known to name keys and never values.
            cause = quote(error) if isinstance(error, ConfigException) else "a setting has the wrong form"
            raise Failure("config", f"the context cannot be used: {cause}. Fix the kubeconfig.") from None

    def _sections(self, target: Target) -> tuple[Section, Section]:
        kubeconfig = self._kubeconfigs.read(target.files)
        if not (context := kubeconfig.contexts.get(target.context)):
            raise Failure("config", f"{kubeconfig.lacks(target.context)} Fix the config, or set enabled = false.")
        cluster_name, user_name = (str(context.settings.get(key, "")) for key in ("cluster", "user"))
        cluster = kubeconfig.clusters.get(cluster_name)
        if not cluster or "server" not in cluster.settings:
            raise Failure("config", f'{kubeconfig} has no server for the cluster "{cluster_name}". Fix the kubeconfig.')
        return cluster, kubeconfig.users.get(user_name, Section({}, context.file))

    def _access(self, cluster: Section, user: Section, deadline: Deadline, rejected: Access | None) -> Access:
        access = _route(cluster.settings)
        access.headers.extend(_impersonation(user.settings))
        address = urlsplit(access.server)
        authority = _pem(cluster, "certificate-authority") if address.scheme == "https" else b""
        certificate = key = b""
        # Like kubectl, send no credential across a network in the clear.
        if address.scheme == "https" or is_loopback(address.hostname or ""):
            authorization = _authorization(user)
            certificate, key = _pem(user, "client-certificate"), _pem(user, "client-key")
            if "exec" in user.settings and not (authorization or certificate):
                plugin, hint = _plugin(user, cluster, authority), user.settings["exec"].get("installHint") or ""
                issued = self.plugins.credential(plugin, deadline, rejected.issued if rejected else None, hint)
                access.issued, authorization = issued, f"Bearer {issued.token}" if issued.token else ""
                certificate, key = (
                    (issued.client_certificate_data or "").encode(),
                    (issued.client_key_data or "").encode(),
                )
            if authorization:
                _authorize(access, authorization)
        access.secrets.append(str(user.settings.get("password", "")))
        if "auth-provider" in user.settings:
            access.renewal = _RENEW_OIDC
        if address.scheme == "https":
            verify = cluster.settings.get("insecure-skip-tls-verify") not in (True, "true", "yes")
            if authority and not verify:
                raise Failure(
                    "config", "the kubeconfig sets both certificate-authority and insecure-skip-tls-verify. Drop one."
                )
            access.tls = tls_context(authority, certificate, key, verify=verify)
        return access


class _Loader(KubeConfigLoader):  # type: ignore[misc]
    def _refresh_oidc(self, provider: object) -> None:
        """A refresh would rotate the refresh token, and leave the kubeconfig with a dead one."""


def _authorization(user: Section) -> str:
    """The header for a token, token file, password or OIDC id-token.

    Commands and certificates are kept from the loader, which would write private keys to temporary files.
    """
    kept = ("token", "tokenFile", "username", "password", "auth-provider")
    settings = {key: user.settings[key] for key in kept if key in user.settings}
    if (provider := settings.get("auth-provider", {"name": "oidc"}).get("name")) != "oidc":
        raise Failure(
            "config",
            f'the auth-provider "{provider}" is not supported, and kubectl dropped it in 1.26. '
            "Move to an exec plugin, such as gke-gcloud-auth-plugin or kubelogin.",
        )
    if "tokenFile" in settings and os.path.exists(_beside(user, settings["tokenFile"])):
        settings.pop("token", None)
    document = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": settings}],
    }
    loaded = SimpleNamespace(api_key={})
    _Loader(document, "it", config_base_path=os.path.dirname(user.file)).load_and_set(loaded)
    return str(loaded.api_key.get("BearerToken", ""))


def _authorize(access: Access, authorization: str) -> None:
    scheme, _, secret = (part.strip() for part in authorization.partition(" "))
    if not (secret.isascii() and secret.isprintable()):
        raise Failure("login", f"the token holds characters that cannot be sent. {_RENEW}")
    access.headers["Authorization"] = f"{scheme} {secret}"
    access.secrets.append(secret)


def _service_account() -> tuple[Section, Section]:
    """The pod's own login, as the cluster and user of a kubeconfig."""
    token, authority = incluster_config.SERVICE_TOKEN_FILENAME, incluster_config.SERVICE_CERT_FILENAME
    loaded = SimpleNamespace(api_key={})
    try:
        incluster_config.InClusterConfigLoader(token, authority, try_refresh_token=False).load_and_set(loaded)
    except ConfigException as error:
        raise Failure(
            "config", f"in_cluster needs a pod with a service account token: {quote(error)}. Elsewhere, use a context."
        ) from None
    cluster = {"server": loaded.host, "certificate-authority": loaded.ssl_ca_cert}
    return Section(cluster, token), Section({"tokenFile": token}, token)


def _route(cluster: dict[str, Any]) -> Access:
    server = cluster["server"].strip()
    if "://" not in server:
        secure = any(key.startswith(("certificate-authority", "insecure")) for key in cluster)
        server = f"{'https' if secure else 'http'}://{server}"
    address = urlsplit(server)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise Failure("config", "the kubeconfig's server is not an http or https address. Fix it.")
    access = Access(f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}")
    access.tls_server_name = cluster.get("tls-server-name")
    access.proxy = cluster.get("proxy-url") or environment_proxy(address)
    if not cluster.get("disable-compression"):
        access.headers["Accept-Encoding"] = "gzip"
    return access


def _impersonation(user: dict[str, Any]) -> list[tuple[str, str]]:
    pairs = [(f"Impersonate-{name}", user[key]) for key, name in (("as", "User"), ("as-uid", "Uid")) if key in user]
    pairs += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        pairs += [(f"Impersonate-Extra-{percent_encode(key, safe='')}", value) for value in values]
    return [(name, str(value).encode().decode("latin-1")) for name, value in pairs]


def _plugin(user: Section, cluster: Section, authority: bytes) -> ExecProvider:
    settings = user.settings["exec"]
    if settings.get("interactiveMode") == "Always":
        raise Failure(
            "login",
            "the login command has interactiveMode: Always, and it is never given a terminal to prompt on. "
            "Set IfAvailable, and log in with kubectl first.",
        )
    info = {key: value for key, value in cluster.settings.items() if key != "certificate-authority"}
    if authority:
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    plugin = ExecProvider(ConfigNode("exec", {**settings, "env": None}), None, ConfigNode("cluster", info))
    plugin.env |= {item["name"]: str(item.get("value") or "") for item in settings.get("env") or ()}
    plugin.args = [str(argument) for argument in plugin.args]
    if os.path.dirname(plugin.args[0]):
        plugin.args[0] = _beside(user, plugin.args[0])
    return plugin


def _pem(section: Section, key: str) -> bytes:
    data = FileOrData(section.settings, key, file_base_path=os.path.dirname(section.file)).as_data()
    try:
        return base64.b64decode(data or "")
    except ValueError:
        raise Failure("config", f"{key}-data is not base64. Fix the kubeconfig.") from None


def _beside(section: Section, path: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(section.file), path))
