"""The one schema behind validation, `--set`, `harvest init` and the reference page."""

from enum import IntEnum
from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from harvest.config.access import Auth, HeaderText, Tls
from harvest.config.hosts import read_alias
from harvest.config.values import (
    Count,
    Duration,
    FilePath,
    Host,
    Name,
    Pattern,
    Positive,
    Rate,
    SecretUrl,
    Section,
    Size,
    StartUrl,
    Url,
    Words,
    about,
)


class FetchLevel(IntEnum):
    FOLDER = 0
    SITE = 1
    NEIGHBOURS = 2
    WEB = 3


class Filter(Section):
    """Has exactly one of its two keys. A pattern is a glob on the whole URL, or `re:` and a regex."""

    include: Annotated[Pattern | None, about("Take URLs that match.")] = None
    exclude: Annotated[Pattern | None, about("Leave out URLs that match.")] = None

    def __post_init__(self) -> None:
        if (self.include is None) == (self.exclude is None):
            raise ValueError("each filter has either include or exclude; start a new one with '- '")


class Hosts(Section):
    """A host covers its subdomains, and every port unless it names one."""

    include: Annotated[tuple[Host, ...], about("Hosts that count as part of the site, whole.")] = ()
    exclude: Annotated[tuple[Host, ...], about("Hosts to take nothing from.")] = ()
    subdomains: Annotated[bool, about("Count the start host's subdomains as part of the site.")] = False
    aliases: Annotated[
        dict[str, str], about("Other names of a host, each with the host to ask in its place.")
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for alias, host in self.aliases.items():
            read_alias(alias, host)


class Types(Section):
    """A type is an extension (`pdf`), a family (`image`) or a media type (`audio/mpeg`)."""

    include: Annotated[tuple[str, ...], about("Keep only these types. Pages are still read for links.")] = ()
    exclude: Annotated[tuple[str, ...], about("Leave out these types.")] = ()


class Sizes(Section):
    types: Annotated[tuple[str, ...], about("The types that these bounds are for; else all.")] = ()
    min: Annotated[Size, about("Leave out smaller files.")] = 0
    max: Annotated[Size | None, about("Leave out larger files.")] = None

    def __post_init__(self) -> None:
        if self.max is not None and self.max < self.min:
            raise ValueError("min is larger than max")


class Keywords(Section):
    include: Annotated[tuple[str, ...], about("Follow only links whose URL has one of these.")] = ()
    exclude: Annotated[tuple[str, ...], about("Leave out any URL that has one of these.")] = ()


class Priorities(Section):
    types: Annotated[tuple[str, ...], about("Types to fetch first, in this order.")] = ()
    hosts: Annotated[
        tuple[Host, ...], about("Hosts to serve first when threads are short, in this order.")
    ] = ()


class Connections(Section):
    total: Annotated[Positive, about("Requests in flight, over all hosts.")] = 64
    per_host: Annotated[
        Positive | Literal["auto"],
        about("Requests in flight to one host. `auto` adds more only while the server keeps up."),
    ] = "auto"


class Limits(Section):
    files: Annotated[Positive | None, about("Stop after saving this many files.")] = None
    size: Annotated[Size | None, about("Stop after downloading this much.")] = None
    file_size: Annotated[Size | None, about("Skip any file larger than this.")] = None
    time: Annotated[Duration | None, about("Stop after this long.")] = None
    rate: Annotated[Rate | None, about("Download no faster than this.")] = None
    links_per_page: Annotated[Positive | None, about("Follow only the first so many links of a page.")] = None
    queue: Annotated[
        Positive | None, about("While this many URLs are queued, leave further links to a resume.")
    ] = None
    free_space: Annotated[Size, about("Stop when the disk has less than this left.")] = 100_000_000


class Localize(Section):
    links: Annotated[
        Literal["relative", "absolute", "none"],
        about("How pages name saved files. `absolute` ties site/ to its place; `none` rewrites nothing."),
    ] = "relative"
    when: Annotated[
        Literal["end", "arrival"], about("Write new files of site/ as they arrive, or all at the end.")
    ] = "arrival"
    scripts: Annotated[
        Literal["runtime", "frozen", "untouched"],
        about(
            "`runtime` makes scripts work from disk. `frozen` saves each page as a browser shows it, "
            "without scripts. `untouched` leaves scripts as they came."
        ),
    ] = "runtime"
    remove: Annotated[tuple[str, ...], about("CSS selectors of elements to remove from every page.")] = ()
    style_sheet: Annotated[FilePath | None, about("A CSS file to add to every page, after its own.")] = None
    consent_banners: Annotated[bool, about("Show the banners of well-known consent managers.")] = False


Software = Literal[
    "cgit", "discourse", "dokuwiki", "drupal", "gitweb", "listings", "mediawiki", "phpbb", "wordpress"
]


class History(Section):
    keep_versions: Annotated[
        Count | None, about("After each run, keep only this many superseded versions of a URL.")
    ] = None
    keep_for: Annotated[
        Duration | None, about("After each run, delete versions superseded longer ago than this.")
    ] = None


class Config(Section):
    url: Annotated[
        tuple[StartUrl, ...],
        Meta(min_length=1),
        about("Where to start: a URL or an archive file, or a list of them."),
    ]
    name: Annotated[Name | None, about("The project's folder. By default it comes from the URL.")] = None
    projects: Annotated[FilePath | None, about("The folder that holds projects; else ./projects.")] = None

    fetch_level: Annotated[
        FetchLevel,
        about(
            "0 or `folder`: the start folder and below. 1 or `site`: the whole host. "
            "2 or `neighbours`: and one hop to other hosts. 3 or `web`: any link, which needs a limit."
        ),
    ] = FetchLevel.FOLDER
    depth: Annotated[Count | None, about("The most link hops from a start page.")] = None
    external_depth: Annotated[Count | None, about("The most link hops on other hosts.")] = None
    only: Annotated[
        tuple[Pattern, ...], about("Save only the pages that match one of these, with all that they need.")
    ] = ()
    filters: Annotated[tuple[Filter, ...], about("Includes and excludes; the last match wins.")] = ()
    hosts: Hosts = Hosts()
    types: Types = Types()
    sizes: Annotated[tuple[Sizes, ...], about("Bounds on size; the last for a type wins.")] = ()
    keywords: Keywords = Keywords()
    words: Annotated[
        Words | None, about('Keep only pages whose text passes this: words and "phrases", with and, or, not.')
    ] = None
    sitemaps: Annotated[tuple[Url, ...], about("Sitemaps whose pages are further starts.")] = ()
    feeds: Annotated[tuple[Url, ...], about("RSS or Atom feeds whose items are further starts.")] = ()
    find_sitemaps: Annotated[
        bool,
        about("Also use the site's sitemaps, feeds and inventories, unless `depth` is set."),
    ] = True
    skip_ads: Annotated[
        bool, about("Keep the crawl and saved pages from calling ad and analytics hosts.")
    ] = True
    ad_hosts: Annotated[tuple[Host, ...], about("Further hosts to treat as ad hosts.")] = ()
    skip_lists: Annotated[
        tuple[Software, ...],
        about("Where this software is recognised, leave its edit, reply, print and sort views."),
    ] = get_args(Software)
    link_attributes: Annotated[tuple[str, ...], about("Further attributes whose value is a link.")] = ()
    follow_redirects: Annotated[bool, about("Follow redirects. Those of a start URL always are.")] = True
    external_images: Annotated[bool, about("Fetch images that pages take from other hosts.")] = True
    external_stylesheets: Annotated[bool, about("Fetch styles that pages take from other hosts.")] = True
    robots: Annotated[
        Literal["true", "pages", "false"],
        about("Obey robots.txt and `nofollow`. With `pages`, what a permitted page needs is fetched anyway."),
    ] = "true"
    trap_budget: Annotated[
        Positive | Literal["unlimited"],
        about("How many pages of one family may in a row bring nothing new before the rest is left."),
    ] = 240
    keep_params: Annotated[
        tuple[str, ...], about("Query parameters to keep although they look like trackers or session ids.")
    ] = ()
    ignore_params: Annotated[
        tuple[str, ...], about("Query parameters to drop from links; `*` stands for any text.")
    ] = ()
    private_addresses: Annotated[
        bool, about("Let a crawl that starts on a public address reach private ones.")
    ] = False

    threads: Annotated[int, Meta(ge=1, le=1024), about("Worker threads.")] = 64
    connections: Connections = Connections()
    timeout: Annotated[Duration, Meta(gt=0), about("How long a server may stall.")] = 30
    retries: Annotated[Count, about("Further attempts after a passing fault.")] = 3
    delay: Annotated[Duration, about("The least time between two requests to one host.")] = 0
    order: Annotated[
        Literal["breadth_first", "leaves_first"],
        about("Nearest pages first, or files and then the deepest pages first."),
    ] = "breadth_first"
    priorities: Priorities = Priorities()
    limits: Limits = Limits()
    contact: Annotated[str | None, about("An email address or URL to put in the User-Agent.")] = None
    user_agent: Annotated[HeaderText | None, about("Replaces the whole User-Agent.")] = None
    language: Annotated[HeaderText | None, about("The Accept-Language to send, such as `de`.")] = None
    http2: Annotated[bool, about("Use HTTP/2 where a server offers it, given the `http2` extra.")] = True
    proxy: Annotated[
        SecretUrl | None, about("An HTTP or SOCKS proxy's URL, or `none`. By default, the usual variables.")
    ] = None
    tls: Tls = Tls()
    auth: Auth = Auth()

    parser: Annotated[Literal["lxml", "html5lib"], about("The HTML parser; both find the same links.")] = (
        "lxml"
    )
    render: Annotated[
        Literal["auto", "always", "never"],
        about("Load pages in a browser, to find what scripts ask for. `auto` samples each kind of page."),
    ] = "auto"
    allow_post: Annotated[
        tuple[Pattern, ...],
        about("URLs to which scripts may POST while a page is rendered, such as an API that only reads."),
    ] = ()
    video_quality: Annotated[
        Positive | Literal["best", "all"],
        about(
            "Which quality of an HLS or DASH stream to save: the best up to this height, or the best, or all."
        ),
    ] = 720
    pattern_budget: Annotated[
        Count, about("How many more files to fetch of a numbered series that a page uses, such as map tiles.")
    ] = 2000
    localize: Localize = Localize()
    history: History = History()
    scan: Annotated[
        bool, about("Check links, and write no site/. Links that leave the scope are checked, not followed.")
    ] = False
    search_index: Annotated[
        Literal["first_use", "after_run"], about("When the search index is brought up to date.")
    ] = "after_run"
