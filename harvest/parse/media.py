"""What type a body has. The system's own tables differ from machine to machine, so they are not asked."""

import re

from harvest import urls
from harvest.parse.model import NEEDED, Kind

HTML = "text/html"
XHTML = "application/xhtml+xml"
SVG = "image/svg+xml"
CSS = "text/css"
SCRIPT = "text/javascript"
PLAIN = "text/plain"
BINARY = "application/octet-stream"

# The usual extension comes first.
EXTENSIONS = {
    HTML: ("html", "htm"),
    XHTML: ("xhtml", "xht"),
    SVG: ("svg",),
    CSS: ("css",),
    SCRIPT: ("js", "mjs", "cjs"),
    PLAIN: ("txt",),
    "text/csv": ("csv",),
    "text/calendar": ("ics",),
    "text/markdown": ("md",),
    "text/vtt": ("vtt",),
    "application/xml": ("xml", "xsl", "xslt"),
    "application/atom+xml": ("atom",),
    "application/rss+xml": ("rss",),
    "application/json": ("json",),
    "application/manifest+json": ("webmanifest",),
    "application/wasm": ("wasm",),
    "application/pdf": ("pdf",),
    "application/epub+zip": ("epub",),
    "application/zip": ("zip",),
    "application/gzip": ("gz", "tgz"),
    "application/x-tar": ("tar",),
    "application/msword": ("doc",),
    "application/vnd.ms-excel": ("xls",),
    "application/vnd.ms-powerpoint": ("ppt",),
    "application/vnd.oasis.opendocument.presentation": ("odp",),
    "application/vnd.oasis.opendocument.spreadsheet": ("ods",),
    "application/vnd.oasis.opendocument.text": ("odt",),
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ("pptx",),
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ("xlsx",),
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ("docx",),
    "image/png": ("png", "apng"),
    "image/jpeg": ("jpg", "jpeg", "jpe", "jfif"),
    "image/gif": ("gif",),
    "image/webp": ("webp",),
    "image/avif": ("avif",),
    "image/bmp": ("bmp",),
    "image/tiff": ("tif", "tiff"),
    "image/x-icon": ("ico", "cur"),
    "font/woff2": ("woff2",),
    "font/woff": ("woff",),
    "font/ttf": ("ttf",),
    "font/otf": ("otf",),
    "audio/mpeg": ("mp3",),
    "audio/mp4": ("m4a",),
    "audio/ogg": ("ogg", "oga", "opus"),
    "audio/flac": ("flac",),
    "audio/wav": ("wav",),
    "video/mp4": ("mp4", "m4v"),
    "video/ogg": ("ogv",),
    "video/quicktime": ("mov",),
    "video/webm": ("webm",),
}
BY_EXTENSION = {extension: kind for kind, extensions in EXTENSIONS.items() for extension in extensions}

_ALIASES = {
    "application/ecmascript": SCRIPT,
    "application/javascript": SCRIPT,
    "application/x-javascript": SCRIPT,
    "text/ecmascript": SCRIPT,
    "text/x-javascript": SCRIPT,
    "text/xml": "application/xml",
    "application/x-gzip": "application/gzip",
    "application/x-pdf": "application/pdf",
    "image/jpg": "image/jpeg",
    "image/pjpeg": "image/jpeg",
    "image/vnd.microsoft.icon": "image/x-icon",
    "audio/x-wav": "audio/wav",
}
_TYPE_OF_KIND = {Kind.IMAGE: "image/", Kind.STYLE: CSS, Kind.SCRIPT: SCRIPT}
_UNKNOWN = ("", "unknown/unknown", "application/unknown")
_GENERIC = (*_UNKNOWN, BINARY, "binary/octet-stream", PLAIN)
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "application/pdf": re.compile(rb"%PDF-"),
}
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|body|meta|title|script|style|iframe|frameset"
    rb"|h1|div|font|table|a|b|br|p)[\s>])",
    re.IGNORECASE,
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_TYPE = re.compile(r"\s*([a-z0-9][\w.+-]{0,126}/[\w.+-]{1,127})", re.ASCII)
_LIST_ITEM = re.compile(r'(?:[^,"]++|"[^"]*+"?)++')
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]{1,40})""", re.ASCII)


def media_type(content_type: str, url: str, first_bytes: bytes) -> tuple[str, str]:
    """The type under its usual name, and the charset that the header gives, if any."""
    header = content_type.lower()
    stated = found[1] if (found := _TYPE.match(header)) else ""
    charset = found[1] if (found := _CHARSET.search(header)) else ""
    if stated in _GENERIC:
        return _sniff(stated, url, first_bytes[:1024]), charset
    return _ALIASES.get(stated, stated), charset


def effective_type(content_types: list[str]) -> str:
    """Of several, the last valid one counts. It inherits the charset of the same type before it."""
    chosen = essence = charset = ""
    for value in _LIST_ITEM.findall(",".join(content_types)):
        if found := _TYPE.match(value.lower()):
            own = _CHARSET.search(value.lower())
            charset = own[1] if own else charset if found[1] == essence else ""
            chosen, essence = value.strip() + f"; charset={charset}" * bool(charset and not own), found[1]
    return chosen


def names_of(media_type: str) -> list[str]:
    """By which a user may ask for a type: itself, its first half, and its extensions."""
    return [media_type, media_type.partition("/")[0], *EXTENSIONS.get(media_type, ())]


def likely_type(url: str, kinds: int) -> str:
    """Before there is a reply: by its name, or else by the kinds of link that lead to it."""
    by_use = next((media_type for kind, media_type in _TYPE_OF_KIND.items() if kinds & kind), "")
    unknown = BINARY if kinds & NEEDED & ~Kind.FRAME else HTML
    return BY_EXTENSION.get(urls.extension(url)) or by_use or unknown


def is_page(media_type: str) -> bool:
    return media_type in (HTML, XHTML)


def holds_links(media_type: str) -> bool:
    return media_type in (HTML, XHTML, CSS, SVG, SCRIPT)


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("/xml", "+xml", "/json", "+json"))


def looks_like(start: bytes) -> str:
    """HTML, PLAIN or BINARY, by a body's first bytes alone. Empty if they are blank."""
    if _BINARY_BYTE.search(start) or any(signature.match(start) for signature in _SIGNATURES.values()):
        return BINARY
    return HTML if _HTML_START.match(start) else PLAIN if start.strip() else ""


def _sniff(stated: str, url: str, start: bytes) -> str:
    for kind, signature in _SIGNATURES.items():
        if signature.match(start):
            return kind
    named = BY_EXTENSION.get(urls.extension(url), "")
    if stated not in _UNKNOWN:
        # A browser never runs as a page what the server called text or a download.
        trusted = named in (CSS, SCRIPT) if stated == PLAIN else named not in ("", HTML, XHTML, SVG)
        return named if trusted else PLAIN if stated == PLAIN else BINARY
    if named:
        return named
    if _HTML_START.match(start):
        return HTML
    return BINARY if _BINARY_BYTE.search(start) else PLAIN
