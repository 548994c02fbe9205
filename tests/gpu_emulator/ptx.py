"""The parser turns the text of a PTX module into variables, functions and instructions."""

import re
from dataclasses import dataclass, field


class UnsupportedPtx(Exception):
    """The emulator cannot translate some PTX. The message quotes it."""


@dataclass(frozen=True)
class Type:
    """A PTX type, such as `s32` or `f16x2`."""

    name: str

    @property
    def element(self) -> "Type":
        return Type(self.name.removesuffix("x2"))

    @property
    def is_packed(self) -> bool:
        return self.name.endswith("x2")

    @property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf"))

    @property
    def is_signed(self) -> bool:
        return self.name.startswith("s")

    @property
    def width(self) -> int:
        """The width is in bits. A predicate is kept in a byte."""
        if self.name == "pred":
            return 8
        return int(self.element.name.lstrip("bfsu")) * (2 if self.is_packed else 1)

    @property
    def c_integer(self) -> str:
        """The C integer type that holds this type's bits."""
        return f"{'s' if self.is_signed else 'u'}{self.width}"


@dataclass
class Instruction:
    """One instruction, such as `@%p1 add.rn.f32 %f1, %f2, %f3`."""

    text: str
    guard: str | None  # %p1
    opcode: str  # add.rn.f32
    name: str  # add
    modifiers: list[str]  # rn
    types: list[Type]  # f32
    operands: list[str]  # %f1, %f2, %f3

    @property
    def type(self) -> Type:
        """The last type is that of the source operands."""
        return self.types[-1]

    def take(self, *choices: str) -> str | None:
        """This removes and returns the first modifier that is among the choices, if there is one.

        A modifier that nothing takes is an error, so that none is ever silently ignored.
        """
        for modifier in self.modifiers:
            if modifier in choices:
                self.modifiers.remove(modifier)
                return modifier
        return None

    def ignore(self, *choices: str) -> None:
        """This removes modifiers that make no difference when threads run one at a time."""
        self.modifiers = [each for each in self.modifiers if each not in choices]


@dataclass(frozen=True)
class Variable:
    """An array in some state space, a parameter, or a register."""

    space: str
    type: Type
    name: str
    length: int  # This is 0 for the shared array whose size is given at launch.
    initial: list[str]

    @property
    def size(self) -> int:
        return self.length * self.type.width // 8


@dataclass(frozen=True)
class Label:
    name: str


@dataclass
class Block:
    """The statements between two braces. Its variables and labels are its own."""

    statements: list["Variable | Label | Instruction | Block"] = field(default_factory=list)

    def walk(self):
        for statement in self.statements:
            yield from statement.walk() if isinstance(statement, Block) else [statement]


@dataclass(frozen=True)
class Function:
    name: str
    is_kernel: bool
    parameters: list[Variable]  # The arguments, and then the result if there is one.
    max_threads: int | None  # In a block, if the kernel declares a limit.
    body: Block | None  # This is None for a declaration.


@dataclass
class Module:
    variables: list[Variable] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


_TYPE = re.compile(r"pred|[bsu](8|16|32|64)|b128|f32|f64|b?f16(x2)?")
_SPACES = "reg", "param", "local", "shared", "global", "const"
_WITHOUT_EFFECT = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/
    | ^\s*\.(version|target|address_size|loc|file)\b[^\n]*
    | \.pragma\s+"[^"]*"\s*;
    | \.section\s+\.debug_\w+\s*\{[^}]*\}
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_FUNCTION = re.compile(
    r"""
    (\.(visible|extern|weak)\s+)* \.(?P<kind>entry|func) \s*
    (\((?P<result>[^)]*)\))? \s* (?P<name>[\w$]+) \s* (\((?P<arguments>[^)]*)\))?
    (?P<directives>[^;{]*) (?P<end>[;{])
    """,
    re.VERBOSE,
)
_JUMP_TABLE = re.compile(r"([\w$]+):\s*\.branchtargets\s([^;]*);")
_BRACE = re.compile(r"[{}]")
_LABEL = re.compile(r"([\w$]+)\s*:(?!:)")
_STATEMENT = re.compile(r"([^;]*);")
_SPACE = re.compile(r"\s*")


