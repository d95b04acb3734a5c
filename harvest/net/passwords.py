"""Where passwords come from, when the config does not hold them."""

import os
from base64 import b64encode

from harvest import urls
from harvest.errors import UsageError
from harvest.events import CredentialsNeeded, Events

Password = tuple[str, str]  # with its user first


def basic(password: Password) -> str:
    return "Basic " + b64encode(":".join(password).encode(errors="surrogateescape")).decode()


def from_netrc(origin: str, user: str, events: Events) -> Password | None:
    """A `default` entry is passed over: it was not given for this host."""
    import netrc

    usual = [os.path.expanduser(f"~/{name}") for name in (".netrc", "_netrc")]
    path = next(filter(os.path.isfile, [os.environ["NETRC"]] if "NETRC" in os.environ else usual), None)
    try:
        hosts = netrc.netrc(path).hosts if path else {}
    except netrc.NetrcParseError, OSError, ValueError:
        # The error's own text would quote the file.
        events.log("warning", f"{path} cannot be read as a .netrc file")
        return None
    by_host = {name.lower(): entry for name, entry in hosts.items() if name != "default"}
    url = origin + "/"
    login, _, password = by_host.get(urls.authority(url)) or by_host.get(urls.host(url)) or ("", "", "")
    return (user or login, password) if password and (not user or login in (user, "")) else None


def from_keyring(origin: str, user: str) -> Password:
    try:
        import keyring
    except ImportError:
        raise UsageError("auth.keyring needs an extra: pip install 'harvest-mirror[keyring]'") from None
    try:
        password = keyring.get_password(origin, user)
    except Exception as error:  # each back end raises its own
        raise UsageError(f"auth.keyring: the keyring cannot be read: {error}") from None
    if password is None:
        raise UsageError(f"auth.keyring: it has no such password; add it with `keyring set {origin} {user}`")
    return user, password


def ask(events: Events, origin: str, user: str = "", realm: str = "", proxy: bool = False) -> Password | None:
    question = CredentialsNeeded(origin, user, realm, proxy)
    events.emit(question)
    return question.answered()
