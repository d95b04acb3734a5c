import csv
import re
import sys
from collections.abc import Iterable

import click
import msgspec

from harvest import registry
from harvest.cli.options import project_argument
from harvest.cli.search import types_option
from harvest.cli.terminal import safe, say_json
from harvest.data.manager import DataManager
from harvest.data.plan import plan_for_project
from harvest.data.project import Project
from harvest.rules.scope import Scope
from harvest.views.links import Link, all_links, has_type

# A spreadsheet runs a cell that begins like this. In many languages it begins a new cell at `;` too.
_FORMULA = re.compile(r"(?:^|;)(?=\s*[=+@-])")


@click.command()
@project_argument
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True)
@click.option("--same-site", is_flag=True, help="Only links to the site of the start page.")
@click.option("--same-path", is_flag=True, help="Only links to the start folder and below.")
@types_option("Only links of this type (link, image, mail, ...), or to such files (pdf, video, text/css).")
@click.option("--broken", is_flag=True, help="Only links whose target is gone or failing.")
def links_command(
    project: Project, form: str, same_site: bool, same_path: bool, types: frozenset[str], broken: bool
) -> None:
    """List every link on the saved pages: its type, target, host, page and outcome.

    To check a site's links without mirroring it, first: harvest run URL --set scan=true
    """
    with registry.fresh() as parts:
        data = parts.add(DataManager(project))
        links: Iterable[Link] = all_links(data, broken)
        if same_site or same_path:
            parts.add(plan_for_project(project).config)
            scope = Scope(data.landings())
            links = (link for link in links if scope.on_site(link.target))
            if same_path:
                links = (link for link in links if scope.in_folder(link.target))
        if types:
            links = (link for link in links if has_type(link, types))
        if form == "csv":
            _say_csv(links)
        else:
            for link in links:
                say_json(link)


def _say_csv(links: Iterable[Link]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(Link.__struct_fields__)
    writer.writerows(map(_cell, msgspec.structs.astuple(link)) for link in links)


def _cell(text: str) -> str:
    return _FORMULA.sub(r"\g<0>'", safe(text))
