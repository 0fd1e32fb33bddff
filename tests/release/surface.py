"""The public surface of whichever Continuum is imported, as facts that must stay true.

A subject, such as `python continuum.ContinuumMemory.put`, has a set of facts, such as `0:content`.
A later release may add subjects and facts. It may not lose one, nor require a new argument.
"""

import dataclasses
import enum
import importlib
import inspect
import typing
from collections import defaultdict

MODULES = (
    "continuum",
    "continuum.graph",
    "continuum.integrations.langgraph",
    "continuum.integrations.openai_agents",
    "continuum.sync",
    "continuum.testing",
    "coordinator",
    "coordinator.apps.web",
    "coordinator.extraction",
    "coordinator.integrations.anthropic",
    "coordinator.integrations.pydantic_ai",
    "coordinator.sync",
)
# Users get these from a call. They never construct them.
_HANDLES = ("ContinuumMemory", "EventStream", "Graph", "Opening", "Transaction")
_PROTOCOLS = (
    *("__aenter__", "__aexit__", "__enter__", "__exit__", "__aiter__", "__anext__"),
    *("__iter__", "__next__", "__await__", "__call__", "__len__", "__bool__"),
)
_UNLISTED = (("websocket", "/api/events"), ("http", "/"), ("http", "/openapi.json"))
# The one fact that may go, and may not appear.
REQUIRED = "required:"


def _ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("continuum", "coordinator")


def _parameters(function):
    """`0:content` may be given first, `content=` by name, and `required:content` must be given."""
    parameters = inspect.signature(function).parameters.values()
    given = [parameter for parameter in parameters if parameter.name not in ("self", "cls")]
    for position, parameter in enumerate(given):
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield "*"
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield from _keywords(parameter.annotation)
        else:
            if parameter.kind is not parameter.KEYWORD_ONLY:
                yield f"{position}:{parameter.name}"
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                yield f"{parameter.name}="
            if parameter.default is parameter.empty:
                yield REQUIRED + parameter.name


def _keywords(annotation):
    """What `**arguments: Unpack[SomeTypedDict]` accepts."""
    if typing.get_origin(annotation) is not typing.Unpack:
        return ["**"]
    (typed_dict,) = typing.get_args(annotation)
    return [f"{name}=" for name in typed_dict.__annotations__]


