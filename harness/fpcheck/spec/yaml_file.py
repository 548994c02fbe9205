"""Reads hand-written YAML into typed entries, and names the line of every error."""

import re
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import Any, ClassVar, TypeVar

import msgspec
import yaml

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.storage import read_limited

Schema = TypeVar("Schema", bound=msgspec.Struct)

MAX_BYTES, MAX_NESTING, MAX_VALUES = 1 << 20, 16, 50_000


def _yaml_error(text: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, text, mark)


class _TextLoader(yaml.SafeLoader):
    """A loader that leaves scalars as text, since YAML misreads 1e-3, 0x1p-3, 010 and 2.10."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        start: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        """Compose a node within the size limits. An alias counts for all that it expands to."""
        self._depth += 1
        before, mark = self._values, self.get_mark()
        if self._depth > MAX_NESTING:
            raise _yaml_error(f"nested over {MAX_NESTING} deep", mark)
        node = super().compose_node(parent, index)
        size = self._sizes.setdefault(id(node), self._values - before + 1)
        self._values = before + size
        if self._values > MAX_VALUES:
            raise _yaml_error(f"more than {MAX_VALUES:,} values", mark)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Compose a mapping, and check its keys as typed, before `<<` merges others in."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _yaml_error("a key must be a name, not a list or a mapping", key.start_mark)
            if value.tag.endswith(":null"):
                problem = _no_value_message(key.value, in_braces=bool(node.flow_style))
                raise _yaml_error(problem, key.start_mark)
            if (name := key.value.lower()) in seen:
                problem = f"the key {name!r} is given twice; is a '-' missing before an entry?"
                raise _yaml_error(problem, key.start_mark)
            seen.add(name)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # A wrong tag, as in `!!int x`.
            tag = node.tag.rpartition(":")[2]
            raise _yaml_error(
                f"{node.value!r} is no {tag}; remove the tag", node.start_mark
            ) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        return {str(key).lower(): value for key, value in mapping.items()}


def _no_value_message(key: str, in_braces: bool) -> str:
    """The message for a key with no value, which is often part of another key's value."""
    if ":" in key:
        return f"{key!r} needs a space after its colon, as in {key.replace(':', ': ', 1)!r}"
    if in_braces and key[:1].isdigit():
        return f"a comma cuts {key!r} off from the value before it; write decimals with a point"
    advice = f"the key {key!r} has no value; give it one, or delete the key"
    if in_braces:
        advice += ". Within { }, a value that holds a comma needs quotes or [ ]"
    return advice


@dataclass(frozen=True)
class Section:
    """A whole file, or a part of one, with the lines that it was read from."""

    value: Any
    node: yaml.Node | None  # None for an empty file.
    file: str
    entry: int | None = None  # Its number, if it is an entry of a list.

    def line(self, key: str | None = None) -> int:
        """The line of a key, or else that on which the section starts."""
        node = self._key_and_value(key)[0] or self.node
        return node.start_mark.line + 1 if node else 1

    def where(self, key: str | None = None) -> str:
        place = f"{self.file}, line {self.line(key)}"
        return f"{place}, entry {self.entry}" if self.entry else place

    def at(self, key: str | None = None) -> AbstractContextManager[None]:
        """A context that prefixes usage errors with the file and line of a key."""
        return located(self.where(key))

    def __getitem__(self, key: str) -> "Section":
        return Section(self.value[key], self._key_and_value(key)[1], self.file, self.entry)

    def entries(self) -> list["Section"]:
        """The items of a section that is a list."""
        items = zip(self.value, self.node.value if self.node else (), strict=True)
        return [Section(*item, self.file, number) for number, item in enumerate(items, start=1)]

    def convert(self, schema: type[Schema]) -> Schema:
        """The section as an instance of `schema`, with its keys' names and types checked."""
        fields = schema.__struct_fields__
        if not isinstance(self.value, dict):
            raise UsageError(
                f"{self.where()}: expected keys such as {', '.join(fields[:3])}, "
                "each with a colon and a space after it"
            )
        for key in self.value:
            if key not in fields:
                raise UsageError(f"{self.where(key)}: {unknown_name('key', key, fields)}")
        try:
            return msgspec.convert(self.value, schema, strict=False)
        except msgspec.ValidationError as error:
            message = re.sub(r"Object missing required field (`\w+`)", r"\1 is missing", str(error))
            culprit = re.search(r"`\$\.(\w+)", message)
            where = self.where(culprit[1] if culprit else None)
            raise UsageError(f"{where}: {message.replace('$.', '')}") from None

    def _key_and_value(self, key: str | None) -> tuple[yaml.Node | None, yaml.Node | None]:
        pairs = self.node.value if key and isinstance(self.node, yaml.MappingNode) else []
        # Keys that were merged in come first, and the mapping's own override them.
        return next((pair for pair in pairs[::-1] if pair[0].value.lower() == key), (None, None))


def read_yaml(path: Traversable) -> Section:
    content = read_limited(path, MAX_BYTES)
    try:
        loader = _TextLoader(content)
        node = loader.get_single_node()
        return Section(node and loader.construct_document(node), node, str(path))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}, line {line}: {error.problem}{_hint(error)}") from None
    except yaml.reader.ReaderError as error:
        # The position counts characters if the text could be decoded, and otherwise bytes.
        if error.encoding == "unicode":
            line = content.decode(errors="replace").count("\n", 0, error.position) + 1
        else:
            line = content.count(b"\n", 0, error.position) + 1
        raise UsageError(f"{path}, line {line}: {error.reason}; save it as UTF-8 text") from None


def _hint(error: yaml.MarkedYAMLError) -> str:
    context, problem = str(error.context), str(error.problem)
    if "alias" in context:
        return '; write a lone * in quotes, "*"'
    if "single document" in context:
        return "; a file holds one, so delete this line's ---"
    if "mapping values are not allowed" in problem:
        return "; check the indentation, and put quotes around a value that holds a colon"
    if "'\\t'" in problem:
        return "; YAML takes spaces, not tabs"
    start, end = error.context_mark, error.problem_mark
    if start and end and start.line < end.line:
        return f" ({context} that starts on line {start.line + 1})"
    return ""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Prefix a usage error with the file, entry or option that caused it."""
    try:
        yield
    except UsageError as error:
        raise type(error)(f"{where}: {error}") from None


def names(value: str | list[str]) -> list[str]:
    """The names in a string or a list of strings, split at the commas outside parentheses."""
    items = [value] if isinstance(value, str) else value
    parts = (name.strip() for item in items for name in re.split(r",(?![^()]*\))", item))
    return [name for name in parts if name]


def required_names(key: str, value: str | list[str]) -> list[str]:
    """The names in a key's value, as `names` gives them. There must be at least one."""
    if not (found := names(value)):
        raise UsageError(f"`{key}` names nothing, so the entry would never apply")
    return found


def is_bool(text: str) -> bool:
    return text.lower() in yaml.SafeLoader.bool_values


def parse_bool(text: str) -> bool:
    if not is_bool(text):
        raise UsageError(f"expected true or false, not {text!r}")
    return yaml.SafeLoader.bool_values[text.lower()]
