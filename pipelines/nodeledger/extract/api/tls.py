"""TLS settings from a kubeconfig's certificates, with no private key left in a file."""

import os
import ssl
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from nodeledger.extract.api.failure import Failure


class _SharedContext(ssl.SSLContext):
    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """urllib3 calls this for each connection, and changing a context that other threads use is unsafe."""


@lru_cache(maxsize=64)  # Loading the system's authorities takes longer than listing a small cluster.
def tls_context(authority: bytes, certificate: bytes, key: bytes, *, verify: bool) -> ssl.SSLContext:
    context = _SharedContext(ssl.PROTOCOL_TLS_CLIENT)
    # As kubectl does: trust an intermediate authority, and leave out VERIFY_X509_STRICT, which older EKS and GKE fail.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise Failure("tls", "the certificate-authority is not a PEM certificate. Fix the kubeconfig.") from None
    if certificate or key:
        try:
            with _as_path(certificate) as certificate_path, _as_path(key) as key_path:
                context.load_cert_chain(certificate_path, key_path, password="")  # With none, OpenSSL would prompt.
        except OSError:
            raise Failure(
                "tls", "the client-certificate and client-key are not a matching, unencrypted PEM pair. Renew them."
            ) from None
    return context


@contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """`ssl` takes keys by path only. A pipe has a path, and leaves nothing behind even after kill -9."""
    if os.name != "posix":
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "pem")).write_bytes(content)
            yield str(path)
        return
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb", buffering=0) as pipe:
            os.set_blocking(writing, False)
            if pipe.write(content) != len(content):
                raise OSError("too long for a pipe")
        yield f"/dev/fd/{reading}"
