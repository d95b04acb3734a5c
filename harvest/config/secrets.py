"""Secrets in a config: `${VARIABLE}` is saved as it stands, anything else as a mark that it is lacking."""

import os
import re
from urllib.parse import unquote

from harvest.errors import UsageError

WITHHELD = "NOT-SAVED"

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ONLY_VARIABLE = re.compile(rf"(?:(?:Basic|Bearer|Token) )?{_VARIABLE.pattern}", re.IGNORECASE)
_USERINFO = re.compile(r"((?:[a-zA-Z][\w+.-]*://)?)([^/]*)@(.*)", re.DOTALL)
_SECRET_PARAMETER = re.compile(
    r"[?&](?:[\w.-]*(?:token|nonce|csrf|secret|passw(?:or)?d|(?:api|access|auth|private)[_-]?key|signature)|key|auth|sig)"
    r"=(?=[^&#]*\d|[^&#]{20})([^&#]{8,})",
    re.IGNORECASE,
)
_TOKEN_LENGTH = 20  # some services take a token in place of the user's name


def reveal(secret: str, key: str) -> str:
    """The value to send. `key` names the secret in the error, should it be lacking."""
    if is_withheld(secret):
        raise UsageError(
            f"{key} is a secret, so it was not saved with the project. "
            "Give it again, or write ${VARIABLE} in its place to take it from the environment."
        )
    try:
        return _VARIABLE.sub(lambda match: os.environ[match[1]], secret)
    except KeyError as error:
        raise UsageError(f"{key} needs the environment variable {error.args[0]}, which is not set") from None


def is_withheld(secret: str) -> bool:
    return secret == WITHHELD or f"{WITHHELD}@" in secret or f"/{WITHHELD}:" in secret


def withhold(secret: str) -> str:
    return secret if not secret or _ONLY_VARIABLE.fullmatch(secret) else WITHHELD


def withhold_in_url(url: str) -> str:
    match = _USERINFO.fullmatch(url)
    if not match:
        return url
    user, colon, password = match[2].partition(":")
    if len(user) >= _TOKEN_LENGTH and "@" not in unquote(user):
        user = withhold(unquote(user))
    return f"{match[1]}{user}{colon}{withhold(unquote(password))}@{match[3]}"


def split_credentials(url: str) -> tuple[str, tuple[str, str] | None]:
    """The URL without its user and password, and those."""
    match = _USERINFO.fullmatch(url)
    if not match:
        return url, None
    user, _, password = match[2].partition(":")
    return match[1] + match[3], (unquote(user), unquote(password))


def in_query(url: str) -> list[str]:
    """The values of parameters such as `api_key`, which let in whoever knows them."""
    return _SECRET_PARAMETER.findall(url)
