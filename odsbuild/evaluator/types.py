"""TableGen's types. Each exists once, so they are compared by identity."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    from odsbuild.evaluator.definition import Class


class Type:
    """A TableGen type. `bit`, `int`, `string` and `dag` are plain instances."""

    __slots__ = ("_list", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self._list: ListType | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def list(self) -> ListType:
        if self._list is None:
            self._list = ListType(self)
        return self._list

    def converts_to(self, other: Type) -> bool:
        """Whether some values of this type can be converted to `other`."""
        if self is INT:
            return other is INT or other is BIT or isinstance(other, BitsType)
        if self is BIT:
            return other is BIT or other is INT or other is bits_type(1)
        return self is other

    def is_a(self, other: Type) -> bool:
        """Whether every value of this type is one of `other` as it stands."""
        return self is other


class BitsType(Type):
    """The type `bits<width>`."""

    __slots__ = ("width",)

    def __init__(self, width: int) -> None:
        super().__init__(f"bits<{width}>")
        self.width = width

    def converts_to(self, other: Type) -> bool:
        return other is self or other is INT or (other is BIT and self.width == 1)


class ListType(Type):
    """The type `list<element>`."""

    __slots__ = ("element",)

    def __init__(self, element: Type) -> None:
        super().__init__(f"list<{element}>")
        self.element = element

    def converts_to(self, other: Type) -> bool:
        return isinstance(other, ListType) and self.element.converts_to(other.element)

    def is_a(self, other: Type) -> bool:
        return self is other or (isinstance(other, ListType) and self.element.is_a(other.element))


class RecordType(Type):
    """The type of the records that derive from all of `classes`."""

    __slots__ = ("classes",)

    def __init__(self, classes: tuple[Class, ...]) -> None:
        names = ", ".join(cls.name for cls in classes)
        super().__init__(names if len(classes) == 1 else f"{{{names}}}")
        self.classes = classes

    def derives_from(self, cls: Class) -> bool:
        for own in self.classes:
            if own is cls or cls in own.ancestors:
                return True
        return False

    def is_a(self, other: Type) -> bool:
        if self is other:
            return True
        if not isinstance(other, RecordType):
            return False
        for cls in other.classes:
            if not self.derives_from(cls):
                return False
        return True

    converts_to = is_a


BIT = Type("bit")
INT = Type("int")
STRING = Type("string")
DAG = Type("dag")
# Of `?` alone, which fits anywhere and has no type of its own.
UNTYPED = Type("?")
ANY_RECORD = RecordType(())

_bits_types: dict[int, BitsType] = {}


def bits_type(width: int) -> BitsType:
    return _bits_types.get(width) or _bits_types.setdefault(width, BitsType(width))


def record_type(classes: Iterable[Class]) -> RecordType:
    key = tuple(sorted(classes, key=lambda cls: cls.name))
    if not key:
        return ANY_RECORD
    known = key[0].record_types
    return known.get(key) or known.setdefault(key, RecordType(key))


def common_type(first: Type, second: Type) -> Type | None:
    """The type that values of both can take, if there is one."""
    if first is second:
        return first
    if isinstance(first, RecordType) and isinstance(second, RecordType):
        shared: dict[Class, None] = {}
        seen = set()
        pending = list(first.classes)
        while pending:
            cls = pending.pop()
            if second.derives_from(cls):
                shared[cls] = None
            elif cls not in seen:
                seen.add(cls)
                pending += cls.parents
        return record_type(shared)
    if first.converts_to(second):
        return second
    if second.converts_to(first):
        return first
    if isinstance(first, ListType) and isinstance(second, ListType):
        element = common_type(first.element, second.element)
        return element and element.list
    return None
