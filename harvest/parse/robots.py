"""robots.txt, by RFC 9309."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from protego import Protego

# With the misspellings that Protego accepts.
_AGENT = re.compile(r"\s*user[- ]?agent\b\s*:?\s*(\*(?![\w-])|\*?[a-z_-]*)", re.IGNORECASE)
_RULE = re.compile(r"\s*(?:allow|di[as]+l+[ao]w)\b", re.IGNORECASE)
_DELAY = re.compile(r"\s*crawl[- ]delay\b", re.IGNORECASE)
_SITEMAP = re.compile(r"\s*site-?maps?\b", re.IGNORECASE)


def read_robots(text: str, product: str) -> Protego:
    """The rules for `product`, and all sitemaps.

    Protego matches the paths. The groups are picked here, as it takes `harv` for `harvest`, and lets
    a Crawl-delay part two User-agent lines that share their rules.
    """
    from protego import Protego

    lines: dict[str, list[str]] = {}  # by agent
    agents: set[str] = set()
    latest: set[str] = set()  # those that a Crawl-delay is meant for: each of several may have its own
    sitemaps, has_rules, has_delay = [], False, False
    for line in text.splitlines():
        if found := _AGENT.match(line):
            agents, latest = set() if has_rules else agents, set() if has_rules or has_delay else latest
            has_rules = has_delay = False
            if (name := found[1].lower().strip("*") or found[1]) in (product, "*"):
                agents, latest = agents | {name}, latest | {name}
                lines.setdefault(name, [])
        elif _SITEMAP.match(line):
            sitemaps.append(line)
        elif _RULE.match(line):
            has_rules = True
            for name in agents:
                lines[name].append(line)
        elif _DELAY.match(line):
            has_delay = True
            for name in latest:
                lines[name].append(line)
    return Protego.parse("\n".join(["User-agent: *", *lines.get(product, lines.get("*", [])), *sitemaps]))
