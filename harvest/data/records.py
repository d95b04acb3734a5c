"""What the store holds. Fields are stored by position: add new ones at the end, with a default."""

from enum import IntEnum
from typing import Literal

from msgspec import Struct, field

from harvest.events import Statistics
from harvest.parse.model import Scripting

NOWHERE = -1
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_PLAIN_NAME = "/"
DOUBT = "doubt"  # the rule of a verdict that stands only until the run has seen the whole site
TRAP = "trap"  # the rule that holds a URL back until its family proves to bring something, or for good
DAMAGED = -1  # in place of `Entry.checked`: the stored body is bad, so fetch it whole


class Outcome(IntEnum):
    """What last became of a URL. It may have a copy from an earlier run, whatever this says."""

    WAITING = 0
    SAVED = 1
    REDIRECTED = 2
    SKIPPED = 3
    GONE = 4  # the server says that there is no such thing, or none for us
    FAILED = 5
    HELD = 6  # the reply may not be the page, so the older copy stays current


class Rendered(IntEnum):
    """Whether a page has been loaded in the browser, and what came of it."""

    NEVER = 0
    IN_VAIN = 1
    WITH_FINDS = 2
    AND_FROZEN = 3


class Verdict(Struct, array_like=True, frozen=True, gc=False):
    """Who decided a URL's fate, and why. Programs go by `rule` and `code`; `reason` is for people."""

    rule: str
    reason: str
    remedy: str = ""  # the config line that would take a skipped URL in
    accepted: bool = False
    code: str = ""  # which of the rule's findings this is, if it has several


class Entry(Struct, array_like=True, gc=False, eq=False):
    """One URL in the catalog. Only the data manager changes it.

    All entries stay in memory, so each field counts a million times.
    """

    id: int
    url: str
    outcome: Outcome = Outcome.WAITING
    verdict: Verdict | None = None
    checked: int = 0  # the last run that asked the server
    changed: int = 0  # the last run that gave it a new version
    media_type: str = ""  # of the current copy; empty where there is none
    size: int = 0  # of the current copy
    redirect: tuple[int, str] | None = None  # the id and fragment that it now redirects to

    walk: int = 0  # the walk over the links to which the next fields belong
    offered: int = 0  # the kinds of link that led here
    accepted: int = 0  # those of them that the rules accepted
    parent: int = NOWHERE
    depth: int = 0
    external_depth: int = 0
    queued: bool = False

    stored_name: str = ""  # see `name`
    written: int = 0  # a signature of all that went into that file; 0 until it is written

    template: int = 0  # see `Scripting`; 0 for all but pages with scripts
    rendered: Rendered = Rendered.NEVER
    file_checksum: int = 0  # of what harvest last wrote to site/, which tells that from the user's edit
    file_needs: int = 0  # which of the shared files of site/ that file loads; see `notices.Need`

    @property
    def rule(self) -> str:
        return self.verdict.rule if self.verdict else ""

    @property
    def code(self) -> str:
        return self.verdict.code if self.verdict else ""

    @property
    def name(self) -> str:
        """Its file under site/, with forward slashes. Most are the URL over again, and take no room."""
        return self._plain_name() if self.stored_name == _PLAIN_NAME else self.stored_name

    def abbreviated(self, name: str) -> str:
        """`name` as `stored_name` holds it."""
        return _PLAIN_NAME if name and name == self._plain_name() else name

    def _plain_name(self) -> str:
        return self.url.partition("://")[2].replace(":", "_", 1)


class Body(Struct, array_like=True, frozen=True, gc=False):
    """The bytes that a server sent, after any Content-Encoding is undone."""

    md5: bytes
    sha256: bytes  # md5 can be made to collide
    size: int
    packed: bool  # stored with zstd


class Version(Struct, array_like=True):
    """One distinct answer for a URL: a body, a redirect, or word that it is gone."""

    serial: int
    run: int
    time: float
    status: int
    headers: list[tuple[str, str]]
    body: Body | None = None
    media_type: str = ""
    charset: str = ""  # as the header gave it
    title: str = ""
    fingerprint: int = 0
    redirect: tuple[int, str] | None = None
    held: bool = False
    unparsed: str = ""  # the ceiling that kept its links from being read
    # Those of a later reply with the same body. They are no part of the history.
    new_validators: list[tuple[str, str]] | None = None
    canonical: str = ""  # the other URL that a page names as its real one
    text_sums: tuple[int, int] | None = None  # see `Document`

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset={self.charset}" if self.charset else self.media_type

    @property
    def conditions(self) -> dict[str, str]:
        """The request headers that ask whether this is still current."""
        return validators(self.headers if self.new_validators is None else self.new_validators)

    def header(self, name: str) -> str:
        return first_header(self.headers, name)


