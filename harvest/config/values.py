"""The building blocks of the schema. A `form` says how a value is typed; see forms.py."""

from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Size = Annotated[int, Meta(ge=0, extra={"form": "size"})]  # bytes
Rate = Annotated[int, Meta(ge=1, extra={"form": "rate"})]  # bytes a second
Duration = Annotated[float, Meta(extra={"form": "duration"})]  # seconds

Name = Annotated[str, Meta(extra={"form": "name"})]  # of a folder, legal on every system
FilePath = Annotated[str, Meta(extra={"form": "path"})]  # typed relative to the config; absolute once read
Pattern = Annotated[str, Meta(extra={"form": "pattern"})]  # a glob, or `re:` and a regex
Host = Annotated[str, Meta(extra={"form": "host"})]  # with any port or start of a path
Words = Annotated[str, Meta(extra={"form": "words"})]  # an expression for the word filter
Url = Annotated[str, Meta(extra={"form": "url"})]  # as `urls.resolve` gives it
StartUrl = Annotated[str, Meta(extra={"form": "start_url"})]  # a Url that may be typed with a password

# These hold what was typed, which may be `${VARIABLE}`: use them through `secrets.reveal`.
Secret = Annotated[str, Meta(extra={"form": "secret"})]
SecretUrl = Annotated[str, Meta(extra={"form": "secret_url"})]  # only its password is secret


@dataclass_transform(frozen_default=True)  # msgspec passes `frozen` on to subclasses; mypy must be told
class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping in the config. A ValueError from `__post_init__` is reported as a mistake on its line."""


def about(description: str) -> Meta:
    return Meta(description=description)
