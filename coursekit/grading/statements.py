"""Splitting a cell into top-level statements, with the global names that each one uses.

The names only choose what to run first. `answers.py` runs more when that is not enough.
"""

import ast
import re
import symtable
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager

from .notebooks import find_quoted_words

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_TRANSPARENT_CELL_MAGIC = re.compile(r"\A\s*%%(time|capture)[ \t]*\r?\n")
_BINDS_UNKNOWN_NAMES = re.compile(r"from \S+ import \*|from __future__|.*run_line_magic\('run',")
_CHECK_CALL = re.compile(r"\bcheck\('([\w-]+)'")
_INSTALL_COMMAND = re.compile(r"\b(pip3?|conda|mamba|uv)\b.*\b(install|uninstall|add|remove)\b")
_WARNINGS_LOCK = threading.Lock()


@dataclass(frozen=True)
class Statement:
    """Source code that IPython can run, and its effect on the global names."""

    source: str
    binds: frozenset[str] = frozenset()
    modifies: frozenset[str] = frozenset()
    """The names that it changes in place, or binds only on some paths."""
    reads: frozenset[str] = frozenset()
    quoted_words: frozenset[str] = frozenset()
    modules: tuple[str, ...] = ()
    """The modules that it imports, at any depth."""
    is_import: bool = False
    is_declaration: bool = False
    """It binds names, and has no other visible effect."""
    binds_unknown_names: bool = False


@lru_cache(maxsize=8192)  # Most cells are the same for every student of a class.
def parse_cell(source: str) -> tuple[Statement, ...]:
    """Split `source`. A cell that does not parse is one statement, left for IPython to judge."""
    # A SyntaxWarning about a student's code is not for the teacher's terminal.
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        try:
            statements = [
                _analyze_statement(node) for node in _split_checks(_parse_ipython(source))
            ]
        except SyntaxError, ValueError, RecursionError, MemoryError:
            statements = [_analyze_text(source, source)]
    return tuple(statement for statement in statements if statement)


def _parse_ipython(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        body = _TRANSPARENT_CELL_MAGIC.sub("", source)
        return ast.parse(TransformerManager().transform_cell(body))


def _split_checks(module: ast.Module) -> Iterator[ast.stmt]:
    """Yield the statements, with `if ck.check(...):` in two, since its body may be slow."""
    for node in module.body:
        if isinstance(node, ast.If) and (match := _CHECK_CALL.search(ast.unparse(node.test))):
            name = f"_passed_{match[1].replace('-', '_')}"
            yield ast.parse(f"{name} = {ast.unparse(node.test)}").body[0]
            node.test = ast.Name(name)
        yield node


def _analyze_statement(node: ast.stmt) -> Statement | None:
    source, nodes = ast.unparse(node), list(ast.walk(node))
    if source.startswith("get_ipython()."):
        strings = (part.value for part in nodes if isinstance(part, ast.Constant))
        return _analyze_text(source, " ".join(map(str, strings)))
    table = symtable.symtable(source, "<cell>", "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    modifies = {name for part in nodes if isinstance(part, ast.Global) for name in part.names}
    if not isinstance(node, _DEFINITIONS):
        modifies.update(_find_mutated_names(nodes))
    if isinstance(node, ast.Assign):
        # A comprehension's variables appear in the table of the enclosing scope.
        targets = (part for target in node.targets for part in ast.walk(target))
        binds &= {part.id for part in targets if isinstance(part, ast.Name)}
    elif not isinstance(node, (*_DEFINITIONS, *_IMPORTS, ast.AnnAssign)):
        binds, modifies = set(), modifies | binds
    return Statement(
        source,
        frozenset(binds),
        frozenset(modifies),
        frozenset(_find_global_reads(table)),
        find_quoted_words(source),
        tuple(_find_modules(nodes)),
        is_import=isinstance(node, _IMPORTS),
        is_declaration=bool(binds) and not modifies,
        binds_unknown_names=bool(_BINDS_UNKNOWN_NAMES.match(source)),
    )


def _analyze_text(source: str, text: str) -> Statement | None:
    """Estimate the names of a magic, a shell command or invalid code from its `text`."""
    if "\n" not in text.strip() and _INSTALL_COMMAND.search(text):
        return None  # Marking must not change the installed packages.
    assigned = re.findall(r"\bdef (\w+)|\b(\w+) *=(?!=)", text)
    return Statement(
        source,
        modifies=frozenset(function or variable for function, variable in assigned),
        reads=frozenset(re.findall(r"\w+", text)),
        quoted_words=find_quoted_words(text),
        binds_unknown_names=bool(_BINDS_UNKNOWN_NAMES.match(source)),
    )


def _find_global_reads(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _find_global_reads(child)


def _find_mutated_names(nodes: list[ast.AST]) -> Iterator[str]:
    """Yield the `x` of `x[i] = ...`, `x.a = ...` and `x.method(...)`."""
    for node in nodes:
        match node:
            case (
                ast.Expr(value=ast.Call(func=ast.Attribute(value=target)))
                | ast.Subscript(value=target, ctx=ast.Store())
                | ast.Attribute(value=target, ctx=ast.Store())
            ):
                while isinstance(target, ast.Subscript | ast.Attribute):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id


def _find_modules(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
