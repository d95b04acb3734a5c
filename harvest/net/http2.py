"""The HTTP/2 transport, on libcurl.

An HTTPS origin's first request comes here, and the handshake shows whether its server offers HTTP/2.
If it does not, libcurl completes that one request in HTTP/1.1, and the rest go to urllib3.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty

import pycurl

from harvest import urls
from harvest.errors import FetchError, OverloadError, PassingError, RefusedError, UnreachableError
from harvest.net import faults
from harvest.net.addresses import Addresses
from harvest.net.messages import Reply, Request, Transport, parse_headers
from harvest.net.multiplexer import Multiplexer, Transfer
from harvest.net.pace import Deadline
from harvest.net.tls import Trust

STREAMS = 100  # libcurl does not tell what the server allows, but RFC 9113 advises no fewer
_TOO_LARGE = 100  # libcurl's own ceiling on headers


class _Reply(Reply):
    def __init__(
        self, multiplexer: Multiplexer, transfer: Transfer, deadline: Deadline, on_timeout: Callable[[], None]
    ) -> None:
        self._on_timeout = on_timeout
        self._multiplexer = multiplexer
        self._transfer = transfer
        self._deadline = deadline
        self._ended = False

    def read_head(self) -> None:
        lines = self._next()
        if not isinstance(lines, list):
            raise PassingError(faults.CUT_HEADERS)
        self.status, self.headers = int(lines[0].split()[1]), parse_headers(lines[1:])
        self.latency, self.first_on_connection = self._transfer.latency, self._transfer.connected
        self.streams = STREAMS if self._transfer.multiplexed else 0

    def read(self) -> bytes:
        try:
            piece = b"" if self._ended else self._next()
        except pycurl.error as error:
            raise _explain(error, "the server") from error
        assert isinstance(piece, bytes)
        self._transfer.taken += len(piece)
        return piece

    def close(self) -> None:
        if not self._ended:
            self._multiplexer.cancel(self._transfer)

    def _next(self) -> list[bytes] | bytes:
        while True:
            if self._transfer.paused:
                self._multiplexer.resume(self._transfer)
            try:
                patience = self._deadline.patience()
            except OverloadError:
                self._on_timeout()
                raise
            with suppress(Empty):
                item = self._transfer.inbox.get(timeout=patience)
                self._ended = not item or isinstance(item, pycurl.error)
                if isinstance(item, pycurl.error):
                    raise item
                return item


class Http2:
    def __init__(self, fallback: Transport, hosts: Addresses, trust: Trust, idle_cap: int) -> None:
        self._fallback = fallback
        self._hosts = hosts
        self._trust = trust
        self._multiplexer = Multiplexer(idle_cap)
        self._options: dict[str, dict[int, object]] = {}  # by origin
        self._pools: dict[str, pycurl.CurlShare] = {}  # for origins that had a time-out
        self._offered: dict[str, bool] = {}  # by origin, once its first request has shown it

    def send(self, request: Request, deadline: Deadline) -> Reply:
        origin = urls.origin(request.url)
        if not self._offered.get(origin, True):
            return self._fallback.send(request, deadline)
        if not (options := self._options.get(origin)):
            options = self._options.setdefault(origin, deadline.call(lambda: self._options_for(request.url)))
        try:
            reply = self._exchange(request, options, deadline)
        except pycurl.error as error:
            if error.args[0] not in _FOR_THE_FALLBACK:
                raise _explain(error, urls.host(request.url)) from error
            self._offered.setdefault(origin, False)
            deadline.restart()
            return self._fallback.send(request, deadline)
        self._offered[origin] = bool(reply.streams)
        return reply

    def close(self) -> None:
        self._multiplexer.close()

    def _exchange(self, request: Request, options: dict[int, object], deadline: Deadline) -> Reply:
        handle = pycurl.Curl()
        for option, value in options.items():
            handle.setopt(option, value)
        handle.setopt(pycurl.REQUEST_TARGET, urls.target(request.url))
        lines = [f"{name}: {value}".encode("latin-1") for name, value in request.headers.items()]
        handle.setopt(pycurl.HTTPHEADER, lines)
        transfer = self._multiplexer.start(handle)
        reply = _Reply(self._multiplexer, transfer, deadline, lambda: self._abandon(request.url, options))
        try:
            reply.read_head()
        except BaseException:
            reply.close()
            raise
        return reply

    def _abandon(self, url: str, options: dict[int, object]) -> None:
        """After a time-out. The connection may be dead, and libcurl would put every retry on it.

        It cannot be told to close one, so the origin gets a new pool, and a new look at its addresses.
        """
        if self._options.get(urls.origin(url)) is options:
            pool = self._pools[urls.origin(url)] = pycurl.CurlShare()
            pool.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_CONNECT)
            self._multiplexer.hold(pool)
            self._options.pop(urls.origin(url), None)

    def _options_for(self, url: str) -> dict[int, object]:
        host = urls.host(url)
        vetted = ",".join(f"[{one}]" if ":" in one else one for one in self._hosts.vetted(host))
        options: dict[int, object] = {
            pycurl.URL: urls.origin(url),
            pycurl.PROXY: "",
            pycurl.PIPEWAIT: 1,
            pycurl.NOSIGNAL: 1,
        }
        if pool := self._pools.get(urls.origin(url)):
            options[pycurl.SHARE] = pool
        if not host.startswith("["):
            options[pycurl.RESOLVE] = [f"{host}:{urls.port(url)}:{vetted}"]
        return options | _tls_options(self._trust, host)


def _tls_options(trust: Trust, host: str) -> dict[int, object]:
    """Where these fall short of what urllib3 trusts, the handshake fails and urllib3 takes over."""
    tls, system = trust.settings, ssl.get_default_verify_paths()
    options: dict[int, object] = {}
    if not trust.verifies(host):
        options |= {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
    elif authorities := tls.ca or system.cafile:
        options[pycurl.CAINFO] = bytes(Path(authorities))
    else:
        options[pycurl.SSL_OPTIONS] = pycurl.SSLOPT_NATIVE_CA
    if tls.certificate and trust.identifies_to(host):
        options[pycurl.SSLCERT] = bytes(Path(tls.certificate))
        options[pycurl.SSLKEY] = bytes(Path(tls.key or tls.certificate))
        options[pycurl.KEYPASSWD] = trust.key_password.encode()
    return options


# On certificates urllib3 has the last word, and a server whose HTTP/2 is broken may well speak HTTP/1.1.
_FOR_THE_FALLBACK = {
    pycurl.E_SSL_CONNECT_ERROR,
    pycurl.E_SSL_CACERT,
    pycurl.E_SSL_CACERT_BADFILE,
    pycurl.E_SSL_CERTPROBLEM,
    pycurl.E_URL_MALFORMAT,
    pycurl.E_FTP_WEIRD_SERVER_REPLY,  # despite its name, for any protocol
    16,  # CURLE_HTTP2
    92,  # CURLE_HTTP2_STREAM
}


def _explain(error: pycurl.error, host: str) -> FetchError:
    code, message = error.args[0], str(error.args[-1])
    if code == pycurl.E_COULDNT_CONNECT:
        return UnreachableError(f"{host} refused the connection, or there is no route to it")
    if code == pycurl.E_OPERATION_TIMEDOUT:
        return OverloadError("timed out")
    if code in (pycurl.E_WRITE_ERROR, _TOO_LARGE):
        return RefusedError("ceiling", faults.LONG_HEADERS)
    return PassingError(faults.CUT_BODY if code == pycurl.E_PARTIAL_FILE else message)
