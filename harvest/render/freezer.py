"""Keeps a page as the browser showed it, without its scripts."""

from harvest import registry
from harvest.config.schema import Config
from harvest.data.records import Entry, Frozen, Rendering
from harvest.errors import RefusedError
from harvest.fetch.reader import Reader
from harvest.parse import media
from harvest.parse.document import Source, parse
from harvest.render.browser.messages import Observation


class Freezer:
    def __init__(self) -> None:
        self._parser = registry.get(Config).parser
        self._reader = registry.get(Reader)

    def freeze(self, page: Entry, rendering: Rendering, seen: Observation) -> list[tuple[str, int]]:
        """Returns what the frozen page links to."""
        content = seen.frozen.encode(errors="replace")
        try:
            document = parse(content, Source(page.url, media.HTML, "utf-8", parser=self._parser))
        except RefusedError as error:
            rendering.conclude("flawed", f"it cannot be saved as rendered: {error}")
            return []
        rendering.frozen = Frozen(content, self._reader.links(document))
        rendering.conclude("frozen", rendering.remark)
        return list(zip(document.urls, document.kinds, strict=True))
