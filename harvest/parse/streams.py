"""HLS and DASH: one quality of a stream, and the files that it consists of."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple
from urllib.parse import urljoin

from lxml import etree

from harvest import urls
from harvest.parse.markup import xml_tree

MOST_SEGMENTS = 200_000

Quality = int | Literal["best", "all"]  # a number is the greatest height

_TYPES = ("application/vnd.apple.mpegurl", "application/x-mpegurl", "application/dash+xml")
_DURATION = re.compile(r"P(?:0Y)?(?:0M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_FIELD = re.compile(r"\$(\w*)(?:%0(\d{1,2})d)?\$")


class Stream(NamedTuple):
    manifest: bytes  # without the qualities that are left
    files: list[str]  # relative to the manifest
    refusal: str = ""  # why it cannot be saved


def is_manifest(url: str, media_type: str) -> bool:
    return media_type in _TYPES or (
        ("m3u8" in url or "mpd" in url) and urls.extension(url) in ("m3u8", "mpd")
    )


def read(content: bytes, quality: Quality) -> Stream:
    try:
        stream = _hls(content, quality) if b"#EXTM3U" in content[:20] else _dash(content, quality)
    except ValueError, KeyError, TypeError, ArithmeticError, IndexError:
        return Stream(content, [], "malformed")
    return stream if len(stream.files) <= MOST_SEGMENTS else Stream(content, [], "too long")


def _chosen[Variant](variants: list[tuple[int, int, Variant]], quality: Quality) -> list[Variant]:
    """From (height, bandwidth, variant). Where all are too high, the lowest."""
    ranked = sorted(variants, key=lambda variant: variant[:2])
    if any(height for height, _, _ in ranked) and quality != "all":
        ranked = [variant for variant in ranked if variant[0]]  # the others are sound alone
    fitting = [variant for variant in ranked if isinstance(quality, str) or variant[0] <= quality]
    return [variant[2] for variant in (ranked if quality == "all" else fitting[-1:] or ranked[:1])]


def _hls(content: bytes, quality: Quality) -> Stream:
    import m3u8

    playlist = m3u8.loads(content.decode("utf-8-sig"))
    if any(key and key.method != "NONE" for key in (*playlist.keys, *playlist.session_keys)):
        return Stream(content, [], "encrypted")
    if not playlist.is_variant:
        if playlist.target_duration and not (playlist.is_endlist or playlist.playlist_type == "vod"):
            return Stream(content, [], "live")
        parts = (part for segment in playlist.segments for part in (segment.init_section, segment) if part)
        return Stream(content, list(dict.fromkeys(part.uri for part in parts if part.uri)))
    infos = ((one.stream_info, one) for one in playlist.playlists)
    kept = _chosen(
        [((info.resolution or (0, 0))[1], info.bandwidth or 0, one) for info, one in infos], quality
    )
    playlist.playlists[:], playlist.iframe_playlists[:] = kept, []
    playlist.media[:] = [track for track in playlist.media if any(track in one.media for one in kept)]
    return Stream(playlist.dumps().encode(), [one.uri for one in (*kept, *playlist.media) if one.uri])


def _dash(content: bytes, quality: Quality) -> Stream:
    root = xml_tree(content)
    if root is None:
        return Stream(content, [], "malformed")
    if root.get("type") == "dynamic" or root.find(".//{*}ContentProtection") is not None:
        return Stream(content, [], "live" if root.get("type") == "dynamic" else "encrypted")
    files: list[str] = []
    periods = root.findall("{*}Period")
    ends = [period.get("start") for period in periods[1:]] + [root.get("mediaPresentationDuration")]
    for period, end in zip(periods, ends, strict=False):
        seconds = _seconds(period.get("duration")) or _seconds(end) - _seconds(period.get("start"))
        for one in _narrow(period, quality):
            files += islice(_segments(one, seconds), MOST_SEGMENTS + 1 - len(files))
    return Stream(etree.tostring(root), list(dict.fromkeys(files)))


def _narrow(period: Any, quality: Quality) -> list[Any]:
    """Keeps one representation of the picture, and one of each sound and subtitle track."""
    tracks: dict[object, list[tuple[int, int, Any]]] = {}
    every = period.findall("{*}AdaptationSet/{*}Representation")
    for one in every:
        height = int(one.get("height") or one.getparent().get("height") or 0)
        is_picture = height and "image" not in one.getparent().get("mimeType", "") + one.get("mimeType", "")
        track = tracks.setdefault("picture" if is_picture else one.getparent(), [])
        track.append((height, int(one.get("bandwidth", 0)), one))
    kept = [one for variants in tracks.values() for one in _chosen(variants, quality)]
    for one in every:
        group = one.getparent()
        if one not in kept:
            group.remove(one)
        if group.find("{*}Representation") is None:
            period.remove(group)
    return kept


def _segments(one: Any, seconds: float) -> Iterator[str]:
    levels = [*reversed(list(one.iterancestors())), one]
    base = ""
    for level in levels:
        base = _joined(base, (level.findtext("{*}BaseURL") or "").strip())
    templates = [template for level in levels for template in level.findall("{*}SegmentTemplate")]
    if templates:
        names = list(islice(_from_template(templates, one, seconds), MOST_SEGMENTS + 1))
    else:
        names = one.xpath(".//@sourceURL | .//*[local-name()='SegmentURL']/@media") or [""]
    return filter(None, (_joined(base, name) for name in names))


def _from_template(templates: list[Any], one: Any, seconds: float) -> Iterator[str]:
    given = {name: value for template in templates for name, value in template.items()}
    values = {"RepresentationID": one.get("id", ""), "Bandwidth": one.get("bandwidth", ""), "": "$"}

    def filled(pattern: str) -> str:
        return _FIELD.sub(lambda field: str(values[field[1]]).zfill(int(field[2] or 0)), pattern)

    if "initialization" in given:
        yield filled(given["initialization"])
    end = seconds * int(given.get("timescale", 1))
    timeline = [run.attrib for template in templates for run in template.iterfind(".//{*}S")]
    number, time = int(given.get("startNumber", 1)), 0
    for run in timeline or [{"d": given["duration"], "r": -1}]:
        time, length, repeats = int(run.get("t", time)), float(run["d"]), int(run.get("r", 0))
        for _ in range(repeats + 1 if repeats >= 0 else math.ceil((end - time) / length)):
            values |= {"Number": number, "Time": time}
            yield filled(given["media"])
            number, time = number + 1, time + int(length)


def _joined(base: str, reference: str) -> str:
    """Both may be relative to the manifest, where `urljoin` would lose a leading `..`."""
    if not reference or reference.startswith("/") or "://" in reference:
        return urljoin(base, reference) if reference else base
    return base[: base.rfind("/") + 1] + reference


def _seconds(duration: str | None) -> float:
    parts = found.groups() if (found := _DURATION.fullmatch(duration or "")) else ()
    return sum(float(part or 0) * unit for part, unit in zip(parts, (86400, 3600, 60, 1), strict=False))
