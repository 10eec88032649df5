"""What a model's Lua may and may not do."""

import os
import subprocess
import sys

import pytest
from support import BUILD, ROOT, convert, diagnostics
from tpf.game import gltf_json, load, save

FOR_EVER = "while true do end"
REFUSED = {
    "loop": (FOR_EVER, "tpf-lua-limit", "runs too long"),
    "pcall": (
        f"while true do pcall(function() {FOR_EVER} end) end",
        "tpf-lua-limit",
        "runs too long",
    ),
    "handler": (
        f"xpcall(function() {FOR_EVER} end, function() {FOR_EVER} end)",
        "tpf-lua-limit",
        "runs too long",
    ),
    "metamethod": (
        f"return setmetatable({{}}, {{ __index = function() {FOR_EVER} end }}).x",
        "tpf-lua-limit",
        "too long",
    ),
    "pattern": ('("a"):rep(99):find(("a*"):rep(30) .. "b")', "tpf-lua-limit", ""),
    "search": ('("a"):rep(1e6):find(("a"):rep(1e3) .. "b", 1, true)', "tpf-lua-limit", ""),
    "long list": (
        "table.insert(setmetatable({}, { __len = function() return 2^31 - 2 end }), 1, 0)",
        "tpf-lua-limit",
        "",
    ),
    "tables": ("local t = {} while true do t = { t, t, t } end", "tpf-lua-limit", "memory"),
    "doubling": (
        'local s = "x" while true do pcall(function() s = s .. s end) end',
        "tpf-lua-limit",
        "memory",
    ),
    "rep": ('local s = ("x"):rep(2^30)', "tpf-lua-limit", "memory"),
    "branches": ("local a = " + "a or " * 20_000 + "1", "tpf-lua-limit", "branches"),
    "cycle": (
        "local t = {} t.lods = t function data() return t end",
        "tpf-lua-limit",
        "contains itself",
    ),
    "deep": (
        "local t = {} for i = 1, 1e5 do t = { t } end function data() return t end",
        "tpf-lua-limit",
        "too deep",
    ),
    "shared": (
        "local t = {} for i = 1, 60 do t = { t, t } end function data() return t end",
        "tpf-lua-limit",
        "too large",
    ),
    "recursion": ("local function f() return 1 + f() end f()", "tpf-lua-", ""),
    "nesting": ("local t = " + "{" * 5000 + "}" * 5000, "tpf-lua-error", "levels"),
    "os": ("os.time()", "tpf-lua-forbidden", "os.time"),
    "io": ('io.open("made.txt", "w")', "tpf-lua-forbidden", "io.open"),
    "caught": ("pcall(function() return os.clock() end)", "tpf-lua-forbidden", "os.clock"),
    "required": ('require("io").write("x")', "tpf-lua-forbidden", "io.write"),
    "coroutine": (
        f"coroutine.wrap(function() {FOR_EVER} end)()",
        "tpf-lua-forbidden",
        "coroutine.wrap",
    ),
    "finalizer": (
        f"setmetatable({{}}, {{ __gc = function() {FOR_EVER} end }})",
        "tpf-lua-forbidden",
        "finalizer",
    ),
    "load": ('load("return 1")()', "tpf-lua-forbidden", "load"),
    "dofile": ('dofile("model.mdl")', "tpf-lua-forbidden", "dofile"),
    "debug": ("debug.sethook()", "tpf-lua-forbidden", "debug.sethook"),
    "dump": ("string.dump(print)", "tpf-lua-forbidden", "string.dump"),
    "bytecode": ("\x1bLuaR\0\1\4\10", "tpf-lua-forbidden", "bytecode"),
    "no data": ("local x = 1", "tpf-lua-error", "no function data()"),
}


@pytest.mark.parametrize(("source", "code", "words"), REFUSED.values(), ids=REFUSED)
def test_a_hostile_model_is_refused_with_its_reason(tmp_path, source, code, words):
    file = convert(save(tmp_path / "model.mdl", source), tmp_path / "out.glb", status=1)
    (problem,) = file["diagnostics"]
    assert (
        problem["code"].startswith(code)
        and words in problem["message"]
        and "model.mdl" in problem["message"]
    )
    assert [path.name for path in tmp_path.iterdir()] == ["model.mdl"]


