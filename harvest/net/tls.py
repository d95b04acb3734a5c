"""Which certificates are trusted, and who is shown the client's own."""

import os
import ssl
import sys
import threading

from harvest import urls
from harvest.config.schema import Config
from harvest.config.secrets import reveal
from harvest.errors import UsageError


class Trust:
    """Makes a TLS context when it is first needed, since loading the authorities takes a while."""

    def __init__(self, config: Config) -> None:
        self.settings = tls = config.tls
        self.key_password = reveal(tls.key_password or "", "tls.key_password")
        self._unverified = set(map(_host_named, tls.unverified_hosts))
        self._own_hosts = {urls.host(url) for url in (*config.url, config.auth.site) if url}
        self._lock = threading.Lock()
        self._contexts: dict[tuple[bool, bool], ssl.SSLContext] = {}
        if tls.ca or tls.certificate:
            self._make(True, bool(tls.certificate))  # a bad file is to be reported before any request

    def verifies(self, host: str) -> bool:
        return host not in self._unverified

    def identifies_to(self, host: str) -> bool:
        return bool(self.settings.certificate) and host in self._own_hosts

    def context(self, host: str) -> ssl.SSLContext:
        kind = self.verifies(host), self.identifies_to(host)
        with self._lock:
            return self._contexts.get(kind) or self._make(*kind)

    def _make(self, verifying: bool, identifying: bool) -> ssl.SSLContext:
        context, tls = _system_context() if verifying else _credulous_context(), self.settings
        try:
            if tls.ca:
                context.load_verify_locations(tls.ca)
        except OSError as error:
            raise _unusable("tls.ca", tls.ca, error, "PEM certificates") from None
        try:
            if identifying and tls.certificate:
                # Given no function, OpenSSL would ask on the terminal for a missing password.
                context.load_cert_chain(tls.certificate, tls.key, lambda: self.key_password)
        except OSError as error:
            expected = "a PEM certificate with its key; see tls.key and tls.key_password"
            raise _unusable("tls.certificate", tls.certificate, error, expected) from None
        self._contexts[verifying, identifying] = context
        return context


def _system_context() -> ssl.SSLContext:
    # Elsewhere OpenSSL reads the system's store itself, and truststore would reload it for each connection.
    if sys.platform in ("win32", "darwin") and "SSL_CERT_FILE" not in os.environ:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    return context


def _credulous_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _host_named(text: str) -> str:
    url = urls.resolve("https://host/", text if "://" in text else f"//{text}")
    if not url or "*" in text:
        raise UsageError(f"tls.unverified_hosts: {text!r} is not the name of one host")
    return urls.host(url)


def _unusable(key: str, path: str | None, error: OSError, expected: str) -> UsageError:
    reason = f"expected {expected}" if isinstance(error, ssl.SSLError) else error.strerror
    return UsageError(f"{key}: cannot use {path}: {reason}")
