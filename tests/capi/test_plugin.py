"""Plug-ins: the CSV example in every place that a format can be used, and plug-ins that
are wrong.
"""

import csv
import json

import keyferry
import pytest
from capi.hosts import BINDINGS, compiled
from support import EXAMPLES, assert_valid, convert, diagnostics, report, run, snapshot

ARM = EXAMPLES / "robot_arm.glb"


def test_clips_go_to_csv_and_back(tmp_path, csv_plugin):
    plugin, table = ("--plugin", csv_plugin), tmp_path / "arm.csv"
    written = convert(ARM, table, *plugin)
    (clip,) = written["clips"]
    assert clip["max_error"] <= 1e-6 < clip["tolerance"] and diagnostics(written, "not-carried")
    rows = list(csv.reader(table.open()))
    assert sum(row[0] == "key" for row in rows) == clip["keys_in"] and ["clip", "Work"] in rows
    assert report("info", table, *plugin)["format"] == "csv"
    convert(table, tmp_path / "arm.glb", *plugin)
    assert_valid(tmp_path / "arm.glb")
    run("diff", ARM, tmp_path / "arm.glb", "--tolerance", "0.01mm")
    assert "digits" in run("formats", "--json", *plugin).stdout
    assert "A row cannot be read" in run("explain", "csv-syntax", *plugin).stdout


def test_python_and_batches_give_the_same_bytes(tmp_path, csv_plugin):
    inputs = [ARM, EXAMPLES / "gnome.glb"]
    run("convert", *inputs, "-o", tmp_path / "cli", "--to", "csv", "--plugin", csv_plugin)
    keyferry.convert(inputs, tmp_path / "python", to="csv", plugins=[csv_plugin])
    assert snapshot(tmp_path / "cli") == snapshot(tmp_path / "python")
    assert sorted(snapshot(tmp_path / "cli")) == ["gnome.csv", "robot_arm.csv"]
    assert "csv" in [found["name"] for found in keyferry.formats([csv_plugin])]
    assert "csv" not in [found["name"] for found in keyferry.formats()]


def test_an_export_is_measured_and_refused_beyond_the_tolerance(tmp_path, csv_plugin):
    flags = ["--plugin", csv_plugin]
    coarse = convert(ARM, tmp_path / "a.csv", *flags, "--tolerance=1mm", digits=1, status=1)
    assert diagnostics(coarse, "tolerance-exceeded") and snapshot(tmp_path) == {}
    (widened,) = diagnostics(
        convert(ARM, tmp_path / "b.csv", *flags, digits=1), "tolerance-widened"
    )
    assert widened["severity"] == "warning" and widened["distance"] > 0.001
    (clip,) = convert(ARM, tmp_path / "a.csv", "--plugin", csv_plugin, digits=4)["clips"]
    assert 1e-5 < clip["max_error"] <= clip["tolerance"]
    assert (
        'did you mean "digits"'
        in run(
            "convert",
            ARM,
            "-o",
            tmp_path / "b.csv",
            "--plugin",
            csv_plugin,
            "--set",
            "digit=3",
            status=2,
        ).stderr
    )


def test_an_option_of_the_wrong_type_never_reaches_the_plug_in(tmp_path, csv_plugin):
    assert diagnostics(
        convert(ARM, tmp_path / "a.csv", "--plugin", csv_plugin, digits="abc", status=2),
        "bad-option",
    )


def test_names_stay_text(tmp_path, csv_plugin):
    names = ['a "b", c\\', "=SUM(1)", "'quoted", "風車", ""]
    builder = keyferry.Builder()
    for name in names:
        builder.add_node(name)
    builder.finish().write(tmp_path / "names.csv", plugins=[csv_plugin])
    assert '"\'=SUM(1)"' in (tmp_path / "names.csv").read_text()
    assert [
        node.name
        for node in keyferry.Scene.load(tmp_path / "names.csv", plugins=[csv_plugin]).nodes
    ] == names


def test_csv_as_a_spreadsheet_saves_it_is_read_and_every_bad_row_is_named(tmp_path, csv_plugin):
    rows = [
        "keyferry clips,,",
        "node,Door,,0,0,0,0,0,0,1,1,1,1",
        ",,",
        "clip,Open,,",
        "track,0,translation,LINEAR",
    ]
    rows += ["key,0,0,0,0,,", "key,2,4,0,0,,"]
    (tmp_path / "door.txt").write_text("\r\n".join(rows), encoding="utf-8-sig")
    with keyferry.Scene.load(tmp_path / "door.txt", plugins=[csv_plugin]) as scene:
        assert scene.sample(0, 0.5).world[12] == 1
    (tmp_path / "door.txt").write_text("\n".join([*rows, "key,3,x,0,0", "track,0,colour,STEP"]))
    found = diagnostics(
        report("check", tmp_path / "door.txt", "--plugin", csv_plugin, status=1), "csv-syntax"
    )
    assert [problem["message"].split()[1] for problem in found] == ["8", "9"]


