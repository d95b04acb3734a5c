"""The files in site/_harvest/ that all pages share: the runtime, the table of URLs, and side-cars."""

import base64
import codecs
import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from harvest import __version__, urls
from harvest.config.schema import Config
from harvest.data import files
from harvest.data.ads import ad_hosts
from harvest.data.records import Entry, Outcome
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.localize.addresses import acts, quoted
from harvest.localize.names import OWN_FOLDER
from harvest.localize.overlay import BANNERS, hiding_rules
from harvest.localize.privacy import Privacy
from harvest.localize.scripts import bundle
from harvest.localize.scripts.edits import RUNTIME, rewritten
from harvest.parse import media, scripts, streams
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.model import READ_BY_SCRIPTS, Kind

ROWS_IN_RUNTIME = 2000
ROWS_PER_PIECE = 500

# As `SIZE` in runtime/variants.js: a picture's widths belong in one piece of the table.
_SIZE = re.compile(
    r"([/,_?&=-](?:[whq][_=-]?|s(?=\d{3})|(?:width|height|quality|size)[_=/-]))[1-9]\d+"
    r"|\d{2,}(?:x\d{2,}|x(?=[._@])|(?=px-|w[./]))",
    re.ASCII,
)
_RUN = Kind.MODULE | Kind.WORKER
# Where such a tag is added, its address is needed at once, or things would load out of order.
_URGENT = Kind.SCRIPT | Kind.STYLE | Kind.WORKER | Kind.MODULE


class _Row(msgspec.Struct, omit_defaults=True):
    """`Saved` in runtime/types.d.ts."""

    url: str
    file: str
    sidecar: str = ""
    module: bool = False
    final: str = ""
    acts: bool = False
    scripted: bool = False


