"""How far the crawl goes: fetch level, depth, and what pages need from elsewhere."""

from harvest import registry, urls
from harvest.config.schema import Config, FetchLevel
from harvest.data.records import Verdict
from harvest.parse.model import NEEDED, Kind
from harvest.rules.rule import Candidate, Rule
from harvest.rules.scope import Scope

OUT_OF_REACH = "out of reach"

_START = Verdict("start", "a start page", accepted=True)
_NEEDED = Verdict("needed", "a saved page needs it", accepted=True)
_ATTACHED = Verdict("needed", "a picture or document that a saved page links to", accepted=True)
_SITEMAP = Verdict("sitemaps", "a sitemap or feed", accepted=True)
_WITHIN = Verdict("fetch_level", "within the fetch level", accepted=True)
_OUTSIDE_FOLDER = Verdict("fetch_level", "outside the start folder", "fetch_level: site", code=OUT_OF_REACH)
_OTHER_HOST = Verdict("fetch_level", "on another host", "fetch_level: neighbours", code=OUT_OF_REACH)
TWIN = Verdict(
    "fetch_level",
    "on a twin of the site that does not redirect to it",
    "fetch_level: neighbours",
    code="twin",
)
_OUTSIDE_IMAGE = Verdict("external_images", "an image on another host", "external_images: true")
_OUTSIDE_STYLE = Verdict("external_stylesheets", "a stylesheet on another host", "external_stylesheets: true")

_PICTURES = "apng avif bmp gif ico jpeg jpg jxl png svg tif tiff webp"
_DOCUMENTS = "csv djvu doc docx epub odp ods odt pdf ppt pptx ps rtf txt xls xlsx"
ATTACHMENT_EXTENSIONS = frozenset(f"{_PICTURES} {_DOCUMENTS}".split())


class Reach(Rule):
    """The first rule; it never abstains."""

    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._scope = registry.get(Scope)

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict:
        if candidate.kind == Kind.START:
            return _START
        if candidate.kind == Kind.SITEMAP:
            return self._sitemap(candidate)
        if candidate.kind & (NEEDED | Kind.ATTACHMENT | Kind.GUESS):
            return self._needed(candidate)
        if self._config.fetch_level >= FetchLevel.NEIGHBOURS:
            return _WITHIN
        if not self._scope.on_site(candidate.url):
            return _OTHER_HOST
        if self._config.fetch_level == FetchLevel.FOLDER and not self._scope.in_folder(candidate.url):
            return _OUTSIDE_FOLDER
        # A twin that serves pages itself would otherwise be mirrored as a second copy of the site.
        if self._scope.is_twin(candidate.url) and urls.origin(candidate.url) == urls.origin(candidate.page):
            return TWIN
        return _WITHIN

    def _sitemap(self, candidate: Candidate) -> Verdict:
        url, page = candidate.url, candidate.page
        if not page or self._scope.on_site(url) or urls.origin(url) == urls.origin(page):
            return _SITEMAP
        return Verdict("fetch_level", "a sitemap on another host", f"sitemaps: [{url}]")

    def _needed(self, candidate: Candidate) -> Verdict:
        if not self._scope.on_site(candidate.url):
            if candidate.kind == Kind.IMAGE and not self._config.external_images:
                return _OUTSIDE_IMAGE
            if candidate.kind == Kind.STYLE and not self._config.external_stylesheets:
                return _OUTSIDE_STYLE
        return _ATTACHED if candidate.kind == Kind.ATTACHMENT else _NEEDED


class Depth(Rule):
    def __init__(self) -> None:
        config = registry.get(Config)
        self._depth = config.depth
        self._external_depth = config.external_depth
        if config.external_depth is None and config.fetch_level == FetchLevel.NEIGHBOURS:
            self._external_depth = 1
        self.limited = self._depth is not None or self._external_depth is not None

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        if not so_far.accepted or candidate.kind & (
            NEEDED | Kind.ATTACHMENT | Kind.GUESS | Kind.START | Kind.SITEMAP
        ):
            return None
        for key, hops, most in (
            ("depth", candidate.depth, self._depth),
            ("external_depth", candidate.external_depth, self._external_depth),
        ):
            if most is not None and hops > most:
                return Verdict(key, f"{hops} links away, and the {key} is {most}", f"{key}: {hops}")
        return None
