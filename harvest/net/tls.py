"""Which certificates are trusted."""

import os
import ssl
import sys
import threading


class Trust:
    """Makes the TLS context when it is first needed, since loading the authorities takes a while."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._context: ssl.SSLContext | None = None

    def context(self) -> ssl.SSLContext:
        with self._lock:
            self._context = self._context or _verifying()
            return self._context


def _verifying() -> ssl.SSLContext:
    # Elsewhere OpenSSL reads the system's store itself, and truststore would reload it for each connection.
    if sys.platform in ("win32", "darwin") and "SSL_CERT_FILE" not in os.environ:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    return context
