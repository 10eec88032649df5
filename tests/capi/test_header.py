"""The header, the library's exports and Python's table say the same, and still say all that the
first header did.
"""

import ctypes
import re
from pathlib import Path

import keyferry
import pytest
from capi.hosts import BINDINGS, HEADER, LIBRARY, STRICT, compiled, execute

ABI = keyferry._abi


def parsed(header):
    """The functions, the structs with their fields, the other types and the constants, without
    comments.
    """
    code = re.sub(r"//.*", "", header.read_text())
    constants = dict(re.findall(r"^#define (KF_\w+) (-?\d+)$", code, re.MULTILINE))
    code = " ".join(re.sub(r"^#(.*\\\n)*.*", "", code, flags=re.MULTILINE).split())
    bodies = re.findall(r"typedef struct (\w+) \{(.*?)\}", code)
    structs = {name: [field.strip() for field in body.split(";")[:-1]] for name, body in bodies}
    statements = [line.strip() for line in re.sub(r'extern "C" \{|\{.*?\}', "", code).split(";")]
    types = {line for line in statements if line.startswith("typedef")}
    functions = {
        re.search(r"(\w+)\(", line)[1]: line
        for line in statements
        if "(" in line and line not in types
    }
    return functions, structs, types, constants


FUNCTIONS, STRUCTS, TYPES, CONSTANTS = parsed(HEADER)


def test_the_library_exports_exactly_the_functions_of_the_header():
    exported = execute(
        "nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY
    ).stdout.split()
    assert sorted(exported) == sorted(FUNCTIONS)


@pytest.mark.parametrize(
    ("compiler", "header"),
    [
        ("cc -std=c99 -xc", HEADER),
        ("c++ -std=c++11 -xc++", HEADER),
        ("c++ -std=c++11 -xc++", BINDINGS / "cpp/keyferry.hpp"),
    ],
)
def test_headers_compile_without_warnings(compiler, header):
    source = (
        f'#include "{header}"\nkf_node node = KF_NODE_INIT;\nkf_material material = '
        "KF_MATERIAL_INIT;\nkf_material_maps maps = KF_MATERIAL_MAPS_INIT;\n"
    )
    execute(*compiler.split(), *STRICT, f"-I{HEADER.parent}", "-fsyntax-only", "-", input=source)


def test_all_that_the_first_header_declared_still_stands():
    functions, structs, types, constants = parsed(Path(__file__).parent / "abi1/keyferry.h")
    assert len(functions) > 50 and len(structs) > 10 and len(constants) > 20
    assert (
        functions.items() <= FUNCTIONS.items()
        and types <= TYPES
        and constants.items() <= CONSTANTS.items()
    )
    assert {name: STRUCTS[name][: len(fields)] for name, fields in structs.items()} == structs


def test_python_declares_every_function_as_the_header_does():
    scalars = {
        "double": ctypes.c_double,
        "size_t": ctypes.c_size_t,
        "int32_t": ctypes.c_int32,
        "void": None,
    }
    scalars |= {"kf_status": ctypes.c_int32} | dict.fromkeys(
        ["uint32_t", "kf_up", "kf_owner"], ctypes.c_uint32
    )
    declared = {}
    for name, line in FUNCTIONS.items():
        returned, parameters = line.removesuffix(")").split(f"{name}(")
        kinds = [returned, *(part for part in parameters.split(",") if part != "void")]
        declared[name] = [
            "pointer" if "*" in kind else scalars.get(kind.split()[0], "pointer") for kind in kinds
        ]
    table = {
        name: [k if k in scalars.values() else "pointer" for k in kinds]
        for name, kinds in ABI.FUNCTIONS.items()
    }
    assert table == declared


def test_python_lays_out_every_struct_as_the_compiler_does(tmp_path):
    structs = [kind for kind in ABI.Sized.__subclasses__()]
    assert {kind.__name__ for kind in structs} == set(STRUCTS) - {"kf_plugin", "kf_plugin_call"}
    facts = [f"sizeof({kind.__name__}) == {ctypes.sizeof(kind)}" for kind in structs]
    for kind in structs:
        for name, _ in kind._fields_:
            facts.append(f"offsetof({kind.__name__}, {name}) == {getattr(kind, name).offset}")
            facts.append(f"sizeof({kind.__name__}::{name}) == {getattr(kind, name).size}")
    source = tmp_path / "layout.cpp"
    lines = [f'static_assert({fact}, "");' for fact in facts]
    source.write_text("\n".join(["#include <keyferry.h>", *lines, "int main() {}"]))
    compiled(source, tmp_path)


def test_python_has_the_constants_of_the_header():
    tables = {
        "UP": ABI.UPS,
        "PLACEMENT": ABI.PLACEMENTS,
        "ALPHA": ABI.ALPHAS,
        "PROPERTY": ABI.PROPERTIES,
    }
    tables |= {"INTERPOLATION": ABI.INTERPOLATIONS, "EASING": ABI.EASINGS, "OWNER": ABI.OWNERS}
    tables |= {"WRAP": ABI.WRAPS, "CHANNEL": ABI.CHANNELS, "SEVERITY": ABI.SEVERITIES}
    known = {
        f"KF_{kind}_{name.upper()}": i
        for kind, names in tables.items()
        for i, name in enumerate(names)
    }
    plain = ["OK", "FAILED", "INVALID", "CANCELLED", "INTERNAL", "NONE", "ABI_VERSION"]
    known |= {f"KF_{name}": getattr(ABI, name) for name in plain}
    assert known == {
        name: int(value) for name, value in CONSTANTS.items() if name != "KF_PLUGIN_VERSION"
    }
