"""The building blocks of the schema."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Size = Annotated[int, Meta(ge=0, extra={"unit": "size"})]  # bytes
Rate = Annotated[int, Meta(ge=1, extra={"unit": "rate"})]  # bytes a second
Duration = Annotated[float, Meta(extra={"unit": "duration"})]  # seconds


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping in the config."""


def about(description: str) -> Meta:
    return Meta(description=description)
