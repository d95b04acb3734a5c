"""Answers to `WWW-Authenticate`: Basic, and Digest by RFC 7616."""

import hashlib
import itertools
import re
import secrets

from harvest.net.passwords import Password, basic

_ITEM = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?')
_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


class Challenge:
    """Basic, unless it is a Digest."""

    def __init__(self, parameters: dict[str, str]) -> None:
        self._parameters = parameters
        self.realm = parameters.get("realm", "")

    def answer(self, password: Password, method: str, target: str) -> str:
        return basic(password)


class Digest(Challenge):
    def __init__(self, parameters: dict[str, str]) -> None:
        super().__init__(parameters)
        self._algorithm = parameters.get("algorithm", "MD5").upper()
        self.hash_name = _HASHES.get(self._algorithm.removesuffix("-SESS"), "")
        self._uses = itertools.count(1)

    def answer(self, password: Password, method: str, target: str) -> str:
        # As everywhere in a header, a character stands for one byte.
        user, secret = (text.encode(errors="surrogateescape").decode("latin-1") for text in password)
        nonce, own_nonce = self._parameters.get("nonce", ""), secrets.token_hex(8)
        key = self._hash(user, self.realm, secret)
        if self._algorithm.endswith("-SESS"):
            key = self._hash(key, nonce, own_nonce)
        quoted = {"username": user, "realm": self.realm, "nonce": nonce, "uri": target}
        bare = {"algorithm": self._parameters.get("algorithm", "MD5")}
        if "opaque" in self._parameters:
            quoted["opaque"] = self._parameters["opaque"]
        if "qop" in self._parameters:
            quoted["cnonce"] = own_nonce
            bare |= {"qop": "auth", "nc": f"{next(self._uses):08x}"}
            nonce = f"{nonce}:{bare['nc']}:{own_nonce}:auth"
        quoted["response"] = self._hash(key, nonce, self._hash(method, target))
        fields = {name: _quoted(value) for name, value in quoted.items()} | bare
        return "Digest " + ", ".join(f"{name}={value}" for name, value in fields.items())

    def _hash(self, *parts: str) -> str:
        return hashlib.new(self.hash_name, ":".join(parts).encode("latin-1")).hexdigest()


def strongest(headers: list[str]) -> Challenge | None:
    """Of those that harvest can answer. Digest comes first, as it keeps the password off the wire."""
    offers: list[tuple[str, dict[str, str]]] = []
    for item in _ITEM.finditer(", ".join(headers)):
        if "=" not in item[0]:
            offers.append((item[1].lower(), {}))
        elif offers:
            offers[-1][1][item[1].lower()] = item[3] or re.sub(r"\\(.)", r"\1", item[2] or "")
    digests = [Digest(parameters) for scheme, parameters in offers if scheme == "digest"]
    usable: list[Challenge] = [one for one in digests if one.hash_name in hashlib.algorithms_available]
    usable += [Challenge(parameters) for scheme, parameters in offers if scheme == "basic"]
    return usable[0] if usable else None


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
