"""Files as replies."""

from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response


def within(folder: Path, name: str) -> Path | None:
    """What is there under that name, unless the name or a link leads out of `folder`."""
    if "\\" in name or ":" in name:  # on Windows, another drive or machine
        return None
    with suppress(OSError, ValueError):
        root = folder.resolve()
        path = (root / name).resolve(strict=True)
        return path if path.is_relative_to(root) else None
    return None


def file_reply(request: Request, path: Path, media_type: str, headers: dict[str, str]) -> Response:
    status = path.stat()
    # A saved file has the date that its site gave, which stays when its links are rewritten.
    tag = f'"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"'
    headers = headers | {"Content-Type": media_type, "Cache-Control": "no-cache", "ETag": tag}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return FileResponse(path, headers=headers, media_type=media_type)
