import errno

import click

from harvest.cli.browser import browse
from harvest.cli.options import project_argument
from harvest.cli.terminal import say
from harvest.data.project import Project
from harvest.errors import HarvestError
from harvest.views.serve import MirrorServer

_USUAL_PORT = 8000


@click.command()
@project_argument
@click.option("--port", type=click.IntRange(0, 65535), help=f"[default: {_USUAL_PORT}, or else a free one]")
@click.option("--open", "in_browser", is_flag=True, help="Also start a browser.")
def serve_command(project: Project, port: int | None, in_browser: bool) -> None:
    """Serve the mirror to this machine alone, until Ctrl-C."""
    with _listening(project, port) as server:
        if not server.start_page:
            raise HarvestError(f"{project.name} has no saved start page to serve")
        say(f"Serving {project.name} at {server.url} until Ctrl-C")
        if in_browser:
            browse(server.url)
        server.serve_forever()


def _listening(project: Project, port: int | None) -> MirrorServer:
    try:
        return MirrorServer(project, _USUAL_PORT if port is None else port)
    except OSError as error:
        if port is None and error.errno in (errno.EADDRINUSE, errno.EACCES):
            return MirrorServer(project, 0)
        raise HarvestError(f"cannot listen on port {port}: {error.strerror}; try another --port") from None
