"""Prints the names and signatures of `odsbuild.api`, one fact a line. It runs in the installation being described."""

import inspect

from odsbuild import api

PROTOCOLS = {"__contains__", "__getitem__", "__iter__", "__len__"}
# Users call these. The other classes come from odsbuild, so their constructors are not public.
CONSTRUCTED = {"EmitterError", "OdsbuildError"}


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at {position}"
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.name}="
        if parameter.default is not parameter.empty:
            yield f"{name} defaults {parameter.name} to {parameter.default!r}"
    required = [p.name for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    yield f"{name} requires ({', '.join(required)})"


def facts(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    elif inspect.isclass(value):
        if name in CONSTRUCTED:
            yield from parameters(name, value.__init__)
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-1] if is_public(base))
        for base in value.__mro__:
            if base.__module__ != "builtins":
                for member in {*vars(base), *inspect.get_annotations(base)}:
                    if not member.startswith("_") or member in PROTOCOLS:
                        yield from facts(f"{name}.{member}", getattr(value, member, None))


def is_public(base):
    return base.__module__ == "builtins" or base.__name__ in api.__all__


for exported in api.__all__:
    print(*facts(exported, getattr(api, exported)), sep="\n")