class SharedFiles:
    """Made anew for each pass over site/.

    Roles are those that were offered, so a file that the rules have since excluded keeps its side-car.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        config: Config,
        privacy: Privacy,
        name_of: Callable[[Entry], str],
        has_runtime: Callable[[Entry], bool],
        folder: Path,
    ) -> None:
        self._config, self._privacy, self._has_runtime = config, privacy, has_runtime
        read = (snapshot.destination(entry) for entry in snapshot.data.catalog if entry.offered & Kind.DATA)
        self._fetches_pages = any(found and found[0].media_type == media.HTML for found in read)
        self._snapshot, self._data, self._name_of, self._folder = snapshot, snapshot.data, name_of, folder
        self._current: set[str] = set()
        self.damaged: list[Entry] = []

    def write(self) -> None:
        listed = sorted(filter(self._is_listed, self._data.catalog), key=lambda entry: entry.url)
        first, others = listed, []
        if len(listed) > ROWS_IN_RUNTIME:
            first, others = [entry for entry in listed if entry.offered & _URGENT][:ROWS_IN_RUNTIME], listed
        pieces: list[list[Entry]] = [[] for _ in range(0, len(others), ROWS_PER_PIECE)]
        for entry in others:
            pieces[zlib.crc32(_SIZE.sub(r"\1", entry.url.partition("?")[0]).encode()) % len(pieces)].append(
                entry
            )
        for number, piece in enumerate(pieces):
            rows = self._privacy.blanked(msgspec.json.encode(self._rows(piece)))
            self._put(f"{OWN_FOLDER}/urls/{number}.js", b"__harvest.addRows(%b);\n" % rows)
        workers = [entry.url for entry in listed if entry.offered & Kind.WORKER and entry.media_type]
        table = {
            "rows": self._rows(first),
            "pieces": len(pieces),
            "workers": workers,
            "ads": ad_hosts(self._config).entries,
        }
        table["hidden"] = "" if self._config.localize.consent_banners else hiding_rules(BANNERS)
        table["private"] = self._privacy.is_private
        self._put(RUNTIME, bundle.runtime(self._privacy.blanked(msgspec.json.encode(table))))

    def sweep(self, spared: tuple[str, ...]) -> None:
        """Remove what `write` did not make. Side-cars go last, when no table names them any more."""
        for folder, _, names in os.walk(self._folder / OWN_FOLDER):
            for path in (Path(folder, name) for name in names):
                name = path.relative_to(self._folder).as_posix()
                if name not in self._current and not name.startswith(spared):
                    files.remove(path)

    def _is_listed(self, entry: Entry) -> bool:
        answered = entry.media_type or entry.redirect or entry.outcome == Outcome.GONE or acts(entry)
        return bool(answered) and entry.url.startswith(urls.WEB_SCHEMES)

    def _rows(self, entries: Iterable[Entry]) -> list[_Row]:
        return [row for entry in entries if (row := self._row(entry))]

    def _row(self, entry: Entry) -> _Row | None:
        found = self._snapshot.destination(entry)
        if not found and acts(entry):
            return _Row(entry.url, "", acts=True)
        if not found:
            return _Row(entry.url, "") if entry.outcome == Outcome.GONE else None
        target = found[0]
        if not (name := self._name_of(target)):
            return None
        row = _Row(entry.url, quoted(name), final="" if target is entry else target.url)
        row.scripted = bool(target.template)
        if self._is_read(target) or target.media_type == media.SCRIPT:
            try:
                self._add_sidecar(row, target)
            except DamagedBodyError:
                self.damaged.append(target)
        return row

    def _is_read(self, entry: Entry) -> bool:
        """Scripts that fetch one page may fetch any. A page with the runtime hands over its own text."""
        if entry.media_type == media.HTML:
            return self._fetches_pages and not self._has_runtime(entry)
        return bool(entry.offered & READ_BY_SCRIPTS)

    def _add_sidecar(self, row: _Row, entry: Entry) -> None:
        version = self._snapshot.copy(entry)
        if version is None or version.body is None or version.body.size > MAX_PARSED_SIZE:
            return
        links = self._snapshot.links(version) if version.media_type == media.SCRIPT else None
        script = scripts.unpack(links.scripting.analysis) if links and links.scripting else None
        row.module = script is not None and (script.module or bool(entry.offered & Kind.MODULE))
        as_code = row.module or (script is not None and bool(entry.offered & _RUN))
        as_data = bool(entry.offered & Kind.DATA) if script else self._is_read(entry)
        if not (as_code or as_data):
            return
        # The name tells all that went into the file, so one that exists is up to date.
        form = (__version__, self._privacy.key, self._privacy.is_private, as_code, as_data)
        is_stream = streams.is_manifest(entry.url, version.media_type)
        inputs = (
            form,
            is_stream and self._config.video_quality,
            entry.url,
            version.body,
            version.media_type,
            version.charset,
        )
        row.sidecar = (
            f"{OWN_FOLDER}/bodies/{hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]}.js"
        )
        if not (self._folder / row.sidecar).exists():
            body = self._data.bodies.read(version.body)
            body = streams.read(body, self._config.video_quality).manifest if is_stream else body
            content = {
                "url": self._privacy.blanked(entry.url.encode()).decode(),
                "type": version.content_type,
            }
            content |= self._as_data(body, version.media_type) if as_data else {}
            if script and as_code:
                code = rewritten(scripts.utf8_of(body, version.charset), script, entry.url)
                content["code"] = code.decode(errors="replace")
            call = b"__harvest.addContent(%b);\n" % msgspec.json.encode(content)
            files.write(self._folder / row.sidecar, self._gated(call))
        self._current.add(row.sidecar)

    def _put(self, name: str, content: bytes) -> None:
        self._current.add(name)
        files.write_if_changed(self._folder / name, self._gated(content))

    def _gated(self, script: bytes) -> bytes:
        """With a BOM, no page can have it read in another encoding."""
        return codecs.BOM_UTF8 + self._privacy.gate() + script

    def _as_data(self, body: bytes, media_type: str) -> dict[str, str]:
        try:
            body.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(body).decode()}
        return {"text": self._privacy.blanked(body, media.is_page(media_type)).decode()}
