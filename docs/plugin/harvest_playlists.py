"""Saves the tracks of M3U playlists, but no live stream, and makes their titles searchable."""

from collections.abc import Iterator

from harvest import Candidate, Kind, LinkFinder, Registry, Rule, TextExtractor, Verdict

PLAYLISTS = ("audio/x-mpegurl", "audio/mpegurl")


class Tracks(LinkFinder):
    media_types = PLAYLISTS

    def find(self, url: str, content: bytes) -> Iterator[tuple[str, Kind]]:
        for line in content.decode(errors="replace").splitlines():
            if line and not line.startswith("#"):
                yield line, Kind.ASSET


class NoLiveStreams(Rule):
    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        if "/live/" in candidate.url:
            return Verdict("playlists", "a live stream has no end")
        return None


class Titles(TextExtractor):
    media_types = PLAYLISTS

    def extract(self, content: bytes, media_type: str, charset: str) -> str:
        lines = content.decode(errors="replace").splitlines()
        return "\n".join(line.partition(",")[2] for line in lines if line.startswith("#EXTINF:"))


def register(parts: Registry) -> None:
    parts.extend(LinkFinder, Tracks())
    parts.extend(Rule, NoLiveStreams())
    parts.extend(TextExtractor, Titles())
