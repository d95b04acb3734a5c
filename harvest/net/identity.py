"""Who the user is to which site. Every secret is bound to its origin here, and nowhere else."""

import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.config.secrets import is_withheld, reveal
from harvest.errors import UsageError
from harvest.events import Events
from harvest.net import challenges, passwords, sessions
from harvest.net.cookies import Cookie, Cookies
from harvest.net.passwords import Password

_PLAIN_HEADER = re.compile("Accept.*|Content-.*|Host|Origin|Referer|User-Agent")


@dataclass(repr=False, eq=False)
class Account:
    """What there is to show to one origin."""

    origin: str
    user: str = ""
    password: Password | None = None
    headers: dict[str, str] = field(default_factory=dict)
    has_session: bool = False  # by a form, cookies.txt or `harvest login`
    challenge: challenges.Challenge | None = None  # the latest; no password is sent before the first
    searched: bool = False  # whether .netrc and the listeners have been asked
    _unused: list[challenges.Digest] = field(default_factory=list)

    @property
    def signed_in(self) -> bool:
        return bool(self.password or self.headers or self.has_session)

    @property
    def means(self) -> str:
        """For messages."""
        return "session" if self.has_session else "headers" if self.headers else "password"

    def secrets(self) -> list[str]:
        """Those that the user gave, in the forms in which they are sent."""
        values = [value for name, value in self.headers.items() if not _PLAIN_HEADER.fullmatch(name)]
        if self.password:
            sent = self.password[1].encode(errors="surrogateescape").decode("latin-1")
            values += [sent, passwords.basic(self.password)]
        return values

    def is_secret_header(self, name: str) -> bool:
        return name.title() in self.headers and not name.lower().startswith("content-")

    def borrow_challenge(self) -> challenges.Challenge | None:
        """None where the server has to be asked for one."""
        if not isinstance(self.challenge, challenges.Digest):
            return self.challenge
        try:
            return self._unused.pop()
        except IndexError:
            return None

    def give_back(self, challenge: challenges.Challenge | None) -> None:
        if isinstance(challenge, challenges.Digest):
            self._unused.append(challenge)

    def headers_for(self, challenge: challenges.Challenge | None, method: str, url: str) -> dict[str, str]:
        if not (challenge and self.password):
            return self.headers
        return self.headers | {"Authorization": challenge.answer(self.password, method, urls.target(url))}


