"""C++ signatures that ODS spells as dags: those of builders and of interface methods."""

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import Method, Parameter


def builder_parameters(builder: Record, owner: Record) -> tuple[Parameter, ...]:
    """A builder's `dagParams`. A parameter with no name has an empty one."""
    dag = builder.dag("dagParams")
    if not isinstance(dag.operator, Record) or dag.operator.name != "ins":
        raise EmitterError(
            "this builder's parameters do not open with 'ins'", builder, hint='write (ins "CppType":$name, ...)'
        )
    parameters: list[Parameter] = []
    for number, (value, name) in enumerate(dag.arguments, 1):
        subject = f"the builder parameter ${name}" if name else f"parameter {number} of a builder"
        if isinstance(value, str):
            parameter = Parameter(value, name or "")
        elif isinstance(value, Record) and value.is_a("CArg"):
            parameter = Parameter(value.string("type"), name or "", value.optional_string("defaultValue") or None)
        else:
            hint = 'write "CppType":$name, or CArg<"CppType", "default">:$name'
            raise EmitterError(f"{subject} is not given a C++ type", owner, hint=hint)
        if parameters and parameters[-1].default and not parameter.default:
            message = f"{subject} has no default, but the one before it has, which C++ forbids"
            raise EmitterError(message, owner, hint="move it ahead of those with defaults, or give it one with CArg")
        parameters.append(parameter)
    return tuple(parameters)


def interface_methods(interface: Record, *, const: bool) -> tuple[list[Method], list[str]]:
    """The interface methods that the user of a trait defines, and the names of those left to their defaults.

    Only a `Declare...InterfaceMethods` has any.
    """
    declared: list[Method] = []
    inherited: list[str] = []
    if not interface.is_a("DeclareInterfaceMethods"):
        return declared, inherited
    overridden = interface.strings("alwaysOverriddenMethods")
    for method in interface.records("methods"):
        name, is_static = method.string("name"), method.is_a("StaticInterfaceMethod")
        if method.optional_string("body"):
            continue
        if method.optional_string("defaultBody") and name not in overridden:
            inherited.append(name)
            continue
        parameters = [Parameter(str(value), label or "") for value, label in method.dag("arguments").arguments]
        returns = method.string("returnType")
        declared.append(Method(returns, name, parameters, static=is_static, const=const and not is_static))
    return declared, list(dict.fromkeys(inherited))
