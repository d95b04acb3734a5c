"""Each command's module and one-line help. The module defines it as `NAME_command`."""

COMMANDS = {
    "run": ("harvest.cli.run", "Mirror a site, from a config file or a URL."),
    "demo": ("harvest.cli.demo", "Mirror a small bundled site, with no network."),
    "init": ("harvest.cli.init", "Write a commented config."),
    "resume": ("harvest.cli.run", "Go on with a run that was cut short."),
    "refresh": ("harvest.cli.run", "Bring a mirror up to date, keeping what it replaces."),
    "relink": ("harvest.cli.run", "Make site/ again from the store, offline."),
    "list": ("harvest.cli.status", "List the projects."),
    "status": ("harvest.cli.status", "Show where a project stands."),
    "why": ("harvest.cli.why", "Explain how a URL was reached, and what became of it."),
    "diff": ("harvest.cli.history", "Show what changed between two runs."),
    "checkout": ("harvest.cli.history", "Write an earlier run out as a browsable folder."),
    "prune": ("harvest.cli.history", "Delete superseded versions."),
    "export": ("harvest.cli.export", "Write a run as WARC, WACZ, ZIM, zip or Markdown."),
    "schema": ("harvest.cli.init", "Print the JSON Schema of a config, for editors."),
}
