"""Which certificates are trusted, and who is shown the client's own."""

import os
import ssl
import sys
import threading
from collections.abc import Callable
from typing import cast

from harvest import urls
from harvest.config.schema import Config
from harvest.config.secrets import reveal
from harvest.errors import UsageError
from harvest.net.faults import lacks_issuer
from harvest.net.wire import Wire

# Python's own list, followed by the older suites that browsers still offer.
_CIPHERS = (
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:RSA+AESGCM:RSA+AES:!aNULL:!aDSS:!AESCCM:!PSK"
)


class Trust:
    """Makes a TLS context when it is first needed, since loading the authorities takes a while."""

    def __init__(self, config: Config) -> None:
        self.settings = tls = config.tls
        self.key_password = reveal(tls.key_password or "", "tls.key_password")
        self._unverified = set(map(_host_named, tls.unverified_hosts))
        self._own_hosts = {urls.host(url) for url in (*config.url, config.auth.site) if url}
        self._lock = threading.Lock()
        self._contexts: dict[tuple[bool, bool], ssl.SSLContext] = {}
        self._completed: dict[str, ssl.SSLContext] = {}  # by host, with the intermediates that it lacks
        if tls.ca or tls.certificate:
            self._make(True, bool(tls.certificate))  # a bad file is to be reported before any request

    def verifies(self, host: str) -> bool:
        return host not in self._unverified

    def identifies_to(self, host: str) -> bool:
        return bool(self.settings.certificate) and host in self._own_hosts

    def context(self, host: str) -> ssl.SSLContext:
        kind = self.verifies(host), self.identifies_to(host)
        if kind[0] and _system_verifies():
            # truststore changes a context's settings for a handshake, and locks it, so none is shared.
            return self._make(*kind)
        with self._lock:
            if kind not in self._contexts:
                self._contexts[kind] = self._make(*kind)
            return self._completed.get(host) or self._contexts[kind]

    def secured(self, host: str, connect: Callable[[], Wire], download: Callable[[str], bytes]) -> Wire:
        """A wire in TLS. If the server leaves out intermediate certificates, they are downloaded."""
        try:
            (wire := connect()).secure(self.context(host), host)
        except ssl.SSLCertVerificationError as error:
            # The verifiers of Windows and macOS download them by themselves.
            if not lacks_issuer(error) or _system_verifies() or not self._complete(host, connect, download):
                raise
            (wire := connect()).secure(self.context(host), host)
        return wire

    def _complete(self, host: str, connect: Callable[[], Wire], download: Callable[[str], bytes]) -> bool:
        from harvest.net.intermediates import missing_links

        # A refused handshake does not show the certificate, so another is made, and nothing sent over it.
        (wire := connect()).secure(self._make(False, False), host)
        shown = cast(ssl.SSLSocket, wire.sock).getpeercert(binary_form=True)
        wire.hang_up()
        context = self._make(True, self.identifies_to(host))
        if links := missing_links(shown or b"", context, download):
            context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN  # they lead to a root, and are none
            context.load_verify_locations(cadata=links)
            self._completed[host] = context
        return bool(links)

    def _make(self, verifying: bool, identifying: bool) -> ssl.SSLContext:
        context, tls = _system_context() if verifying else _credulous_context(), self.settings
        context.set_ciphers(_CIPHERS)
        context.post_handshake_auth = identifying  # how TLS 1.3 asks for a certificate for one folder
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
        return context


def _system_verifies() -> bool:
    # Elsewhere OpenSSL reads the system's store itself, and truststore would reload it for each connection.
    return sys.platform in ("win32", "darwin") and "SSL_CERT_FILE" not in os.environ


def _system_context() -> ssl.SSLContext:
    if _system_verifies():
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
