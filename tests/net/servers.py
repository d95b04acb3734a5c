"""TLS servers for the tests: a private authority, and nginx for HTTP/2."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager

import trustme

from tests.support.programs import free_port, running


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
    with running("nginx", "-e", folder / "nginx.log", "-c", folder / "nginx.conf", port=port):
        yield f"https://127.0.0.1:{port}/"


@contextmanager
def tls_relay(port, authority):
    """Puts TLS in front of a port of loopback. Gives its own port."""

    def relay(client, *others):
        outer = context.wrap_socket(client, server_side=True)
        with outer, socket.create_connection(("127.0.0.1", port)) as inner:
            while piece := (ready := select.select([outer, inner], [], [])[0][0]).recv(65536):
                (inner if ready is outer else outer).sendall(piece)

    context = authority.server_context()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def apache(folder, directives, *modules):
    """Serves `folder`/root, and logs each status to access.log. Gives its URL."""
    port, names = free_port(), ("mpm_event", "authz_core", "dir", "mime", *modules)
    loads = "\n".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in names)
    (folder / "apache.conf").write_text(f"""
        {loads}
        Listen 127.0.0.1:{port}
        ServerName 127.0.0.1
        DocumentRoot root
        TypesConfig /dev/null
        AddType text/html .html
        PidFile apache.pid
        DefaultRuntimeDir .
        ErrorLog error.log
        CustomLog access.log %>s
        {directives}
    """)
    with running("apache2", "-X", "-d", folder, "-f", "apache.conf", port=port):
        yield f"http://127.0.0.1:{port}/"
