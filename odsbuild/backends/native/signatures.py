"""C++ signatures that ODS spells as dags: those of builders and of interface methods."""

from odsbuild.backends.native.cpp import Method, Parameter
from odsbuild.backends.python.context import EmitterError
from odsbuild.tablegen.records import Record


def builder_parameters(builder: Record, owner: Record) -> tuple[Parameter, ...]:
    """A builder's `dagParams`. A parameter with no name has an empty one."""
    dag = builder.dag("dagParams")
    if not isinstance(dag.operator, Record) or dag.operator.name != "ins":
        raise EmitterError("expected 'ins' in builders", builder)
    parameters: list[Parameter] = []
    for value, name in dag.arguments:
        if isinstance(value, str):
            parameter = Parameter(value, name or "")
        elif isinstance(value, Record) and value.is_a("CArg"):
            parameter = Parameter(value.string("type"), name or "", value.optional_string("defaultValue") or None)
        else:
            raise EmitterError("Builder DAG arguments must be either strings or defs which inherit from CArg", owner)
        if parameters and parameters[-1].default and not parameter.default:
            message = "expected an argument with default value after other arguments with default values"
            raise EmitterError(message, owner)
        parameters.append(parameter)
    return tuple(parameters)


def interface_methods(interface: Record, *, const: bool) -> tuple[list[Method], list[str]]:
    """For a `Declare...InterfaceMethods`: the methods that its user defines, and the names of those left to their
    defaults. For any other trait there are none."""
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
