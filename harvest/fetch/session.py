"""Signs in, and sees to it that what is saved was fetched while signed in.

A reply that looks signed out may only be a page that this user cannot have. So it is checked against a
witness, the start page: if that is shut too, the session is lost.
"""

import threading
from contextlib import nullcontext
from dataclasses import dataclass

from msgspec import Struct, field

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import FetchError, LoginError, OverloadError, RefusedError, StoppedError, UsageError
from harvest.events import Events
from harvest.fetch.download import Download, Downloader
from harvest.net.connector import Connector
from harvest.net.identity import Account, Identity
from harvest.net.messages import Request, retry_after
from harvest.options import RunOptions
from harvest.parse import media
from harvest.rules.judge.sign_in import SHUT_OUT, Clue, Clues, Looks, looks, offers_way_out
from harvest.stop import Stop

_WITNESS_BYTES = 1_000_000
_IN_PAGE = Clue.LOGIN_FORM | Clue.LOGIN_LINK | Clue.BARE
_RENEWAL = "Renew the cookies, token or password, or run `harvest login`; then resume."


class _Memory(Struct):
    """How an origin was mirrored, so that no later run replaces its pages with their public view."""

    by_password: bool
    usual: int = 0  # the clues that its start page shows even to one who is signed in
    looks: Looks = field(default_factory=Looks)


@dataclass
class _Witness:
    url: str
    usual: int = 0
    telling: bool = False  # whether it is known to look different to a stranger


