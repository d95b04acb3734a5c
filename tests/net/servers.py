"""Real servers and proxies, run on loopback for the length of a test."""

import os
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager

import pytest
import trustme


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


@contextmanager
def running(name, port, *arguments):
    program = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if program is None:
        pytest.skip(f"{name} is not installed")
    with subprocess.Popen([program, *map(str, arguments)], stdout=subprocess.DEVNULL) as child:
        try:
            while not _listens(port):
                assert child.poll() is None, f"{name} did not start"
                time.sleep(0.01)
            yield
        finally:
            child.kill()


def _listens(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


class Authority:
    """A private certificate authority, with its files in `folder`."""

    def __init__(self, folder):
        self._ca = trustme.CA()
        self.folder = folder
        self.file = str(folder / "ca.pem")
        self._ca.cert_pem.write_to_path(self.file)

    def issue(self, name, *hosts, **dates):
        """The path of a certificate together with its key."""
        path = str(self.folder / name)
        self._ca.issue_cert(*hosts or ["127.0.0.1"], **dates).private_key_and_cert_chain_pem.write_to_path(
            path
        )
        return path

    def server_context(self, *hosts, **dates):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue("server.pem", *hosts, **dates))
        return context


@contextmanager
def http2_front(site, authority, directives="", **dates):
    """nginx, speaking HTTP/2 for `site` and passing on each byte as it comes. Gives its URL."""
    port, folder = free_port(), authority.folder
    certificate = authority.issue("nginx.pem", **dates)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{
          access_log off; {"".join(f"{kind}_temp_path {folder};" for kind in kinds)}
          server {{
            listen 127.0.0.1:{port} ssl http2;
            ssl_certificate {certificate}; ssl_certificate_key {certificate}; {directives}
            location / {{
              proxy_pass http://{site.authority}; proxy_http_version 1.1; proxy_buffering off;
              proxy_set_header Host $http_host; proxy_redirect off;
            }}
          }}
        }}""")
    with running("nginx", port, "-e", folder / "nginx.log", "-c", folder / "nginx.conf"):
        yield f"https://127.0.0.1:{port}/"
