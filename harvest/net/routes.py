"""Opens the socket that leads to a URL's server: directly, or through its proxy."""

import socket
from functools import partial

from harvest import urls
from harvest.errors import FetchError, UnreachableError
from harvest.net import addresses, dialling, faults
from harvest.net.pace import Deadline
from harvest.net.proxies import Proxies, Proxy
from harvest.net.wire import Wire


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
        self._answered: dict[str, str] = {}  # by host, the address to try first

    def dial(self, url: str, deadline: Deadline) -> Wire:
        """With an HTTP proxy, the wire ends at the proxy."""
        return self._dial(urls.host(url), urls.port(url), self.proxy_for(url), deadline)

    def dial_again(self, url: str, beside: Wire, port: int) -> Wire:
        """To another port of the very machine that `beside` leads to. Its name may stand for several."""
        address, deadline = beside.sock.getpeername()[0], beside.deadline
        if proxy := self.proxy_for(url):
            return Wire(deadline.call(lambda: self._through_socks(proxy, address, port)), deadline)
        return Wire(dialling.dial([address], port, deadline)[0], deadline)

    def _dial(self, host: str, port: int, proxy: Proxy | None, deadline: Deadline) -> Wire:
        if proxy is None:
            vet = partial(self.hosts.vetted, host)
            return self._connect(
                host, vet() if self.hosts.is_at_hand(host) else deadline.call(vet), port, deadline
            )
        deadline.call(lambda: self.hosts.vet_for_proxy(host, may_look_up=not proxy.keeps_names_private))
        try:
            if proxy.speaks_http:
                found = deadline.call(lambda: addresses.look_up(proxy.host))
                return self._connect(proxy.host, found, proxy.port, deadline)
            end = (
                host.strip("[]")
                if proxy.keeps_names_private
                else deadline.call(lambda: self.hosts.vetted(host))[0]
            )
            return Wire(deadline.call(lambda: self._through_socks(proxy, end, port)), deadline)
        except OSError as error:
            raise UnreachableError(f"{proxy}: {faults.explain(error, proxy.host)}") from error

    def _connect(self, host: str, candidates: list[str], port: int, deadline: Deadline) -> Wire:
        proven = self._answered.get(host)
        in_order = sorted(candidates, key=lambda one: one != proven)
        sock, self._answered[host] = dialling.dial(in_order, port, deadline)
        return Wire(sock, deadline)

    def _through_socks(self, proxy: Proxy, host: str, port: int) -> socket.socket:
        import socks

        user, password = proxy.password or (None, None)
        try:
            sock: socket.socket = socks.create_connection(
                (host, port),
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
