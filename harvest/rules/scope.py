"""What counts as the site: the start folders, and where they turned out to lead."""

from harvest import registry, urls
from harvest.config.hosts import HostList
from harvest.config.schema import Config, FetchLevel


class Scope:
    def __init__(self, landings: dict[str, list[str]]) -> None:
        """`landings` has, by start URL, the pages to which it has led."""
        self._config = registry.get(Config)
        self._starts = self._config.url
        self.landings = landings
        self._derive()

    def on_site(self, url: str) -> bool:
        """`www.` and `https` aside, since sites redirect between those."""
        return _site(url) in self._sites or self._adopted.has(url)

    def is_twin(self, url: str) -> bool:
        """On the site, but under a spelling at which no start URL began or landed."""
        return _site(url) in self._sites and urls.origin(url) not in self._origins

    def in_folder(self, url: str) -> bool:
        if _site(url) not in self._sites:
            return self._adopted.has(url)
        return (_site(url) + urls.target(url)).startswith(self._folders)

    def covers(self, url: str) -> bool:
        """On the site, and in a start folder if the fetch level asks for that."""
        return self.in_folder(url) if self._config.fetch_level == FetchLevel.FOLDER else self.on_site(url)

    def at_home(self, url: str) -> str:
        """`url` under the origin where the site was found, if it names a twin of that."""
        if not self.is_twin(url):
            return url
        return max(origin for origin in self._origins if _site(origin + "/") == _site(url)) + urls.target(url)

    def move_to_twin(self, start: str, page: str) -> None:
        """The site has taken up or dropped `www.` or `https`, and its folders stay what they were."""
        landings = self.landings[start]
        self.land(start, [*landings, *(urls.origin(page) + urls.target(url) for url in landings)])

    def has_landed(self, start: str) -> bool:
        return start in self.landings

    def land(self, start: str, landings: list[str]) -> None:
        """Take in the folders of `landings`, the pages to which `start` leads."""
        self.landings[start] = landings
        self._derive()

    def _derive(self) -> None:
        everywhere, folders = [], set()
        for start in self._starts:
            landings = self.landings.get(start, [])
            everywhere += [start, *landings]
            # /docs that lands in /docs/ named that folder, not the one above it.
            named = urls.path(start) + "/"
            inside = [url for url in landings if urls.path(url).startswith(named)]
            typed = urls.origin(start) + named if inside else start
            folders |= {_site(url) + urls.path(urls.folder(url)) for url in (typed, *landings)}
        self._folders = tuple(folders)
        self._origins = {urls.origin(url) for url in everywhere}
        self._sites = {_site(url) for url in everywhere}
        hosts = self._config.hosts
        self._adopted = HostList([*hosts.include, *(self._sites if hosts.subdomains else ())])


def _site(url: str) -> str:
    if url.startswith(urls.WEB_SCHEMES):
        return urls.authority(url).removeprefix("www.")
    return urls.origin(url) if url.startswith(urls.FETCHABLE_SCHEMES) else ""
