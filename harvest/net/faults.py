"""Turns what sockets and libraries raise into harvest's own errors, in plain words."""

import errno
import http.client
import ssl

from harvest.errors import FetchError, OverloadError, PassingError, UnreachableError

MOST_HEADER_BYTES = 256 * 1024

LONG_HEADERS = f"the headers are longer than {MOST_HEADER_BYTES // 1024} KiB"
CUT_HEADERS = "the connection closed before the end of the headers"
CUT_BODY = "the connection closed before the end of the body"

_NO_ISSUER = (2, 20, 21)  # OpenSSL's codes
_NO_ROUTE = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)


def lacks_issuer(error: ssl.SSLCertVerificationError) -> bool:
    return getattr(error, "verify_code", 0) in _NO_ISSUER


def explain(error: Exception, host: str) -> FetchError:
    match error:
        case ssl.SSLCertVerificationError() if lacks_issuer(error):
            return FetchError(
                f"the certificate of {host} was not accepted: its issuer is unknown. Either the server "
                "leaves out an intermediate certificate that cannot be downloaded, or its authority is "
                "a private one. Put the missing certificates in the file that tls.ca names"
            )
        case ssl.SSLCertVerificationError():
            reason = getattr(error, "verify_message", None) or str(error)
            return FetchError(
                f"the certificate of {host} was not accepted: {reason.rstrip('.')}. "
                "Name a private authority in tls.ca, or the host in tls.unverified_hosts"
            )
        case TimeoutError():
            return OverloadError("timed out")
        case ConnectionRefusedError():
            return UnreachableError(f"{host} refused the connection")
        case OSError() if error.errno in _NO_ROUTE:
            return UnreachableError(f"there is no route to {host}")
        case ConnectionError() | ssl.SSLEOFError() | EOFError():
            return PassingError("the server closed the connection")
        case ssl.SSLError():
            return PassingError(
                f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}"
            )
        case http.client.IncompleteRead():
            return PassingError(CUT_BODY)
        case http.client.HTTPException():
            return PassingError("the reply is not valid HTTP")
    return PassingError(getattr(error, "strerror", None) or str(error))
