"""The hosts that neither the crawl nor a saved page may call."""

from pathlib import Path

from harvest.config.hosts import HostList
from harvest.config.schema import Config


def ad_hosts(config: Config) -> HostList:
    """Empty if the config keeps ads. Whoever mirrors a listed host means to have it."""
    if not config.skip_ads:
        return HostList(())
    lines = Path(__file__).with_name("ad_hosts.txt").read_text("utf-8").splitlines()
    entries = [
        *(line for line in lines if line and not line.startswith("#")),
        *config.ad_hosts,
    ]
    listed = HostList(entries)
    mirrored = {listed.position(url) for url in config.url}
    return HostList(entry for position, entry in enumerate(entries) if position not in mirrored)
