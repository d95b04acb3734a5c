"""`harvest login`."""

import asyncio
from pathlib import Path

import click

from harvest import urls
from harvest.cli.options import projects_option
from harvest.cli.terminal import say
from harvest.data.plan import plan_for
from harvest.errors import LoginError, UsageError
from harvest.net import sessions
from harvest.render.browser.launch import program
from harvest.render.browser.login import sign_in


@click.command()
@click.argument("target", metavar="PROJECT|CONFIG|URL", type=click.Path(readable=False))
@projects_option
@click.option("--name", metavar="NAME", help="The project's name.  [default: from the URL]")
def login_command(target: str, projects: Path | None, name: str | None) -> None:
    """Sign in to a project's site in a browser window, then close it.

    The site's cookies and localStorage are kept outside the project, and later runs use them.
    """
    plan = plan_for(target, projects, name)
    starts = [url for url in plan.config.url if url.startswith(urls.WEB_SCHEMES)]
    if not starts:
        raise UsageError(f"{plan.config.url[0]} is not a website, so there is nothing to sign in to")
    program(for_a_person=True)  # says what is missing, before a window is promised
    say(f"Opening {starts[0]}. Sign in there, then close the window.")
    hosts = {urls.host(url) for url in starts}
    hosts |= {host.removeprefix("www.") for host in hosts} | {f"www.{host}" for host in hosts}
    # An identity provider's own cookies open far more than this site.
    cookies, stored = asyncio.run(sign_in(starts[0]))
    cookies = [cookie for cookie in cookies if any(map(cookie.is_for, hosts))]
    stored = {origin: own for origin, own in stored.items() if urls.host(f"{origin}/") in hosts}
    if not cookies and not stored:
        raise LoginError(f"{urls.host(starts[0])} set no cookie and stored nothing, so no session was kept")
    sessions.keep_stored(plan.folder, stored)
    say(f"Runs of {plan.folder.name} will use the session, kept in {sessions.keep(plan.folder, cookies)}")
