"""Fills in and sends a site's login form."""

from contextlib import suppress
from urllib.parse import urlencode

import lxml.etree
import lxml.html
from w3lib.encoding import html_to_unicode

from harvest import registry, urls
from harvest.config.access import LoginForm
from harvest.config.secrets import reveal
from harvest.errors import LoginError
from harvest.net.connector import Connector
from harvest.net.identity import Identity
from harvest.net.messages import Request

MOST_PAGE_BYTES = 2_000_000

_TYPED = ("text", "email", "tel")


class Form:
    """A form with a password field."""

    def __init__(self, element: lxml.html.FormElement, encoding: str) -> None:
        self.element = element
        self.encoding = encoding
        named = [one for one in element.iter("input") if one.get("name")]
        kinds = [(one.get("type") or "text").lower() for one in named]
        self.passwords = [one.name for one, kind in zip(named, kinds, strict=True) if kind == "password"]
        before = kinds.index("password") if self.passwords else 0
        typed = [one.name for one, kind in zip(named, kinds[:before], strict=False) if kind in _TYPED]
        self.user = typed[-1] if typed else ""

    def values(self) -> list[tuple[str, str]]:
        """What a browser sends when Enter is pressed: hidden fields and the first button among it."""
        values = [(name, value or "") for name, value in self.element.form_values()]
        buttons = self.element.xpath(".//input[@type='submit'] | .//button[not(@type) or @type='submit']")
        return values + [(one.get("name"), one.get("value", "")) for one in buttons[:1] if one.get("name")]


def login_forms(content: bytes, content_type: str = "") -> list[Form]:
    """Those with a single password field; with more, a form registers or changes the password."""
    return [form for form in _forms(content, content_type) if len(form.passwords) == 1]


def _forms(content: bytes, content_type: str) -> list[Form]:
    encoding, text = html_to_unicode(content_type, content)
    with suppress(lxml.etree.ParserError):  # an empty page
        page = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8"))
        return [
            Form(element, encoding)
            for element in page.iter("form")
            if isinstance(element, lxml.html.FormElement)
        ]
    return []


class Login:
    def __init__(self, settings: LoginForm) -> None:
        self._connector = registry.get(Connector)
        self._identity = registry.get(Identity)
        self._settings = settings
        self._fields = {name: reveal(v, f"auth.form.fields.{name}") for name, v in settings.fields.items()}
        self._known: tuple[str, list[str]] | None = None  # the names of the form's fields

    @property
    def has_form(self) -> bool:
        return self._known is not None

    def is_shown_in(self, content: bytes, content_type: str = "") -> bool:
        return any((form.user, form.passwords) == self._known for form in _forms(content, content_type))

    def sign_in(self) -> bool:
        """Return False if the site offers no form, which is how many treat a visitor who is signed in."""
        self._identity.cookies.era += 1
        url, response, content = self._connector.fetch(Request(self._settings.url), MOST_PAGE_BYTES)
        form = self._choose(_forms(content, response.header("content-type")))
        if form is None:
            return False
        self._known = form.user, form.passwords
        _, response, content = self._connector.fetch(self._filled_in(form, url), MOST_PAGE_BYTES)
        if response.status in (400, 401, 403, 419, 422, 429) or response.status >= 500:
            raise LoginError(f"The login at {self._settings.url} failed with HTTP {response.status}.")
        if self.is_shown_in(content, response.header("content-type")):
            raise LoginError(
                f"The login at {self._settings.url} was not accepted: the form came back. "
                "Check the user and password. For a second factor or a captcha, use `harvest login`."
            )
        return True

    def _choose(self, forms: list[Form]) -> Form | None:
        wanted = self._settings.password_field
        fitting = [form for form in forms if (wanted in form.passwords if wanted else form.passwords)]
        return min(fitting, key=lambda form: len(form.passwords), default=None)

    def _filled_in(self, form: Form, page: str) -> Request:
        assert self._identity.main.password
        user, password = self._identity.main.password
        typed = {self._settings.password_field or form.passwords[0]: password, **self._fields}
        if user_field := self._settings.user_field or form.user:
            typed.setdefault(user_field, user)
        values = [pair for pair in form.values() if pair[0] not in typed] + list(typed.items())
        encoded = urlencode(values, encoding=form.encoding, errors="xmlcharrefreplace")
        action = self._action(form, page)
        if form.element.get("method", "").lower() == "get":
            return Request(f"{action.partition('?')[0]}?{encoded}", page)
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Origin": urls.origin(page)}
        return Request(action, page, headers, "POST", encoded.encode())

    def _action(self, form: Form, page: str) -> str:
        base = urls.resolve(page, form.element.xpath("string(//base/@href)")) or page
        reference = form.element.get("action", "").strip()
        action = (urls.resolve(base, reference) if reference else page) or ""
        named = urls.origin(self._settings.url) + "/"
        if action.startswith(urls.WEB_SCHEMES) and (
            action.startswith((named, named.replace("http:", "https:", 1)))
            or self._identity.account(action) is self._identity.main
        ):
            return action
        raise LoginError(
            f"The form at {self._settings.url} would send the password elsewhere, to {action or reference}. "
            "If that is right, name a page of that site in auth.form.url."
        )
