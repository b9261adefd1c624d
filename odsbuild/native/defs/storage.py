"""The storage class, through which the context makes each value of a type or an attribute unique."""

from odsbuild.native.cpp import CppClass, Method, Parameter, declarator, lines, namespace
from odsbuild.native.defs.model import AttrOrTypeDef
from odsbuild.native.templates import substitute


def storage_type(definition: AttrOrTypeDef) -> str:
    if not definition.params:
        return f"{definition.flavor.value_class}Storage"
    return f"{definition.storage.namespace}::{definition.storage.name}"


def storage_declaration(definition: AttrOrTypeDef) -> str:
    if not definition.params or not definition.storage.is_generated:
        return ""
    return namespace(definition.storage.namespace, f"struct {definition.storage.name};")


def storage_definition(definition: AttrOrTypeDef) -> str:
    params, storage = definition.params, definition.storage
    if not params or not storage.is_generated:
        return ""
    key = [Parameter("const KeyTy &", "odsKey")]
    key_fields = [f"std::get<{index}>(odsKey)" for index in range(len(params))]
    comparisons = (f"({param.equals(param.name, field, {})})" for param, field in zip(params, key_fields, strict=True))

    struct = CppClass(storage.name, [f"{definition.flavor.value_class}Storage"], keyword="struct")
    struct.declare(f"using KeyTy = std::tuple<{', '.join(param.cpp_type for param in params)}>;")
    fields = [Parameter(param.cpp_type, param.name) for param in params]
    initializers = [f"{param.name}(std::move({param.name}))" for param in params]
    struct.add(Method("", storage.name, fields, "", inline=True, initializers=initializers))
    as_key = f"return KeyTy({', '.join(param.name for param in params)});"
    struct.add(Method("KeyTy", "getAsKey", [], as_key, const=True, inline=True))
    struct.add(Method("bool", "operator==", key, f"return {' && '.join(comparisons)};", const=True, inline=True))
    hashed = f"return ::llvm::hash_combine({', '.join(key_fields)});"
    struct.add(Method("::llvm::hash_code", "hashKey", key, hashed, static=True, inline=True))
    struct.add(_construct(definition, key_fields))
    struct.declare(lines(f"{declarator(param.cpp_type, param.name)};" for param in params))
    return namespace(storage.namespace, struct.declaration())


def _construct(definition: AttrOrTypeDef, key_fields: list[str]) -> Method:
    name, params = definition.storage.name, definition.params
    body = lines(
        (f"auto {param.name} = std::move({field});" for param, field in zip(params, key_fields, strict=True)),
        (
            substitute(param.allocator, {"_allocator": "allocator", "_dst": param.name, "_self": param.name})
            for param in params
        ),
        f"return new (allocator.allocate<{name}>()) {name}({', '.join(f'std::move({p.name})' for p in params)});",
    )
    arguments = [
        Parameter(f"{definition.flavor.value_class}StorageAllocator &", "allocator"),
        Parameter("KeyTy &&", "odsKey"),
    ]
    is_by_hand = definition.storage.has_custom_constructor
    return Method(f"{name} *", "construct", arguments, None if is_by_hand else body, static=True, inline=True)