@pytest.mark.parametrize("line", ["x = = 1", "x = nothing.y", "x = os.time()"])
def test_a_mistake_is_shown_in_its_line(tmp_path, line):
    file = convert(
        save(tmp_path / "model.mdl", f"local t = {{ a = 1 }}\n\n{line}\n"),
        tmp_path / "out.glb",
        status=1,
    )
    assert (
        file["diagnostics"][0]["location"]["line"],
        file["diagnostics"][0]["location"]["excerpt"],
    ) == (3, line)


def named(path, expressions, preamble=""):
    """A model with one node for each expression, named by its values."""
    show = """local function show(...)
        local t = table.pack(...)
        for i = 1, t.n do t[i] = tostring(t[i]) end
        return '=' .. table.concat(t, '|')
    end"""
    nodes = "".join(
        f"{{ name = {index} .. show({expression}) }},\n"
        for index, expression in enumerate(expressions)
    )
    return save(
        path,
        f"{show}\n{preamble}\n"
        + (
            f"function data() return {{ lods = {{ {{ node = {{ children = {{ {nodes} }} }} "
            f"}} }} }} end"
        ),
    )


def names(path):
    convert(path, path.with_suffix(".glb"))
    return [node["name"] for node in gltf_json(path.with_suffix(".glb"))["nodes"][1:]]


def test_the_counted_library_agrees_with_plain_lua(tmp_path):
    texts = ["", "a/b.c/door_12.msh", "  (x (y) z) = 'q''r' ", "aab^$a]-"]
    patterns = [
        "",
        ".",
        "%d+",
        "^a",
        "a-b",
        "a?b*$",
        "(.-)([^/]-)%.?([^%.]*)$",
        "%b()",
        "%f[%w]%w+",
        "()a()",
        "(['\"])(.-)%1",
    ]
    patterns += ["^%s*(.-)%s*$", "[]a-c]", "[^%a]", "b^", "%$", "((a)(a))", "$a"]
    calls = [
        "s:find(p)",
        "s:find(p, -4)",
        "s:find(p, 2, true)",
        "s:match(p, 3)",
        "s:find(p, 99)",
        "all(s:gmatch(p))",
    ]
    calls += [
        "s:gsub(p, '<%0%1%%>')",
        "s:gsub(p, string.upper, 2)",
        "s:gsub(p, { a = 1, b = false })",
    ]
    preamble = (
        "local function all(next) local t = {} for a in next do t[#t + 1] = a end return "
        "table.unpack(t) end"
    )
    expressions = [
        f"(function(s, p) return {call} end)([=[{text}]=], [=[{pattern}]=])"
        for text in texts
        for pattern in patterns
        for call in calls
    ]
    expressions += [
        "(function(t) table.insert(t, 2, 9) table.insert(t, 7) "
        "return table.remove(t, 1), table.remove(t), table.unpack(t) end) { 1, 2 }",
        "(function(t) table.sort(t, function(a, b) return a > b end) "
        "return table.remove({}), table.unpack(t) end) { 2, 3, 1 }",
        "next({}), next { a = 1 }",
        "xpcall(error, function(e) return e .. '!' end, 'x', 0)",
        "('%5.2f %s %q'):format(1, true, 'a'), ('ab'):rep(2, '-'), (''):rep(9), "
        "math.pow(2, 3), bit32.band(6, 3)",
    ]
    path = named(tmp_path / "model.mdl", expressions, preamble)
    assert names(path) == [node["name"] for node in load(path)["lods"][0]["node"]["children"]]


def test_nothing_varies_between_runs(tmp_path):
    keys = (
        "(function(t) local s = '' for k in pairs(t) do s = s .. k end for k in next, t do "
        "s = s .. k end return s end)"
    )
    path = named(
        tmp_path / "model.mdl",
        [keys + "{ q = 1, b = 1, z = 1, a = 1, 7 }", "{}, ('%s'):format(print), math.random(1e6)"],
    )
    first = names(path)
    assert first[0] == "0=1abqz1abqz"
    assert names(path) == first


