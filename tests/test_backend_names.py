"""Code asks a back end what it can do. Its name is only ever a default, or looked up."""

import ast
import re

import pytest

from dc_gym.backend import BACKENDS
from tests.helpers import ROOT

PACKAGE = ROOT / "dc_gym"
# Where "mininet" means the Python package.
LIBRARY = re.compile(r"find_spec\(|library_version|^_LIBRARIES")


def offences(source):
    """The lines that spell a back end's name other than as a default, or that compare one."""
    nodes, allowed = list(ast.walk(ast.parse(source))), set()
    compared = {
        part for n in nodes if isinstance(n, ast.Compare) for part in (n.left, *n.comparators)
    }
    for node in nodes:
        if isinstance(node, ast.Constant) and node.value == "flow" and node not in compared:
            allowed.add(node)  # also a field of sockets, and a kind of ECMP
        elif isinstance(node, ast.arguments):
            allowed |= {*node.defaults, *node.kw_defaults}
        elif isinstance(node, ast.AnnAssign):  # a field's default
            allowed.add(node.value)
        elif isinstance(node, ast.Call | ast.Assign) and LIBRARY.search(ast.unparse(node)):
            allowed |= {part for part in ast.walk(node) if getattr(part, "value", 0) == "mininet"}
        elif isinstance(node, ast.Compare) and "co_varnames" in ast.unparse(node.left):
            allowed |= {*node.comparators}  # the name of a function's parameter
    return [
        node.lineno
        for node in nodes
        if (isinstance(node, ast.Constant) and node.value in BACKENDS and node not in allowed)
        or (isinstance(node, ast.Compare) and re.search("[EI]MULATOR|_ENGINE", ast.unparse(node)))
    ]


def test_no_code_compares_a_back_ends_name():
    sources = set(PACKAGE.rglob("*.py")) - {PACKAGE / "backend.py"}
    found = {path: lines for path in sources if (lines := offences(path.read_text()))}
    assert len(sources) > 100 and not found


def test_no_page_compares_a_back_ends_name():
    pages = [*PACKAGE.rglob("*.j2"), *PACKAGE.rglob("*.js")]
    quoted = re.compile(rf"""["']({"|".join(BACKENDS)})["']""")
    assert pages and not [path for path in pages if quoted.search(path.read_text())]


@pytest.mark.parametrize(
    "code", ["a == 'sim'", "'flow' == a", "{'mininet': 1}[a]", "a != SIMULATOR.name"]
)
def test_the_search_finds_a_comparison(code):
    assert offences(f"def f(a='sim'):\n    return {code}") == [2]
