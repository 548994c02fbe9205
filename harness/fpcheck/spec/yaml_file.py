"""Reads the YAML that people type into typed entries."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from typing import Any, ClassVar, TypeVar

import msgspec
import yaml

from fpcheck.errors import UsageError, unknown_name
from fpcheck.storage import read_limited

Schema = TypeVar("Schema", bound=msgspec.Struct)


MAX_BYTES, MAX_NESTING, MAX_VALUES = 1 << 20, 16, 50_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text. YAML's own guesses misread 1e-3, 0x1p-3, 010 and version 2.10."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        start: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        """An alias counts for all that it stands for, since a few can stand for billions."""
        self._depth, before, mark = self._depth + 1, self._values, self.get_mark()
        if self._depth > MAX_NESTING:
            raise yaml.MarkedYAMLError(None, None, f"nested over {MAX_NESTING} deep", mark)
        node = super().compose_node(parent, index)
        self._values = before + self._sizes.setdefault(id(node), self._values - before + 1)
        if self._values > MAX_VALUES:
            raise yaml.MarkedYAMLError(None, None, f"more than {MAX_VALUES:,} values", mark)
        self._depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [str(key.value).lower() for key, _ in node.value]
        firsts: dict[str, int] = {}
        for index, key in enumerate(keys):
            if firsts.setdefault(key, index) != index:
                problem = f"the key {key!r} is given twice; is a '-' missing before an entry?"
                raise yaml.MarkedYAMLError(None, None, problem, node.value[index][0].start_mark)
        mapping = super().construct_mapping(node, deep)
        return {str(key).lower(): value for key, value in mapping.items() if value is not None}


def read_yaml(path: Traversable) -> Any:
    try:
        return yaml.load(read_limited(path, MAX_BYTES), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = '; write a lone * in quotes, "*"' if "alias" in str(error.context) else ""
        raise UsageError(f"{path}, line {line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise UsageError(f"{path} cannot be read as YAML: {error}") from None


def convert(data: Any, schema: type[Schema]) -> Schema:
    if not isinstance(data, dict):
        raise UsageError(f"expected keys such as {', '.join(schema.__struct_fields__[:3])}")
    for key in data:
        if key not in schema.__struct_fields__:
            raise unknown_name("key", key, schema.__struct_fields__)
    try:
        return msgspec.convert(data, schema, strict=False)
    except msgspec.ValidationError as error:
        message = re.sub(r"Object missing required field (`\w+`)", r"\1 is missing", str(error))
        raise UsageError(message.replace("$.", "")) from None


@contextmanager
def located(where: str) -> Iterator[None]:
    """Prefix a usage error with the file, entry or option that caused it."""
    try:
        yield
    except UsageError as error:
        raise type(error)(f"{where}: {error}") from None


def names(value: str | list[str]) -> list[str]:
    """A list, one name, or names with commas between them."""
    items = [value] if isinstance(value, str) else value
    return [name.strip() for item in items for name in item.split(",") if name.strip()]


def truth(text: str) -> bool:
    try:
        return yaml.SafeLoader.bool_values[text.lower()]
    except KeyError:
        raise UsageError(f"expected true or false, not {text!r}") from None
