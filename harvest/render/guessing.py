"""Tries the strings in scripts, data and attributes that look like files, for as long as that pays."""

import posixpath
import re
from collections import defaultdict

from harvest import registry, urls
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.events import Events
from harvest.parse import guesses, layout, media
from harvest.parse.model import Kind
from harvest.render.findings import Findings
from harvest.render.trials import Trials
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

# A run may waste so many requests, and one more for so many saved files. Each hit earns it more.
FREE_MISSES = 6
FILES_PER_MISS = 100
MISSES_PER_HIT = 2
_MISSES_PER_SOURCE = 4
_MODULE_NAME = re.compile(r"[a-zA-Z]+(?:\.(?!min\.|bundle\.|worker\.)[a-zA-Z]+){2,}\.js(?:on)?")
_TEXTS = ("yaml", "yml", "md", "geojson", "gltf", "toml")  # servers seldom know their types
_SOURCE = re.compile(r"[\w.-]+\.js(?:on)?")
_BUNDLE = 50_000
_BATCH = 32
_LARGEST = 5_000_000
_MOST_ROLES = Kind.SCRIPT | Kind.MODULE | Kind.WORKER | Kind.DATA


class Guessing(Phase):
    """Only new and changed files are read, so a refresh repeats no miss."""

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._scope = registry.get(Scope)
        self._trials = registry.get(Trials)
        self._done: set[int] = set()
        self._in_vain: set[str] = set()
        self._credit = FREE_MISSES

    def advance(self) -> bool:
        catalog, run = self._data.catalog, self._data.run
        fresh = [e for e in catalog if e.changed == run and e.media_type and e.id not in self._done]
        self._done.update(entry.id for entry in fresh)
        self._credit += len(fresh) // FILES_PER_MISS
        self._in_vain.update(
            posixpath.basename(entry.url) for entry in fresh if entry.media_type.startswith("image/")
        )
        sources = [entry for entry in fresh if entry.template or self._is_script_or_data(entry)]
        # A library's strings seldom name this site's files, and libraries are large.
        sources.sort(key=lambda entry: (0, entry.id) if entry.template else (entry.size, entry.id))
        return sum(self._guess(source) for source in sources if self._findings.reached(source)) > 0

    def _is_script_or_data(self, entry: Entry) -> bool:
        is_text = media.is_text(entry.media_type) or urls.extension(entry.url) in _TEXTS
        return bool(entry.accepted & _MOST_ROLES) and is_text and entry.size < _LARGEST

    def _strings(self, source: Entry) -> list[str]:
        if source.template:
            stored = self._findings.stored(source)
            return stored[1].scripting.guesses if stored and stored[1].scripting else []
        content = self._findings.content(source)
        if source.media_type != media.SCRIPT or b"]" not in content:
            return guesses.in_text(content)
        from harvest.parse.chunks import chunk_names

        # A bundle lists the files that it was made from. A script that a program puts together is one too.
        is_bundle = source.size >= _BUNDLE or urls.extension(source.url) == "php"
        named = [text for text in guesses.in_text(content) if not (is_bundle and _SOURCE.fullmatch(text))]
        return chunk_names(content) + named

    def _is_promising(self, text: str) -> bool:
        """A bare name is not if a saved picture has it, as a caption may, or if it is a module's."""
        return text not in self._in_vain and not _MODULE_NAME.fullmatch(text)

    def _guess(self, source: Entry) -> int:
        """Strings with the same folder and ending stand or fall together, and have the same base."""
        families: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for text in filter(self._is_promising, self._strings(source)):
            families[posixpath.dirname(text), posixpath.splitext(text.partition("?")[0])[1]].append(text)
        page = self._findings.page_of(source)
        if not (families and page.url.startswith(urls.WEB_SCHEMES) and self._scope.on_site(page.url)):
            return 0
        stored = self._findings.stored(page)
        page_base = layout.unpack(stored[1].layout).base if stored else page.url
        hits: list[str] = []
        allowance = _MISSES_PER_SOURCE
        for (folder, _), texts in sorted(families.items(), key=lambda item: (not item[0][0], -len(item[1]))):
            bases = dict.fromkeys([*_overlaps(source.url, folder), page_base, source.url])
            for base in bases:
                # A long list under one folder is worth a request even after others have failed.
                spare = 1 if folder and len(texts) > 2 else min(allowance, self._credit)
                found, misses = self._try(_resolved(base, texts), page, spare)
                hits += found
                allowance += MISSES_PER_HIT * len(found) - misses
                if found:
                    break
            else:
                self._in_vain.update(texts)  # the site's other pages are likely to hold them too
        needed = [(url, guesses.KINDS.get(urls.extension(url), Kind.ASSET).value) for url in hits]
        needed = [(url, kind) for url, kind in needed if self._lacks_role(url, kind)]
        self._findings.attach(page, needed)
        return len(needed)

    def _try(self, candidates: list[str], page: Entry, spare: int) -> tuple[list[str], int]:
        """Those that exist, and the number of wasted requests. The first must be a hit, or known."""
        hits = list(filter(self._trials.exists, candidates))
        waiting = list(filter(self._trials.is_open, candidates))
        misses = 0
        while waiting and (size := min(MISSES_PER_HIT * len(hits) - misses + (spare > 0), _BATCH)) > 0:
            batch, waiting = waiting[:size], waiting[size:]
            found = self._trials.ask(batch, page)
            hits, misses = hits + found, misses + len(batch) - len(found)
            self._credit += (MISSES_PER_HIT + 1) * len(found) - len(batch)
        return hits, misses

    def _lacks_role(self, url: str, kind: int) -> bool:
        entry = self._findings.entry(url)
        return not entry.accepted & (Kind.DATA if kind == Kind.DATA else ~Kind.GUESS)


def _overlaps(url: str, folder: str) -> list[str]:
    """`/app/static/js/main.js` names `static/css/a.css` from `/app/`."""
    first = folder.partition("/")[0]
    at = url.rfind(f"/{first}/") if first.strip(".") else -1
    return [url[: at + 1]] if at > len("https://") else []


def _resolved(base: str, texts: list[str]) -> list[str]:
    found = (urls.resolve(base, text) for text in texts)
    return [url for url in dict.fromkeys(found) if url and url.startswith(urls.WEB_SCHEMES)]