def test_the_built_in_modules_give_the_worked_matrix(tmp_path):
    preamble = """local transf, vec3 = require "transf", ug_require "::/scripts/vec3.lua"
    local function rounded(m)
        for i = 1, 16 do m[i] = math.floor(m[i] * 1e6 + 0.5) / 1e6 end
        return table.unpack(m)
    end"""
    matrix = "rounded(transf.rotZYXTransl(transf.degToRad(90, 0, 30), vec3.new(1, 2, 3)))"
    about = "rounded(transf.rotYCntTransl(math.pi / 2, vec3.new(1, 0, 0), 2 * vec3.new(0, 1, 0)))"
    assert names(named(tmp_path / "model.mdl", [matrix, about], preamble)) == [
        "0=0|1|0|0|-0.866025|0|0.5|0|0.5|0|0.866025|0|1|2|3|1",
        "1=0|0|-1|0|0|1|0|0|1|0|0|0|1|2|1|1",
    ]


def test_require_reaches_the_mods_scripts_and_no_further(tmp_path):
    save(tmp_path / "res/scripts/my/names.lua", "return { door = 'from the mod' }")
    save(tmp_path / "private.lua", "return { door = 'private' }")
    path = tmp_path / "res/models/model/model.mdl"
    assert names(named(path, ['require("my.names").door'])) == ["0=from the mod"]
    for name in ["../../../private.lua", str(tmp_path / "private.lua"), "bridgeutil"]:
        save(
            path,
            f"function data() return {{ lods = {{ {{ node = {{ name = "
            f'require("{name}").door }} }} }} }} end',
        )
        problems = diagnostics(convert(path, tmp_path / "out.glb", status=1), "tpf-unknown-module")
        assert [problem["severity"] for problem in problems] == ["warning", "error"]


def test_an_unknown_module_may_fill_the_metadata(tmp_path):
    source = (
        "function data() return { lods = { { node = {} } }, metadata = { x = "
        'require("laneutil").make(1).y * 2 } } end'
    )
    (problem,) = convert(save(tmp_path / "model.mdl", source), tmp_path / "out.glb")["diagnostics"]
    assert (problem["code"], problem["severity"]) == ("tpf-unknown-module", "warning")


def test_a_script_is_told_its_own_path_within_the_mod(tmp_path):
    library = """local function caller() return (debug.getinfo(2, "S").source) end
    return { own = debug.getinfo(1, "S").source, caller = caller }"""
    save(tmp_path / "mod_1/res/scripts/lib.lua", library)
    asked = ["lib.own", "lib.caller()", "debug.getinfo(lib.caller).short_src", "debug.getinfo(99)"]
    path = named(tmp_path / "mod_1/res/models/model/a.mdl", asked, 'local lib = require "lib"')
    assert names(path) == [
        "0=@./mod_1/res/scripts/lib.lua",
        "1=@./mod_1/res/models/model/a.mdl",
        "2=./mod_1/res/scripts/lib.lua",
        "3=nil",
    ]


def test_a_mod_may_name_itself(tmp_path):
    save(tmp_path / "mod.json", '\ufeff{"modId": "trams"}')
    save(tmp_path / "content/scripts/lib.lua", "return 'found'")
    path = named(tmp_path / "content/a/a.mdl", ['require "trams::/scripts/lib.lua"'])
    assert names(path) == ["0=found"]
    named(path, ['require "other::/scripts/lib.lua" and 1'])
    assert diagnostics(convert(path, tmp_path / "out.glb"), "tpf-unknown-module")


GERMAN_HOST = """
import locale, sys, keyferry
locale.setlocale(locale.LC_ALL, "comma")
assert locale.str(0.5) == "0,5"
keyferry.convert(sys.argv[1], sys.argv[2])
assert locale.str(0.5) == "0,5"
"""


def test_the_hosts_locale_changes_nothing_and_is_left_as_it_was(tmp_path):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma"], check=True)
    numbers = '0.5 .. "", ("%.1f"):format(1.5), tonumber("2.5"), "3.5" + 1'
    path = named(tmp_path / "model.mdl", [numbers, '"a" < "B", ("\\228"):upper():byte()'])
    host = {
        "LOCPATH": str(tmp_path),
        "PYTHONPATH": str(ROOT / "bindings/python"),
        "KEYFERRY_LIBRARY": str(BUILD / "libkeyferry.so"),
    }
    command = [sys.executable, "-c", GERMAN_HOST, path, tmp_path / "out.glb"]
    subprocess.run(command, env=os.environ | host, check=True)
    found = [node["name"] for node in gltf_json(tmp_path / "out.glb")["nodes"][1:]]
    assert found == ["0=0.5|1.5|2.5|4.5", "1=false|228"]
