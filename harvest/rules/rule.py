"""What a rule is asked, and what it answers."""

from collections.abc import Callable

from msgspec import Struct

from harvest.data.records import Verdict


class Candidate(Struct):
    url: str
    kind: int  # one `Kind`
    page: str  # the URL that leads here; empty for a start URL
    depth: int = 0
    external_depth: int = 0
    control: int = 0  # what the link's markup shows it to be; see `Control`
    siblings: Callable[[], int] | None = None  # counts the links of its family on that page

    def is_marked(self) -> bool:
        """Whether the page shows it as a button, or has one like it for each item of a list."""
        return bool(self.control) or (self.siblings is not None and self.siblings() > 1)


class Rule:
    """Rules are asked in order, and the last opinion wins."""

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        """Accept, reject, or abstain with None. `so_far` is what the earlier rules decided."""
        raise NotImplementedError
