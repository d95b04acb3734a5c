"""The servers that the benchmarks crawl, each in a process of its own."""

import asyncio
import multiprocessing
import socket
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trustme

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

MANUALS = {
    "postgres": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python": Path("/usr/share/doc/python3.11/html"),
    "jdk": Path("/usr/share/doc/openjdk-17-jre-headless/api"),
}


@dataclass
class Server:
    url: str
    log: Path | None = None  # status, body bytes and target of each request
    authority: Path | None = None  # the certificate that signed the server's


@contextmanager
def nginx(root: Path, round_trip: float = 0, secure: bool = False) -> Iterator[Server]:
    """Serve a folder; with `secure`, over TLS with HTTP/2 and gzip."""
    if not root.is_dir():
        raise SystemExit(f"{root} is missing; docs/performance.md names the packages")
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), _free_port()
        signer = trustme.CA()
        signer.cert_pem.write_to_path(folder / "ca.pem")
        signer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
        tls = f"ssl http2; ssl_certificate {folder}/own.pem; ssl_certificate_key {folder}/own.pem"
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid; error_log /dev/null; events {{}}
            http {{ include /etc/nginx/mime.types; sendfile on; keepalive_requests 1000000;
              ssl_protocols TLSv1.3; gzip {"on" if secure else "off"}; gzip_comp_level 1;
              log_format short '$status $body_bytes_sent $request_uri'; access_log {folder}/log short;
              server {{ listen 127.0.0.1:{port} {tls if secure else ""}; root {root}; }} }}""")
        with subprocess.Popen(["nginx", "-c", folder / "nginx.conf"]) as process:
            try:
                _await_port(port)
                with listening(partial(_relay, port, round_trip)) as relay:
                    address = f"{'https' if secure else 'http'}://127.0.0.1:{relay if round_trip else port}/"
                    yield Server(address, folder / "log", folder / "ca.pem")
            finally:
                process.terminate()


@contextmanager
def scripted(page: Callable[[str], Awaitable[bytes | None]]) -> Iterator[Server]:
    """Answer each request with the HTML or PNG that `page` makes for its target, or with 404."""

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, OSError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                body = await page(request.split()[1].decode())
                status, body = (b"404 Not Found", b"") if body is None else (b"200 OK", body)
                head = b"HTTP/1.1 %b\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
                kind = b"image/png" if body.startswith(b"\x89PNG") else b"text/html"
                writer.write(head % (status, kind, len(body)) + body)
        writer.close()

    with listening(handle) as port:
        yield Server(f"http://127.0.0.1:{port}/")


@contextmanager
def listening(handler: Handler) -> Iterator[int]:
    async def serve() -> None:
        await (await asyncio.start_server(handler, "127.0.0.1", port)).serve_forever()

    port = _free_port()
    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(serve()), daemon=True)
    process.start()
    try:
        _await_port(port)
        yield port
    finally:
        process.kill()


async def _relay(
    port: int, round_trip: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """A connection costs one round trip, and each piece of data half of one."""

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        later = partial(asyncio.get_running_loop().call_later, round_trip / 2)
        with suppress(OSError):
            while piece := await source.read(1 << 20):
                later(sink.write, piece)
        later(sink.close)

    await asyncio.sleep(round_trip)
    server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(carry(reader, server_writer), carry(server_reader, writer))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _await_port(port: int) -> None:
    for _ in range(500):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    raise SystemExit(f"the server on port {port} did not start")
