"""Recognises the pages with which bot walls answer in place of the site."""

import re

from harvest.errors import FetchError
from harvest.net.messages import Response

_MESSAGE = "the server answers with a bot challenge, not the page; pass it in a browser and use its cookies"

# An article may have such a title or quote such a script, but hardly both.
_TITLES = re.compile(
    r"just a moment|attention required|checking your browser|making sure you.re not a bot|ddos-guard"
    r"|one moment, please|human verification|security check|access to this page has been denied",
    re.IGNORECASE,
)
_MACHINERY = re.compile(
    rb"challenge-platform|_cf_chl|cf-browser-verification|cf-challenge|cf-turnstile|anubis_challenge"
    rb"|ddos-guard/|awswaf|px-captcha|captcha-delivery|g-recaptcha|h-captcha|enable javascript and cookies",
    re.IGNORECASE,
)


def check_headers(response: Response) -> None:
    if response.header("cf-mitigated") == "challenge" or response.header("x-amzn-waf-action"):
        raise FetchError(_MESSAGE)


def check_page(title: str, content: bytes) -> None:
    if _TITLES.match(title.strip()) and _MACHINERY.search(content):
        raise FetchError(_MESSAGE)
