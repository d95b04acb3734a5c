"""The table in each server's language. A site's text reaches none of them unescaped."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes

from harvest.export.publish.table import OWN, Row
from harvest.parse import media

# Each server refuses to start, or to serve, if a word or line of its config is much longer.
_LONGEST_FOR_NGINX = 4000
_LONGEST_FOR_APACHE = 8000
# Bytes. No file's name is longer, and older versions of nginx keep a location's length in one byte.
_LONGEST_NAME = 255
_SEARCH = f"{OWN}(?:search|notices)"


class Rules(NamedTuple):
    server: str
    files: dict[str, str]  # by name in the output; in Latin-1, so that a character is a byte
    left_out: list[tuple[str, str]]  # targets, and why


def nginx(rows: list[Row]) -> Rules:
    """For a `server` block, where no `map` may stand. A location matches the decoded path alone."""
    types, left_out = _types(rows), []
    tests: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        path = re.sub("/+", "/", unquote_to_bytes(row.path).decode("latin-1"))
        if re.search(r"[\x00-\x1f]|/\.\.?(?:/|$)", path) or re.search("%(?![0-9A-Fa-f]{2})", row.path):
            left_out.append((row.target, "nginx refuses such a path"))
        elif max(len(row.pattern), len(row.location), 4 * len(path)) > _LONGEST_FOR_NGINX:
            left_out.append((row.target, "too long"))
        else:
            action = (
                f"rewrite ^ {OWN}as/{types[row.content_type]}{row.file}? last"
                if row.file
                else f'return {row.status} "{row.location}"'
            )
            tests[path].append(f'    if ($request_uri ~ "^{row.pattern}$") {{ {action}; }}')
    lines = ["absolute_redirect off;", "location / { return 404; }", f'location ~ "^{_SEARCH}" {{']
    lines += ["    types { text/html html; text/javascript js; }", "    charset utf-8;", "}"]
    for content_type, number in types.items():
        lines += [
            f"location ^~ {OWN}as/{number}/ {{",
            f'    internal; types {{ }} default_type "{content_type}"; charset off;',
            f"    rewrite ^{OWN}as/{number}(/.*) $1 break;",
            "}",
        ]
    for path, conditions in tests.items():
        lines += [f"location {_matching(path)} {{", *conditions, "    return 404;", "}"]
    return Rules("nginx", {"nginx.conf": _text(lines)}, left_out)


def _matching(path: str) -> str:
    if len(path) > _LONGEST_NAME:
        return '~ "^' + re.sub("[^A-Za-z0-9/_-]", lambda found: rf"\x{ord(found[0]):02x}", path) + '$"'
    return '= "' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def apache(rows: list[Row]) -> Rules:
    """A rewrite starts the request over, and loses its type. A variable carries that to the second pass."""
    types, left_out = _types(rows), []
    lines = [
        "Options -Indexes -MultiViews",
        "DirectoryIndex disabled",
        "DirectorySlash Off",
        "AddDefaultCharset Off",
        "SetHandler default-handler",  # else a type such as application/x-httpd-php has the file run
        "RewriteEngine On",
        "RewriteOptions AllowNoSlash",
    ]
    for content_type, number in types.items():
        lines += [
            f"RewriteCond %{{ENV:REDIRECT_HARVEST_TYPE}} ={number}",
            f'RewriteRule ^ - "[T={content_type},END]"',
        ]
    lines += [f"RewriteRule ^{_SEARCH[1:]} - [END]"]
    for row in rows:
        if max(len(row.pattern), 2 * len(row.location)) > _LONGEST_FOR_APACHE:
            left_out.append((row.target, "too long"))
            continue
        if "%2f" in row.path.lower():
            left_out.append((row.target, "it needs `AllowEncodedSlashes NoDecode` in the virtual host"))
        elif any(len(unquote_to_bytes(name)) > _LONGEST_NAME for name in row.path.split("/")):
            left_out.append((row.target, f"Apache may refuse a name of over {_LONGEST_NAME} bytes"))
        lines.append(f'RewriteCond %{{THE_REQUEST}} "^\\S+\\s{row.pattern}\\s"')
        if row.file:
            flags = f"E=HARVEST_TYPE:{types[row.content_type]},T={row.content_type},QSD,DPI,L"
            lines.append(f'RewriteRule ^ {row.file} "[{flags}]"')
        else:
            location = row.location.replace("%", "\\%")
            lines.append(f'RewriteRule ^ "{location}" [R={row.status},NE,QSD,DPI,L]')
    lines.append("RewriteRule ^ - [R=404]")
    return Rules("Apache", {"public/.htaccess": _text(lines)}, left_out)


def static_hosts(rows: list[Row]) -> Rules:
    """What Netlify and Cloudflare Pages have in common. They go by the path alone."""
    redirects, headers, left_out = [], [], []
    by_path: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_path[row.path].append(row)
    for path, group in by_path.items():
        row = group[-1]  # the one without a query, if there is one
        is_versioned_file = len(group) == 1 and row.file and not row.content_type.startswith(media.HTML)
        served = [row] if is_versioned_file or not row.query else []
        left_out += [
            (other.target, "rules cannot tell queries apart") for other in group if other not in served
        ]
        if served and re.search(r"\*|:[A-Za-z]", unquote(path) + row.location.partition("://")[0]):
            left_out.append((row.target, "`*` and `:name` are patterns there"))
        elif served:
            source = quote(path, "/%@!&()+,;=:")
            if row.file not in (path, f"{path}index.html"):
                redirects.append(f"{source} {row.file or row.location} {row.status}")
            if row.file:
                headers += [source, f"  Content-Type: {row.content_type}"]
    files = {"public/_redirects": _text(redirects), "public/_headers": _text(headers)}
    return Rules("static hosts", files, left_out)


def all_rules(rows: list[Row]) -> Iterator[Rules]:
    return (write(rows) for write in (nginx, apache, static_hosts))


def _types(rows: list[Row]) -> dict[str, int]:
    distinct = dict.fromkeys(row.content_type for row in rows if row.file)
    return {content_type: number for number, content_type in enumerate(distinct, 1)}


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
