"""A `cached_property` for the paths that a build starts. `functools` takes long to import."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """A method whose result becomes the attribute of that name, when that is first read."""

        def __init__(self, method: object) -> None:
            self._method = method

        def __get__(self, owner: object, kind: object = None) -> object:
            vars(owner)[self._method.__name__] = value = self._method(owner)
            return value