def _fields(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return getattr(cls, "__struct_fields__", None) or getattr(cls, "_fields", ())


def _classes_in(annotation):
    if inspect.isclass(annotation) and _ours(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _classes_in(argument)


class _Python:
    def __init__(self):
        self.facts = defaultdict(set)
        self.described = set()
        self.reachable = []  # classes that a call returns or a field holds

    def function(self, subject, function):
        self.facts[subject].update(_parameters(function))
        waits = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        self.facts[subject].add("async" if waits else "sync")
        self.reachable += _classes_in(inspect.signature(function).return_annotation)

    def cls(self, subject, cls, *, exported):
        self.described.add(cls)
        facts = self.facts[subject]
        if issubclass(cls, enum.Enum):
            facts.update(f"{member.name}={member.value}" for member in cls)
            return
        if issubclass(cls, Exception):
            facts.update(f"is:{base.__name__}" for base in cls.__mro__[1:])
            return
        facts.update(f".{name}" for name in _fields(cls))
        for annotation in inspect.get_annotations(cls).values():
            self.reachable += _classes_in(annotation)
        if exported and cls.__name__ not in _HANDLES:
            facts.update(_parameters(cls))
        for base in filter(_ours, cls.__mro__):
            for name in vars(base):
                if not name.startswith("_") or name in _PROTOCOLS:
                    self.member(subject, cls, name)

    def member(self, subject, cls, name):
        self.facts[subject].add(f".{name}")
        member = getattr(cls, name)
        if not name.startswith("_") and (inspect.isfunction(member) or inspect.ismethod(member)):
            self.function(f"{subject}.{name}", member)


def python():
    """Exported names, with their parameters and fields, and those of what they return."""
    found = _Python()
    for module in map(importlib.import_module, MODULES):
        found.facts[f"python {module.__name__}"].update(module.__all__)
        for name in module.__all__:
            subject, value = f"python {module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                found.cls(subject, value, exported=True)
            elif inspect.isfunction(value):
                found.function(subject, value)
    while found.reachable:
        cls = found.reachable.pop()
        if cls not in found.described:
            found.cls(f"python result {cls.__name__}", cls, exported=False)
    return found.facts


def settings():
    from continuum import Settings

    return {"settings": {field.name for field in dataclasses.fields(Settings)}}


def commands():
    """Each command's arguments by position, and its flags. `--key=` takes a value."""
    from typer.main import get_command

    from coordinator.apps.cli.app import build

    facts = {}

    def describe(subject, command):
        facts[subject] = set(_flags(command))
        if hasattr(command, "list_commands"):
            context = command.context_class(command)
            for name in command.list_commands(context):
                describe(f"{subject} {name}", command.get_command(context, name))

    describe("command continuum", get_command(build()))
    return facts


def _flags(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, argument in enumerate(arguments):
        yield f"argument:{position}"
        if argument.nargs == -1:
            yield f"argument:{position}..."
        if argument.required:
            yield f"{REQUIRED}{position}"
    for option in command.params:
        if option in arguments:
            continue
        for flag in (*option.opts, *option.secondary_opts):
            yield flag if option.is_flag else f"{flag}="
            if option.multiple:
                yield f"{flag}=..."
        if option.required:
            yield REQUIRED + option.opts[0]


def _schema(schema, root, path, *, sent, inside=()):
    """The fields of a JSON schema, as dotted paths. For what a client `sent`, its choices too."""
    reference = schema.get("$ref")
    if reference in inside:
        return
    if reference:
        inside, schema = (*inside, reference), root
        for step in reference.split("/")[1:]:
            schema = schema[step]
    alternatives = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    if isinstance(schema.get("items"), dict):
        alternatives.append(schema["items"])
    for alternative in alternatives:
        yield from _schema(alternative, root, path, sent=sent, inside=inside)
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _schema(field, root, f"{path}.{name}", sent=sent, inside=inside)
    if sent:
        yield from (f"{path}={choice}" for choice in schema.get("enum", ()))
    if sent and "." not in path:
        yield from (f"{REQUIRED}{path}.{name}" for name in schema.get("required", ()))


def routes(coordinator):
    """Each route's parameters, and the fields of its body and of its reply."""
    from coordinator.apps.web import create_app

    app = create_app(coordinator)
    document = app.openapi()
    unlisted = {f"{kind}:{path}" for kind, path in _UNLISTED if _serves(app, kind, path)}
    return {"routes outside the schema": unlisted} | {
        f"route {method.upper()} {path}": set(_operation(operation, document))
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def _serves(app, kind, path):
    scope = {"type": kind, "path": path, "method": "GET", "root_path": "", "headers": []}
    return any(route.matches(scope)[0].name == "FULL" for route in app.routes)


def _operation(operation, document):
    for parameter in operation.get("parameters", ()):
        name = f"{parameter['in']}:{parameter['name']}"
        yield name
        yield from _schema(parameter.get("schema", {}), document, name, sent=True)
        if parameter.get("required"):
            yield REQUIRED + name
    for body in operation.get("requestBody", {}).get("content", {}).values():
        yield from _schema(body.get("schema", {}), document, "body", sent=True)
    for status, reply in operation["responses"].items():
        if status.startswith("2"):
            yield f"status:{status}"
            for body in reply.get("content", {}).values():
                yield from _schema(body.get("schema", {}), document, "reply", sent=False)


async def tools(coordinator):
    """The MCP server's tools with their arguments, and its resources."""
    from coordinator.apps.mcp.server import build

    server = build(coordinator, writable=True)
    facts = {"mcp resources": {str(each.uri) for each in await server.list_resources()}}
    for tool in await server.list_tools():
        schema = tool.input_schema
        facts[f"mcp tool {tool.name}"] = set(_schema(schema, schema, "input", sent=True))
    return facts


async def surface():
    """Every subject, with its facts."""
    from continuum import ContinuumMemory
    from coordinator import MemoryCoordinator

    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        served = routes(coordinator) | await tools(coordinator)
    return python() | settings() | commands() | served


def breaks(released, today):
    """What a program written against `released` would miss, as sentences."""
    for subject, facts in released.items():
        if subject not in today:
            yield f"{subject} is gone"
            continue
        for fact in sorted(set(facts) - set(today[subject])):
            if not fact.startswith(REQUIRED):
                yield f"{subject} has lost {fact}"
        for fact in sorted(set(today[subject]) - set(facts)):
            if fact.startswith(REQUIRED):
                yield f"{subject} now requires {fact.removeprefix(REQUIRED)}"
