"""The global object registry, through which the parts of a run find each other."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, cast


class Registry:
    """Parts keyed by type. It is filled before any thread starts, so it needs no lock."""

    def __init__(self, closers: ExitStack) -> None:
        self._parts: dict[type[Any], Any] = {}
        self._extensions: dict[object, list[Any]] = {}
        self._closers = closers

    def add[Part](self, part: Part) -> Part:
        """Register `part`. One that is a context manager is entered now and left with the registry."""
        self._parts[type(part)] = part
        if isinstance(part, AbstractContextManager):
            self._closers.enter_context(part)
        return part

    def get[Part](self, kind: type[Part]) -> Part:
        if kind not in self._parts:
            raise LookupError(f"no {kind.__name__} is registered")
        return cast(Part, self._parts[kind])

    def extend[Part](self, kind: type[Part], extension: Part) -> None:
        """Add one of the many rules, link finders or text extractors that a run may have."""
        self._extensions.setdefault(kind, []).append(extension)

    def extensions[Part](self, kind: type[Part]) -> list[Part]:
        return list(self._extensions.get(kind, ()))


_current: ContextVar[Registry] = ContextVar("registry")


@contextmanager
def fresh() -> Iterator[Registry]:
    """Make a new registry the current one, and afterwards close its parts, last first."""
    with ExitStack() as closers:
        registry = Registry(closers)
        closers.callback(_current.reset, _current.set(registry))
        yield registry


def get[Part](kind: type[Part]) -> Part:
    return _current.get().get(kind)


def extensions[Part](kind: type[Part]) -> list[Part]:
    return _current.get().extensions(kind)
