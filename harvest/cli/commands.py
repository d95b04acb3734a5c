"""Each command's module and one-line help. The module defines it as `NAME_command`."""

COMMANDS = {
    "run": ("harvest.cli.run", "Mirror a site, from a config file or a URL."),
    "resume": ("harvest.cli.run", "Go on with a run that was cut short."),
    "refresh": ("harvest.cli.run", "Bring a mirror up to date, keeping what it replaces."),
    "relink": ("harvest.cli.run", "Make site/ again from the store, offline."),
}