class Identity:
    """Raises UsageError, before any request, if a secret that the config calls for is lacking."""

    def __init__(self, url_credentials: dict[str, Password]) -> None:
        config = registry.get(Config)
        self._events = registry.get(Events)
        self._auth = auth = config.auth
        self._project = Path(config.projects or "", config.name or "")  # the real one, even in a dry run
        self._lock = threading.Lock()
        self.cookies = Cookies()
        self._site = auth.site or config.url[0]
        starts = [urls.origin(url) for url in (self._site, *config.url)]
        self._accounts = {origin: Account(origin) for origin in starts}
        self.main = self._accounts[starts[0]]
        self.main.headers = {name.title(): _header(name, text) for name, text in auth.headers.items()}
        for origin, (user, password) in url_credentials.items():
            if origin != self.main.origin or not auth.password:
                self._take_password(self._accounts[origin], user, password, f"the password for {origin}")
        if auth.user or auth.password or auth.keyring or (auth.form and not self.main.password):
            self._take_password(self.main, auth.user or self.main.user, auth.password, "auth.password")
        if auth.cookies:
            self._take_cookie_file(auth.cookies)
        self._keeps_session = self._take_cookies(sessions.kept(self._project))
        self.stored = sessions.kept_stored(self._project)
        for origin, own in self.stored.items():
            if found := self.account(f"{origin}/"):
                found.headers, found.has_session = own.headers | found.headers, True
        if self._keeps_session or self.stored:
            self._events.log("info", "using the session from `harvest login`")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for account in self.accounts():
            if account.password and not (account.challenge or account.has_session or any(error)):
                self._events.log(
                    "warning", f"{account.origin} never asked for the password; a login page needs auth.form"
                )
        # Some sites renew a session's cookie as it is used, and retire the old one.
        if self._keeps_session and (renewed := self.cookies.of(self._site)):
            others = [one for one in sessions.kept(self._project) if not one.is_for(urls.host(self._site))]
            sessions.keep(self._project, renewed + others)

    def account(self, url: str) -> Account | None:
        """That of the URL's origin, if a start URL or `auth.site` names it or its plain HTTP twin."""
        origin = urls.origin(url)
        return self._accounts.get(origin) or self._accounts.get(origin.replace("https:", "http:", 1))

    def is_signed_in(self, url: str) -> bool:
        """Whether a request for `url` would act in the user's name."""
        if (account := self.account(url)) and account.signed_in:
            return True
        # A session's cookies may be for a whole domain.
        in_session = [one.origin + "/" for one in self._accounts.values() if one.has_session]
        return url.startswith(urls.WEB_SCHEMES) and any(self.cookies.reach(site, url) for site in in_session)

    @property
    def is_anyone(self) -> bool:
        return any(account.signed_in for account in self._accounts.values())

    def accounts(self) -> list[Account]:
        return list(dict.fromkeys(self._accounts.values()))

    def adopt_token(self, url: str, sent: dict[str, str]) -> None:
        """A page's script has sent these headers. One that holds a token from `harvest login` is kept."""
        own, account = self.stored.get(urls.origin(url)), self.account(url)
        if own and account and (new := own.token_headers(sent)).keys() - account.headers.keys():
            with self._lock:
                own.headers, account.headers = own.headers | new, new | account.headers
                sessions.keep_stored(self._project, self.stored)

    def follow_upgrade(self, url: str, location: str) -> None:
        """A site that sends its visitors to HTTPS on an unusual port is still that site."""
        upgraded = url.startswith("http:") and location.startswith("https:")
        if upgraded and urls.host(url) == urls.host(location) and not self.account(location):
            self._accounts = self._accounts | {urls.origin(location): self._accounts[urls.origin(url)]}
            self.cookies.share(url, location)

    def meet(self, account: Account, www_authenticate: list[str]) -> challenges.Challenge | None:
        """Take up a challenge. None unless the request is worth making again."""
        challenge = challenges.strongest(www_authenticate)
        if challenge is None or "Authorization" in account.headers:
            return None
        with self._lock:
            if not account.searched and not self.find_password(account, challenge.realm):
                self._events.log("warning", f"{account.origin} asks for a user and password; see `auth`")
            account.challenge = challenge
        return challenge if account.password else None

    def find_password(self, account: Account, realm: str = "") -> bool:
        if not account.password and not account.searched:
            origin, user = account.origin, account.user
            account.password = passwords.from_netrc(origin, user, self._events) or passwords.ask(
                self._events, origin, user, realm
            )
        account.searched = True
        return account.password is not None

    def _take_password(self, account: Account, user: str, password: str | None, key: str) -> None:
        account.user = "" if is_withheld(user) else reveal(user, key)
        if account is self.main and self._auth.keyring:
            if not account.user:
                raise UsageError("auth.keyring needs auth.user")
            account.password = passwords.from_keyring(account.origin, account.user)
        elif password is not None and not is_withheld(password) and not is_withheld(user):
            account.password = account.user, reveal(password, key)
        elif not self.find_password(account):
            reveal(password or "", key)  # says so, if it was given once and not saved
            raise UsageError(
                f"there is no password for {account.origin}. Write `password: ${{VARIABLE}}` under `auth`, "
                "put it in .netrc, or run on a terminal to be asked."
            )
        if account.origin.startswith("ftp:"):
            account.challenge = challenges.Challenge({})  # or the server might let `anonymous` in

    def _take_cookie_file(self, path: str) -> None:
        from harvest.net import cookie_file

        if not self._take_cookies([one for one in cookie_file.read(path) if not one.has_expired()]):
            raise UsageError(
                f"auth.cookies: {path} has no unexpired cookie for {urls.host(self._site)}. "
                "Sign in with the browser, and export it again."
            )

    def _take_cookies(self, cookies: list[Cookie]) -> bool:
        """An export may hold all that a browser knows. Other sites' cookies are left out."""
        taken = False
        for account in self.accounts():
            url = account.origin + "/"
            bare = urls.host(url).removeprefix("www.")
            for cookie in cookies:
                if cookie.is_for(bare) or cookie.is_for(f"www.{bare}"):
                    self.cookies.add(url, cookie)
                    taken = account.has_session = True
        return taken


def _header(name: str, text: str) -> str:
    value = reveal(text, f"auth.headers.{name}").strip()
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise UsageError(f"auth.headers.{name} has a line break or another control character")
    return value.encode(errors="surrogateescape").decode("latin-1")