def plugin_of(tmp_path, body="return false;", fields=""):
    """A plug-in that only writes, with `fields` overriding those of its table."""
    source = tmp_path / "odd.c"
    source.write_text(f"""
        #include <keyferry.h>
        static bool put(const kf_plugin_call *call) {{ (void)call; {body} }}
        KF_PLUGIN_EXPORT const kf_plugin keyferry_plugin = {{
            .size = sizeof(kf_plugin), .version = KF_PLUGIN_VERSION, .write = put,
            .description = {json.dumps(json.dumps({"name": "odd", "extensions": ["odd"]}))},
            {fields}}};
    """)
    return compiled(source, tmp_path, "-shared", "-Wno-override-init", "-Wno-unused-function")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (".version = 2", "is of plug-in version 2, and this Keyferry loads version 1"),
        (".size = 16", "too small"),
        ('.description = "{"', "has a description that cannot be used"),
        (".description = 0", "has a description that cannot be used"),
        (r'.description = "{\"name\": \"glb\"}"', "already taken"),
    ],
)
def test_a_wrong_table_is_a_clear_error(tmp_path, fields, expected):
    assert (
        expected in run("formats", "--plugin", plugin_of(tmp_path, fields=fields), status=2).stderr
    )


def test_a_missing_file_or_symbol_is_a_clear_error_and_nothing_is_searched_for(
    tmp_path, csv_plugin
):
    (tmp_path / "plain.c").write_text("int other = 1;\n")
    plain = compiled(tmp_path / "plain.c", tmp_path, "-shared")
    for path, expected in [
        ("libm.so.6", "the plug-in libm.so.6 cannot be opened"),
        (BINDINGS / "plugin/csv.c", "is no library for this system"),
        (plain, "does not export the symbol keyferry_plugin"),
    ]:
        assert expected in run("formats", "--plugin", path, status=2).stderr
        with pytest.raises(keyferry.UsageError, match=expected):
            keyferry.formats([path])
    assert "csv" in run("formats", "--plugin", csv_plugin.name, cwd=csv_plugin.parent).stdout


EMIT = "call->emit(call->host, {}, call->bytes, 4);"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("return true;", "plugin-failed"),
        (EMIT.format("call->name") + "return false;", "plugin-failed"),
        (2 * EMIT.format("call->name") + "return true;", "plugin-failed"),
        ('call->report(call->host, "oops"); return true;', "plugin-failed"),
        (EMIT.format("call->name") + EMIT.format('"../escaped"') + "return true;", "outside-root"),
        (
            'call->find(call->host, "../odd.c", 0);' + EMIT.format("call->name") + "return true;",
            "outside-root",
        ),
    ],
)
def test_a_plug_in_that_fails_or_strays_writes_nothing(tmp_path, body, code):
    plugin = plugin_of(tmp_path, body)
    before = snapshot(tmp_path)
    assert diagnostics(convert(ARM, tmp_path / "out/a.odd", "--plugin", plugin, status=1), code)
    assert snapshot(tmp_path) == before


def test_a_plug_in_that_only_writes_can_merge_and_is_told_to_be_unmeasured(tmp_path):
    body = """size_t length; const uint8_t *old = call->find(call->host, "OLD.txt", &length);
              call->emit(call->host, call->name, old, length); return true;"""
    plugin = ("--plugin", plugin_of(tmp_path, body))
    (tmp_path / "old.txt").write_text("kept")
    assert diagnostics(convert(ARM, tmp_path / "a.odd", *plugin), "unmeasured")
    assert (tmp_path / "a.odd").read_text() == "kept"
    assert "error unknown" in run("convert", ARM, "-o", tmp_path / "a.odd", *plugin).stderr
    assert [found["write_only"] for found in keyferry.formats(plugin[1:])][-2:] == [False, True]
    assert (
        "cannot read"
        in diagnostics(report("info", tmp_path / "a.odd", *plugin, status=1), "plugin-failed")[0][
            "message"
        ]
    )
