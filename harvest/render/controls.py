"""Which controls are used: live, those that are safe and may pay; in the proof, those that did."""

import re
from collections import Counter

from harvest import registry, urls
from harvest.net.identity import Identity
from harvest.render.browser.explorer import MISSES_PER_KIND, MOST_USES
from harvest.render.browser.messages import Control
from harvest.rules.verbs import verb_of

_MISSES_PER_CONTROL = 2  # over all pages
_USES_IN_PROOF = 25


class LiveControls:
    """For one run, so that the menu which every page has is not tried on each."""

    most_uses = MOST_USES

    def __init__(self) -> None:
        self._identity = registry.get(Identity)
        self._misses: Counter[object] = Counter()
        self._received: set[int] = set()

    def permits(self, control: Control) -> bool:
        if self._misses[control.kind] >= 2 * MISSES_PER_KIND:
            return False
        if self._misses[control.kind, control.name] >= _MISSES_PER_CONTROL:
            return False
        return _is_safe(control, self._identity)

    def learn(self, control: Control, received: set[int]) -> None:
        is_find = bool(received - self._received)
        self._received |= received
        for key in (control.kind, (control.kind, control.name)):
            self._misses[key] = 0 if is_find else self._misses[key] + 1


class ProofControls:
    most_uses = _USES_IN_PROOF

    def __init__(self, kinds: list[str]) -> None:
        self._identity, self._kinds = registry.get(Identity), kinds

    def permits(self, control: Control) -> bool:
        """What the copy then lacks is fetched, so the same care is due as on the live site."""
        return control.kind in self._kinds and _is_safe(control, self._identity)

    def learn(self, control: Control, received: set[int]) -> None:
        """The copy has nothing to teach."""


def _is_safe(control: Control, identity: Identity) -> bool:
    """In the user's name, a button that does not say what it is for is left."""
    return (control.shows or not identity.is_anyone) and not _acts(control)


def _acts(control: Control) -> bool:
    """Its labels are put to the guard as the verb of an address would be."""
    # On a page, what toggles is a menu or a panel.
    phrases = [re.findall(r"[^\W\d_]+", re.sub("(?i)toggler?", "", label)) for label in control.labels]
    verbs = {"-".join(words) for words in phrases} | {
        word for words in phrases for word in words[:3] if not control.shows
    }
    addresses = [control.url] if control.url.startswith(urls.WEB_SCHEMES) else []
    return any(map(verb_of, [*addresses, *(f"http://host/item/{verb}" for verb in verbs)]))
