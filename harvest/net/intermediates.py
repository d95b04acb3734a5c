"""Finds the certificates that a server left out of its chain, by their addresses (RFC 5280, 4.2.2.1)."""

import ssl
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from harvest import urls
from harvest.errors import FetchError

MOST_LINKS = 4

_UNREADABLE = (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension)


def missing_links(shown: bytes, context: ssl.SSLContext, download: Callable[[str], bytes]) -> bytes:
    """In DER, those between the certificate `shown` and an authority that `context` trusts.

    Empty unless the signatures lead all the way there: anyone can write what is downloaded, and OpenSSL
    would trust a self-signed certificate that it is given. It checks all the rest in the handshake.
    """
    roots, links = _roots(context), b""
    with suppress(FetchError, x509.ExtensionNotFound, *_UNREADABLE):
        certificate = x509.load_der_x509_certificate(shown)
        for _ in range(MOST_LINKS):
            offered = (one for url in _issuer_urls(certificate) for one in _read(download(url)))
            issuer = next((one for one in offered if _is_signed_by(certificate, one)), None)
            if issuer is None:
                break
            certificate, links = issuer, links + issuer.public_bytes(Encoding.DER)
            if any(_is_signed_by(issuer, root) for root in roots):
                return links
    return b""


def _roots(context: ssl.SSLContext) -> list[x509.Certificate]:
    """OpenSSL lists those of its file, but not those of its folder."""
    contents = context.get_ca_certs(binary_form=True)
    if folder := ssl.get_default_verify_paths().capath:
        contents += [path.read_bytes() for path in Path(folder).glob("*.[0-9]") if path.is_file()]
    return [root for content in contents for root in _read(content)]


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    """Only plain HTTP, as in browsers: HTTPS could call for yet another download."""
    access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    wanted = AuthorityInformationAccessOID.CA_ISSUERS
    named = (str(one.access_location.value) for one in access if one.access_method == wanted)
    found = (urls.resolve(text, "") for text in named if text.startswith("http://"))
    return list(filter(None, found))[:MOST_LINKS]


def _read(content: bytes) -> list[x509.Certificate]:
    """Authorities publish DER, PEM or PKCS #7."""
    with warnings.catch_warnings(action="ignore"):  # of oddities in old roots
        with suppress(*_UNREADABLE):
            return [x509.load_der_x509_certificate(content)]
        for read_several in (x509.load_pem_x509_certificates, pkcs7.load_der_pkcs7_certificates):
            with suppress(*_UNREADABLE):
                return read_several(content)
    return []


def _is_signed_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (InvalidSignature, TypeError, *_UNREADABLE):
        return False
    return True