class Session:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._connector = registry.get(Connector)
        self._data = registry.get(DataManager)
        self.downloader = Downloader()
        self._events = registry.get(Events)
        self._identity = registry.get(Identity)
        self._memory = self._data.note("signed_in", dict[str, _Memory]) or {}
        self._witnesses: dict[Account, _Witness] = {}
        self._lock = threading.RLock()  # held while a doubt is settled, which keeps other requests back
        self._logins = 0
        self._login = None
        if form := self._config.auth.form:
            from harvest.net.login_form import Login

            self._login = Login(form)
        self._clues = Clues(self._login, form.url if form else "")

    def begin(self) -> None:
        """Raises if a secret is lacking, before any request, or if the site does not accept it."""
        if registry.get(RunOptions).accept:
            self._memory = {}
            self._data.put_note("signed_in", self._memory)
        for account in self._identity.accounts():
            self._insist_on_secret(account)
        for account in self._identity.accounts():
            if not account.signed_in:
                continue
            try:
                self._enter(account)
            except FetchError as error:
                # With nothing to send first, the crawl may as well go on, and retry as it does.
                if self._signs_in_by_form(account) and not registry.get(Stop).reason:
                    raise LoginError(f"Cannot sign in to {account.origin}: {error}.") from error

    def fetch(self, entry: Entry, request: Request) -> Download:
        """As the downloader's, but never with a login page in place of the page asked for."""
        while True:
            with self._lock if self._login and self._identity.is_signed_in(entry.url) else nullcontext():
                logins = self._logins
            download = self.downloader.fetch(entry, request)
            if not download.response.signed_in:
                return download
            account = self._identity.account(entry.url) or self._identity.main
            witness = self._witnesses.get(account) or self._witness_for(account)
            clue = self._clue(download, witness)
            if not clue or (clue == Clue.MISSING and not witness.telling):
                return download
            if clue & SHUT_OUT and self._clues.is_login_address(entry.url):
                raise RefusedError("auth", "the login page")
            with self._lock:
                if logins == self._logins:
                    return self._settle(entry, request, download, account)

    def _insist_on_secret(self, account: Account) -> None:
        memory = self._memory.get(account.origin)
        if not memory or account.signed_in:
            return
        if not (memory.by_password and self._identity.find_password(account)):
            raise UsageError(
                f"This project was signed in to {account.origin}, and now has no password, token or "
                "session for it. Give one under `auth`, or refresh with `--accept` to go on signed out."
            )

    def _enter(self, account: Account) -> None:
        self._data.project.make_private()
        url = self._start_of(account)
        to_stranger = Clue.NONE
        if self._signs_in_by_form(account):
            to_stranger = self._look_at(url)[0] & ~Clue.BARE
            self._sign_in(first=True)
        clue, way_out = self._look_at(url)
        memory = self._memory.get(account.origin)
        seen = self._looks(url, account)
        if memory and memory.looks and not seen:
            raise StoppedError(f"{url} now looks as it does to a stranger. {_RENEWAL}")
        clue &= ~Clue.STRANGER  # that went by an earlier run's looks, and the site may have a new design
        harmless = ~SHUT_OUT | (0 if account.has_session else Clue.LOGIN_FORM)
        if clue & ~(memory.usual if memory and not memory.by_password else harmless):
            refusal = f"{url} does not accept the {account.means}."
            if clue == Clue.SENT_TO_LOGIN and account.means == "password":
                refusal = f"{url} leads to a login page; name that page in auth.form.url."
            raise StoppedError(f"{refusal} {_RENEWAL}") if memory else LoginError(refusal)
        clue &= ~Clue.BARE
        if clue and account.has_session and not self._signs_in_by_form(account):
            self._events.log("warning", f"{url} does not look signed in; the cookies may be out of date")
        telling = not clue and bool(to_stranger or way_out or account.challenge)
        # A bare page means something only on a site that otherwise has a link to sign out.
        self._witness_for(account, clue if way_out else clue | Clue.BARE).telling = telling or bool(seen)
        self._memory[account.origin].looks = seen
        self._data.put_note("signed_in", self._memory)

    def _looks(self, url: str, account: Account) -> Looks:
        def pages(anonymous: bool) -> list[bytes]:
            request = Request(url, anonymous=anonymous)
            return [self._connector.fetch(request, _WITNESS_BYTES)[2] for _ in range(2)]

        return looks(pages(False), pages(True)) if account.has_session else Looks()

    def _as_stranger(self, url: str, page: bytes) -> Clue:
        memory = self._memory.get((self._identity.account(url) or self._identity.main).origin)
        return Clue.STRANGER if memory and memory.looks.is_strangers(page) else Clue.NONE

    def _witness_for(self, account: Account, usual: int = Clue.BARE) -> _Witness:
        """Also called in mid-crawl, if a password turns up only when the site asks for one."""
        with self._lock:
            self._data.project.make_private()
            by_password = account.means == "password"
            memory = self._memory.setdefault(account.origin, _Memory(by_password, usual))
            self._data.put_note("signed_in", self._memory)
            # Where the server itself checks a password, a form or a link in a page means nothing.
            usual = memory.usual | (_IN_PAGE if by_password else 0)
            return self._witnesses.setdefault(account, _Witness(self._start_of(account), usual))

    def _settle(self, entry: Entry, request: Request, download: Download, account: Account) -> Download:
        witness = self._witnesses[account]
        lost = self._is_shut(witness)
        sure = witness.telling
        if self._signs_in_by_form(account) and (lost or not sure):
            try:
                self._sign_in()
            except LoginError as error:
                raise StoppedError(f"The session was lost, and signing in again failed. {error}") from error
            lost, sure = lost and self._is_shut(witness), True
            download = self.downloader.fetch(entry, request)
            if not witness.telling and not self._clue(download, witness):
                witness.url, witness.telling = entry.url, True
        if lost:
            raise StoppedError(f"{account.origin} no longer accepts the {account.means}. {_RENEWAL}")
        if not self._clue(download, witness) & SHUT_OUT:
            return download
        if sure and not entry.media_type:
            raise RefusedError("auth", "it asks for a login although you are signed in")
        raise FetchError(f"it asks for a login: it is closed to you, or the {account.means} no longer works")

    def _sign_in(self, first: bool = False) -> None:
        assert self._login and self._config.auth.form
        self._logins += 1
        if self._login.sign_in():
            self._events.log("info", "signed in" if first else "signed in again")
        elif first and not self._identity.main.has_session:
            raise LoginError(
                f"{self._config.auth.form.url} has no form with that password field. "
                "If a script makes the form, or it takes several steps, use `harvest login`."
            )
        self._identity.main.has_session = True

    def _signs_in_by_form(self, account: Account) -> bool:
        return self._login is not None and account is self._identity.main

    def _start_of(self, account: Account) -> str:
        own = (url for url in self._config.url if urls.origin(url) == account.origin)
        return next(own, self._config.url[0])

    def _is_shut(self, witness: _Witness) -> bool:
        return bool(self._look_at(witness.url)[0] & ~witness.usual)

    def _look_at(self, url: str) -> tuple[Clue, bool]:
        """Its clue, and whether it has a link to sign out."""
        landing, response, content = self._connector.fetch(Request(url), _WITNESS_BYTES)
        if response.status == 429 or response.status >= 500:
            raise OverloadError(f"{url} answers HTTP {response.status}", retry_after(response))
        way_out = offers_way_out(content)
        if self._clues.sends_to_login(url, landing) and not way_out:
            return Clue.SENT_TO_LOGIN, False
        return self._clues.of(response, content) | self._as_stranger(url, content), way_out

    def _clue(self, download: Download, witness: _Witness) -> Clue:
        page = download.content if media.is_page(download.media_type) else None
        clue = self._clues.of(download.response, page or b"") | self._as_stranger(witness.url, page or b"")
        return clue & ~Clue(witness.usual)