def parse(text: str) -> Module:
    return _Parser(_WITHOUT_EFFECT.sub("", text)).module()


def split_list(text: str) -> list[str]:
    """This splits at the commas that are outside brackets of any kind."""
    parts = re.findall(r"(?:\{[^}]*\}|\([^)]*\)|\[[^\]]*\]|[^,])+", text)
    return [part.strip() for part in parts if part.strip()]


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self._jump_tables: dict[str, str] = {}

    def module(self) -> Module:
        module = Module()
        while self._text[self._position :].strip():
            if header := self._accept(_FUNCTION):
                module.functions.append(self._function(header))
            else:
                module.variables += _variables(self._statement())
        return module

    def _accept(self, pattern: re.Pattern) -> re.Match | None:
        start = _SPACE.match(self._text, self._position).end()
        if found := pattern.match(self._text, start):
            self._position = found.end()
        return found

    def _statement(self) -> str:
        if found := self._accept(_STATEMENT):
            return " ".join(found[1].split())
        raise UnsupportedPtx(f"the PTX ends too early, at {self._text[self._position :][:80]!r}")

    def _function(self, header: re.Match) -> Function:
        declarations = split_list(header["arguments"] or "") + split_list(header["result"] or "")
        parameters = [each for text in declarations for each in _variables(text)]
        max_threads = None
        if limits := re.search(r"\.(?:max|req)ntid\s+([\d,\s]+)", header["directives"]):
            max_threads = 1
            for limit in split_list(limits[1]):
                max_threads *= int(limit)
        body = self._block() if header["end"] == "{" else None
        return Function(header["name"], header["kind"] == "entry", parameters, max_threads, body)

    def _block(self) -> Block:
        block = Block()
        while True:
            if brace := self._accept(_BRACE):
                if brace[0] == "}":
                    return block
                block.statements.append(self._block())
            elif table := self._accept(_JUMP_TABLE):
                self._jump_tables[table[1]] = "{" + " ".join(table[2].split()) + "}"
            elif label := self._accept(_LABEL):
                block.statements.append(Label(label[1]))
            elif (text := self._statement()).startswith("."):
                block.statements += _variables(text)
            elif text:
                block.statements.append(self._instruction(text))

    def _instruction(self, text: str) -> Instruction:
        found = re.fullmatch(r"(?:@(!?[%\w$]+) )?([\w.:]+) ?(.*)", text)
        if not found:
            raise UnsupportedPtx(f"the emulator cannot parse the PTX statement `{text}`")
        guard, opcode, rest = found.groups()
        name, *suffixes = opcode.replace("::cta", "").split(".")
        modifiers = [suffix for suffix in suffixes if not _TYPE.fullmatch(suffix)]
        types = [Type(suffix) for suffix in suffixes if _TYPE.fullmatch(suffix)]
        operands = [self._jump_tables.get(each, each) for each in split_list(rest)]
        return Instruction(text, guard, opcode, name, modifiers, types, operands)


def _variables(text: str) -> list[Variable]:
    """This reads a declaration, such as `.const .b8 table[2] = {1, 2}` or `.reg .b32 %r<9>`."""
    declaration, _, values = text.partition("=")
    declaration = re.sub(r"\.align\s+\d+", "", declaration)
    attributes = re.findall(r"\.(\w+)", declaration)
    spaces = [each for each in attributes if each in _SPACES]
    types = [Type(each) for each in attributes if _TYPE.fullmatch(each)]
    if not spaces or not types or {"v2", "v4"} & {*attributes}:
        raise UnsupportedPtx(f"the emulator does not know the PTX declaration `{text[:80]}`")
    initial = split_list(values.strip().strip("{}"))
    variables = []
    for item in split_list(re.sub(r"\.\w+", "", declaration)):
        name, count, length = re.fullmatch(r"([%\w$]+)\s*(?:<(\d+)>|\[(\d*)\])?", item).groups()
        elements = 1 if length is None else int(length or len(initial))
        names = [f"{name}{number}" for number in range(int(count))] if count else [name]
        variables += [Variable(spaces[0], types[0], each, elements, initial) for each in names]
    return variables
