"""JavaScript: what a script refers to, and what must change in it for it to run from disk."""

import json
import re
from collections.abc import Iterator

import msgspec

from harvest import urls
from harvest.parse import media
from harvest.parse.model import Document, Kind, Scripting
from harvest.parse.references import References
from harvest.parse.scripts_model import OWN_URL, Reference
from harvest.parse.scripts_model import Script as Script
from harvest.parse.text import encoding_of, utf8_form

# The only words that can call for an edit or name a file. A script without them is never parsed.
_WORDS = re.compile(rb"import(?:Scripts)?|export|location|fetch|open|Worker|postMessage|src(?=\s*=\s*[\"'])")
_JOINED = re.compile(rb"""[\w$"']""")
# Signs that a script makes or reads addresses. A false alarm only adds the runtime to a page.
_ADDRESSES = re.compile(
    rb"\.(?:(?:src|srcset|href|action|innerHTML|outerHTML|cssText|background|backgroundImage)\s*\+?=(?!=)"
    rb"|(?:URL|baseURI|documentURI|cookie|pathname|pushState|replaceState|insertAdjacentHTML|insertRule)\b"
    rb"|(?:write|writeln|open)\s*\(|setAttribute(?:NS)?\((?!['\"](?:aria-|data-|class|role|id|tab)))"
)
_REQUESTS = re.compile(
    rb"XMLHttpRequest|sendBeacon|fetch\b|Worker\b|new (?:Audio|Image)\b|createElement|url\("
    rb"|localStorage|sessionStorage|indexedDB"
)
_FILE_NAME = re.compile(r"""["'`](([\w./@~-]*/)([\w.@~-]+\.(?:css|png|jpe?g|gif|webp|avif|svg)))["'`]""")
_LARGE = 100_000
_PATH = re.compile(r"\.{0,2}/|[a-zA-Z][\w+.-]*:")


def analyse(content: bytes) -> Script:
    """`content` is UTF-8, here and below."""
    code = list(_code_spans(content))
    words = [word.span() for span in code for word in _WORDS.finditer(content, *span) if _is_name(word)]
    script = Script()
    if words:
        from harvest.parse.scripts_syntax import examine

        script = examine(content, words)
        if b"confirm(" in content:  # where it asks first, going there may do something
            script.references = [found for found in script.references if found.kind != Kind.LINK]
    script.needs_runtime = bool(script.edits or script.module) or any(
        signs.search(content, *span) for signs in (_ADDRESSES, _REQUESTS) for span in code
    )
    return script


def edits(script: Script, url: str | None) -> list[tuple[int, int, bytes]]:
    """`url` is None for a script inside a page."""
    own_url = json.dumps(url)
    return [(start, end, text.replace(OWN_URL, own_url).encode()) for start, end, text in script.edits]


def utf8_of(content: bytes, charset: str) -> bytes:
    return utf8_form(content, encoding_of(content, media.SCRIPT, charset))


def parse_script(content: bytes, url: str) -> Document:
    """References that depend on the page stay in the analysis, for the crawl to follow later."""
    script = analyse(content)
    references = References(url, "utf-8")
    for reference in [*script.references, *(_bundled(content, url) if script.module else ())]:
        if not needs_page(reference):
            references.add(reference.text, reference.kind)
    scripting = Scripting(needs_runtime=script.needs_runtime, analysis=msgspec.msgpack.encode(script))
    return Document(references.urls, references.kinds, references.written, b"", scripting=scripting)


def unpack(analysis: bytes) -> Script:
    return msgspec.msgpack.decode(analysis, type=Script)


def needs_page(reference: Reference) -> bool:
    return reference.from_page or (reference.kind == Kind.MODULE and not _PATH.match(reference.text))


def through_map(reference: Reference, import_map: dict[str, str]) -> str | None:
    """The reference as a page with this import map reads it. None for a bare name that it lacks."""
    text = reference.text
    if reference.kind != Kind.MODULE:
        return text
    keys = [key for key in import_map if key == text or (key.endswith("/") and text.startswith(key))]
    if key := max(keys, key=len, default=""):
        return import_map[key] + text[len(key) :]
    return text if _PATH.match(text) else None


def _bundled(content: bytes, url: str) -> Iterator[Reference]:
    """Styles and images that a bundle names for later, known by lying in the bundle's own folder."""
    folder = urls.path(urls.folder(url))
    for text, inner, name in dict.fromkeys(_FILE_NAME.findall(content.decode(errors="replace"))):
        kind = Kind.STYLE if name.endswith(".css") else Kind.IMAGE
        if inner.startswith(".") and kind == Kind.STYLE:
            yield Reference(text, kind)
        elif folder != "/" and folder.endswith("/" + inner.lstrip("/")) and inner != "/":
            yield Reference(name, kind)


def _is_name(word: re.Match[bytes]) -> bool:
    content, start, end = word.string, word.start(), word.end()
    if word[0] == b"location" and content[max(start - 2, 0) : start] in (b'["', b"['"):
        return content[end + 1 : end + 2] == b"]"
    return not (start and _JOINED.match(content, start - 1)) and not content[end : end + 1].isalnum()


def _code_spans(content: bytes) -> Iterator[tuple[int, int]]:
    """All of a script but the megabytes of JSON that a search index consists of."""
    if len(content) > _LARGE and (opening := re.search(rb"[\[{]", content)):
        end = content.rfind(b"]" if opening[0] == b"[" else b"}") + 1
        try:
            msgspec.json.decode(memoryview(content)[opening.start() : end], type=msgspec.Raw)
        except msgspec.DecodeError, RecursionError:
            pass
        else:
            yield from ((0, opening.start()), (end, len(content)))
            return
    yield 0, len(content)
