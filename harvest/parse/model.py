"""What parsing a body gives."""

from enum import IntEnum

from msgspec import Struct


class Kind(IntEnum):
    """What a link is for. The values are stored, and are bits so that a set of them is an int."""

    LINK = 1  # a reader may go there
    FRAME = 2
    REFRESH = 4  # <meta http-equiv=refresh>, or the header
    IMAGE = 8
    STYLE = 16
    SCRIPT = 32
    ASSET = 64  # anything else that a page needs: fonts, media, objects, manifests
    MODULE = 128
    DATA = 256  # read by a script
    WORKER = 512
    FEED = 1024
    FORM = 2048  # never fetched for this reason alone
    MENTION = 4096  # nor is this: canonical, cite, preconnect, ping
    ATTACHMENT = 8192  # given by the crawl: a link straight to an image or a document
    START = 16384  # given by the crawl: a start URL, or where one redirects
    SITEMAP = 32768  # given by the crawl: a sitemap or feed that is read for further starts
    GUESS = 65536  # given by the crawl: a string that may name a file; if it does not, that is no fault


NEEDED = (
    Kind.FRAME | Kind.IMAGE | Kind.STYLE | Kind.SCRIPT | Kind.ASSET | Kind.MODULE | Kind.DATA | Kind.WORKER
)
ONE_HOP = Kind.LINK | Kind.FEED  # what counts towards a depth
NOT_FETCHED = Kind.FORM | Kind.MENTION
READ_BY_SCRIPTS = Kind.MODULE | Kind.DATA | Kind.WORKER

EMPTY_SHELL = 1  # the template of every page that has next to nothing in it until its scripts run


class Scripting(Struct, array_like=True, frozen=True):
    """Of a script file, or of a page that has scripts."""

    template: int = 0  # the same for pages that run much the same code
    needs_runtime: bool = False  # for a page: by its inline scripts and modules alone
    analysis: bytes = b""  # of a script file; see `scripts.unpack`
    guesses: list[str] = []  # of a page: strings in its scripts and attributes that may name a file


Passage = tuple[int, str, str]  # an `outline.Role`, the fragment that leads there if it has one, and the text


class Outline(Struct, array_like=True):
    """A line break ends a block, and so does the end of any passage but a row's first cell."""

    passages: list[Passage]
    language: str = ""  # as the document declares it


class Document(Struct):
    """The three lists run side by side, one item for each distinct reference and kind of use."""

    urls: list[str]  # as `urls.resolve` gives them; mailto: and the like are among them
    kinds: list[int]
    written: list[str]  # the reference as the document has it, without its fragment
    layout: bytes  # where the references stand and what else to edit; only the localizer unpacks it
    title: str = ""
    meta: dict[str, str] = {}  # <meta name content>, names in lower case
    nofollow: bool = False
    asks_password: bool = False
    fingerprint: int = 0  # of the visible text with its digits left out; the same in every process
    text_sums: tuple[int, int] | None = None  # checksums of that text as it is, and of its digits
    scripting: Scripting | None = None
    outline: Outline | None = None
    canonical: str = ""
    controls: dict[int, int] = {}  # by place in the lists; see `Control`
