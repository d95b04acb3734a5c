"""Folds the spellings of one resource into one URL."""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from harvest import registry, urls
from harvest.config.hosts import read_alias
from harvest.config.schema import Config
from harvest.rules.skip_lists import surplus_parameters

TRACKER = re.compile(
    r"utm_(source|medium|campaign|term|content|id)|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|twclid"
    r"|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok"
)
# A short value under one of these names is more likely a story or section number.
_SESSION_ID = re.compile(
    r"(phpsessid|jsessionid|aspsessionid\w*|sessionid|session_id|sessid|oscsid|zenid)=[\w.!%,-]{16,}"
    r"|sid=[0-9a-f]{32}",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";(jsessionid)=[\w.!-]{16,}", re.IGNORECASE)


class Spelling:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._kept = {name.lower() for name in config.keep_params}
        names = "|".join(re.escape(name).replace(r"\*", ".*") for name in config.ignore_params)
        self._ignored = re.compile(names, re.IGNORECASE) if names else None
        self._surplus = surplus_parameters(config)
        self.aliases = dict(read_alias(alias, host) for alias, host in config.hosts.aliases.items())
        self.respelled = "/" if self.aliases else "="  # `canonical` leaves a known URL without this as it is
        self._rooted: Callable[[str], str] | None = None
        if any(url.startswith("file:") for url in config.url):
            from harvest.net import local

            self._rooted = partial(local.rooted, folders=local.start_folders(config))
        # Links that were stored under other settings are read again.
        self.settings = (config.keep_params, config.ignore_params, self._surplus, self.aliases)
        self.dropped: set[str] = set()  # for the summary

    def canonical(self, url: str) -> str:
        if self.aliases and url.startswith(urls.WEB_SCHEMES):
            url = self._unaliased(url)
        if self._rooted:
            url = self._rooted(url)
        if "=" not in url:
            return url
        address, _, query = url.partition("?")
        if (session := _SESSION_IN_PATH.search(address)) and self._drop(session[1]):
            url = url.replace(session[0], "", 1)
            address = url.partition("?")[0]
        parameters = query.split("&")
        kept = [parameter for parameter in parameters if not self._is_noise(parameter, url)]
        if len(kept) == len(parameters):
            return url
        return f"{address}?{'&'.join(kept)}" if kept else address

    def _unaliased(self, url: str) -> str:
        host = self.aliases.get(urls.authority(url))
        if host is None:
            return url
        origin = host if "://" in host else f"{url.partition(':')[0]}://{host}"
        return urls.resolve(url, origin + urls.target(url)) or url

    def _is_noise(self, parameter: str, url: str) -> bool:
        name = parameter.partition("=")[0]
        is_surplus = name in self._surplus and re.search(self._surplus[name], url)
        if is_surplus or (self._ignored and self._ignored.fullmatch(unquote(name))):
            return name.lower() not in self._kept
        return bool(TRACKER.fullmatch(name) or _SESSION_ID.fullmatch(parameter)) and self._drop(name)

    def _drop(self, name: str) -> bool:
        if name.lower() in self._kept:
            return False
        self.dropped.add(name)
        return True
