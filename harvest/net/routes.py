"""Opens the socket that leads to a URL's server: directly, or through its proxy."""

import socket

from harvest import urls
from harvest.errors import FetchError, UnreachableError
from harvest.net import addresses, faults
from harvest.net.proxies import Proxies, Proxy


class ProxyPasswordError(FetchError):
    def __init__(self, proxy: Proxy) -> None:
        wish = "did not accept the password" if proxy.password else "wants a user and password"
        super().__init__(f"{proxy} {wish}; write them as proxy: {proxy.scheme}://user:password@host:port")
        self.proxy = proxy


class Routes:
    def __init__(self, hosts: addresses.Addresses, proxies: Proxies, timeout: float) -> None:
        self.hosts = hosts
        self.proxy_for = proxies.for_url
        self.timeout = timeout

    def dial(self, url: str, port: int | None = None) -> socket.socket:
        """It blocks. With an HTTP proxy, the socket ends at the proxy."""
        host, port, proxy = urls.host(url), port or urls.port(url), self.proxy_for(url)
        if proxy is None:
            return self._connect(self.hosts.vetted(host), port)
        self.hosts.vet_for_proxy(host, may_look_up=not proxy.keeps_names_private)
        try:
            if proxy.speaks_http:
                return self._connect(addresses.look_up(proxy.host), proxy.port)
            return self._through_socks(proxy, host, port)
        except OSError as error:
            raise UnreachableError(f"{proxy}: {faults.explain(error, proxy.host)}") from error

    def _connect(self, candidates: list[str], port: int) -> socket.socket:
        sock = addresses.dial(candidates, port, self.timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock

    def _through_socks(self, proxy: Proxy, host: str, port: int) -> socket.socket:
        import socks

        user, password = proxy.password or (None, None)
        try:
            sock: socket.socket = socks.create_connection(
                (host.strip("[]") if proxy.keeps_names_private else self.hosts.vetted(host)[0], port),
                self.timeout,
                proxy_type=socks.SOCKS4 if "4" in proxy.scheme else socks.SOCKS5,
                proxy_addr=proxy.host,
                proxy_port=proxy.port,
                proxy_username=user,
                proxy_password=password,
                socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            )
        except socks.ProxyError as error:
            if isinstance(error.socket_err, socks.SOCKS5AuthError):
                raise ProxyPasswordError(proxy) from None
            raise (error.socket_err or error) from None
        return sock