def first_header(headers: list[tuple[str, str]], name: str) -> str:
    """The first value under `name`, which is given in lower case."""
    return next((value for key, value in headers if key.lower() == name), "")


def validators(headers: list[tuple[str, str]]) -> dict[str, str]:
    """The request headers that ask whether a reply with these `headers` is still current."""
    return {CONDITIONS[name.lower()]: value for name, value in headers if name.lower() in CONDITIONS}


class Links(Struct, array_like=True):
    """A version's `Document`, with ids in place of URLs."""

    ids: list[int]
    kinds: list[int]
    written: list[str]
    layout: bytes
    nofollow: bool = False
    asks_password: bool = False
    reading: int = 0  # a signature of the settings under which the body was read
    generator: str = ""  # the software that a page says made it

    scripting: Scripting | None = None
    added: int = 0  # so many links at the end have no place in the body: scripts ask for them
    run: int | None = None  # that wrote this record
    controls: dict[int, int] = {}  # by id


class Frozen(Struct, array_like=True):
    """A page as the browser showed it, in UTF-8 and without scripts."""

    content: bytes
    links: Links


Proof = Literal["none", "due", "good", "flawed", "frozen", "unseen"]


class Rendering(Struct):
    """What the browser saw of a version, and how its copy compared."""

    run: int  # that wrote this record
    proof: Proof = "none"
    remark: str = ""
    blocking: list[str] = []  # URLs that synchronous requests read
    frozen: Frozen | None = None  # it stands in for the body in site/
    shown: bytes = b""  # the page as the browser showed it, if scripts wrote words and it is not frozen
    missing: list[str] = []  # URLs that the copy asked for in vain
    # Kept only until the proof is made.
    controls: list[str] = []  # the kinds that brought files
    words: list[str] = []
    written: list[str] = []  # those of them that scripts wrote
    errors: list[str] = []
    repairs: int = 0

    @property
    def markup(self) -> bytes:
        """In UTF-8. Empty where the body says as much."""
        return self.frozen.content if self.frozen else self.shown

    def conclude(self, proof: Proof, remark: str = "") -> None:
        self.proof, self.remark = proof, remark
        self.controls, self.words, self.written, self.errors = [], [], [], []


class Totals(Struct):
    """The whole project as a run left it."""

    pages: int = 0
    files: int = 0  # pages included
    bytes: int = 0
    waiting: int = 0
    dead_links: int = 0
    failed: int = 0
    kept: int = 0  # older copies that stand in for what is now gone, failing or held
    skipped: dict[str, int] = {}  # by rule
    blocked_assets: int = 0  # needed by pages, and forbidden by robots.txt


class Share(Struct):
    """What a dry run found in one folder and below it, or of one type."""

    name: str = ""  # a folder's ends in a slash
    files: int = 0
    bytes: int = 0
    added: int = 0  # files that the project lacks


class Run(Struct):
    """One pass over the site. It may take several invocations."""

    number: int
    started: float
    state: Literal["running", "stopped", "finished"] = "running"
    ended: float = 0
    status: int = 0
    messages: list[str] = []  # why the status is not 0, and whatever else the user should know
    start_page: str = ""  # its file, relative to site/
    totals: Totals = field(default_factory=Totals)
    statistics: Statistics = field(default_factory=Statistics)  # of the last invocation
    timeline: list[tuple[float, int, int]] = []  # of the last invocation: seconds, files, bytes
    scan: bool = False  # it checked links, and wrote no site/
    doubtful: bool = False  # it held replies back or met a ban, so nothing is deleted on its word
    continues: int = 0  # the first of the earlier runs whose answers it takes over unasked, if any
    preview: list[Share] = []  # of a dry run
    remarks: int = 0  # so many of the messages, at the end, explain no gap
