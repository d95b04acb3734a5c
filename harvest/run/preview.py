"""What a dry run shows: the mirror as it would be, by folder and by type."""

from collections import defaultdict

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Share

_MOST_FOLDERS = 40
_MOST_TYPES = 8


def preview(data: DataManager, known: set[int], measured: dict[Entry, tuple[str, int]]) -> list[Share]:
    """Folders, each after the one that holds it, and then types.

    `known` are the ids that had a copy before. `measured` are files that were not downloaded.
    """
    folders: dict[str, Share] = defaultdict(Share)
    types: dict[str, Share] = defaultdict(Share)
    for entry in data.catalog:
        media_type, size = measured.get(entry) or (entry.media_type, entry.size)
        if media_type:
            is_new = entry.id not in known
            parts = urls.folder(entry.url).partition("://")[2].split("/")[:-1]
            above = ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts) + 1)]
            for share in (types[media_type], *(folders[name] for name in above)):
                share.files += 1
                share.bytes += size
                share.added += is_new
    for name, share in (folders | types).items():
        share.name = name
    # A folder never has fewer files than one inside it, so the largest make a tree.
    largest = sorted(folders.values(), key=lambda share: (-share.files, len(share.name)))[:_MOST_FOLDERS]
    by_type = sorted(types.values(), key=lambda share: -share.bytes)[:_MOST_TYPES]
    return [*sorted(largest, key=lambda share: share.name.split("/")), *by_type]
