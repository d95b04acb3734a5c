"""What a rule is asked, and what it answers."""

from msgspec import Struct

from harvest.data.records import Verdict


class Candidate(Struct, gc=False):
    url: str
    kind: int  # one `Kind`
    page: str  # the URL that leads here; empty for a start URL
    depth: int = 0
    external_depth: int = 0


class Rule:
    """Rules are asked in order, and the last opinion wins."""

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        """Accept, reject, or abstain with None. `so_far` is what the earlier rules decided."""
        raise NotImplementedError
