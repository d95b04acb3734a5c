"""The sections of the schema that get a crawl to its site: logins and certificates."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from harvest.config.values import FilePath, Pattern, Secret, Section, Url, about

HeaderText = Annotated[str, Meta(pattern="^[ -~]+$")]

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


class LoginForm(Section):
    url: Annotated[Url, about("The page that shows the login form.")]
    user_field: Annotated[str | None, about("The user's field; by default the one before the password.")] = (
        None
    )
    password_field: Annotated[str | None, about("The password's field; by default the first.")] = None
    fields: Annotated[dict[str, Secret], about("More fields to fill in. Hidden ones go by themselves.")] = {}  # noqa: RUF012


class Auth(Section):
    user: Annotated[str | None, about("For Basic, Digest, FTP or the form.")] = None
    password: Annotated[
        Secret | None, about("Best as `${VARIABLE}`. Left out, it comes from .netrc or a prompt.")
    ] = None
    keyring: Annotated[bool, about("Take the password from the system's keyring.")] = False
    form: Annotated[LoginForm | None, about("Sign in through a form.")] = None
    cookies: Annotated[FilePath | None, about("A cookies.txt exported from a browser.")] = None
    headers: Annotated[dict[str, Secret], about("Headers to send, such as a token.")] = {}  # noqa: RUF012
    site: Annotated[Url | None, about("The origin that these are for; else the first start URL's.")] = None
    follow: Annotated[tuple[Pattern, ...], about("Links to follow, although they look as if they act.")] = ()

    def __post_init__(self) -> None:
        if ":" in (self.user or "") and not (self.password or self.form):
            raise ValueError("auth.user takes the name alone; put the password in auth.password")
        for name in self.headers:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot be the name of a header")


class Tls(Section):
    ca: Annotated[FilePath | None, about("A PEM file of authorities to trust beside the system's.")] = None
    certificate: Annotated[FilePath | None, about("A PEM client certificate, for the start hosts.")] = None
    key: Annotated[FilePath | None, about("Its private key, if that is in a file of its own.")] = None
    key_password: Annotated[Secret | None, about("The password of that key.")] = None
    unverified_hosts: Annotated[
        tuple[str, ...], about("Hosts whose certificate is accepted even if expired, self-signed or forged.")
    ] = ()
    ftp: Annotated[
        Literal["auto", "always", "never"],
        about("Whether FTP is encrypted; `auto` is where the server offers it."),
    ] = "auto"

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise ValueError("tls.key needs tls.certificate")
