"""The formats. Each module defines `write(source, path)`, and is imported only when it is used."""

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    endings: tuple[str, ...]  # of the output's name; the usual one comes first
    is_folder: bool = False


class Options(NamedTuple):
    """Only `publish` has any."""

    base_url: str = ""
    allow_private: bool = False


FORMATS = {
    "warc": Format("harvest.export.warc", (".warc.gz", ".warc")),
    "wacz": Format("harvest.export.wacz", (".wacz",)),
    "zim": Format("harvest.export.zim.writer", (".zim",)),
    "zip": Format("harvest.export.zipped", (".zip",)),
    "markdown": Format("harvest.export.markdown.writer", ("-markdown",), is_folder=True),
    "publish": Format("harvest.export.publish.writer", ("-published",), is_folder=True),
}
