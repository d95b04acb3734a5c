"""File types as a config names them: `pdf`, `image`, `audio/mpeg`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from harvest import urls
from harvest.config.schema import Types
from harvest.data.records import Verdict
from harvest.parse import media

_FAMILIES = ("audio", "font", "image", "text", "video")
_NOT_INCLUDED = Verdict("types", "not of an included type", "types: {include: []}")
_EXCLUDED = Verdict("types", "of an excluded type", "types: {exclude: []}")


class TypeList:
    def __init__(self, typed: Iterable[str]) -> None:
        self._types = [_read(text.lower()) for text in typed]

    def __len__(self) -> int:
        return len(self._types)

    def has(self, url: str, media_type: str) -> bool:
        return self.position(url, media_type) < len(self)

    def position(self, url: str, media_type: str) -> int:
        """Of the first type that fits, by name or by media type; past the last if none does."""
        path = url.partition("?")[0].lower()
        # A page about a file is often named after it.
        by_name = not (media.is_page(media_type) and suggested_type(url))
        media_type = media.HTML if media.is_page(media_type) else media_type
        for position, (ending, pattern) in enumerate(self._types):
            if (by_name and ending and path.endswith(ending)) or (
                pattern and fnmatchcase(media_type, pattern)
            ):
                return position
        return len(self)


class TypeFilter:
    def __init__(self, types: Types) -> None:
        self._included, self._excluded = TypeList(types.include), TypeList(types.exclude)

    def objection(self, url: str, media_type: str) -> Verdict | None:
        if self._excluded.has(url, media_type):
            return _EXCLUDED
        return _NOT_INCLUDED if self._included and not self._included.has(url, media_type) else None

    def objection_to_name(self, url: str) -> Verdict | None:
        """What may be a page, or of any type, is judged by its reply."""
        suggested = suggested_type(url)
        if not suggested:
            return _EXCLUDED if self._excluded.has(url, "") else None
        return None if media.is_page(suggested) else self.objection(url, suggested)


def suggested_type(url: str) -> str:
    return media.BY_EXTENSION.get(urls.extension(url), "")


def _read(text: str) -> tuple[str, str]:
    """The ending of a name, and a pattern for a media type. One of them may be empty."""
    if "/" in text:
        return "", text if "*" in text else media.media_type(text, "", b"")[0]
    if text.removesuffix("s") in _FAMILIES:
        return "", f"{text.removesuffix('s')}/*"
    extension = text.lstrip("*.")
    return f".{extension}", media.BY_EXTENSION.get(extension, "")
