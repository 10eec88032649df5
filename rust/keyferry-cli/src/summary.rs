//! Reports as people read them: the diagnostics, then a few lines on what happened.
//!
//! With `--json` the program that reads the report gets everything, and people only the
//! diagnostics.

use keyferry::{
    Budget, ClipReport, Code, ExportInfo, FileReport, Length, NodeInfo, Report, SceneInfo,
    Settings, Severity, Status,
};

use crate::console::{self, BAD, BOLD, GOOD, counted, printable, table};
use crate::diagnostics;

/// Longer lists are cut short.
const LISTED_CLIPS: usize = 20;
const LISTED_NODES: usize = 300;
const LISTED_FILES: usize = 8;

pub(crate) fn converted(report: &Report, settings: &Settings, json: bool) {
    if !show_diagnostics(report, json) {
        return;
    }
    console::say(&match report.files.as_slice() {
        [file] => conversion_of(file, settings.dry_run),
        files => totals(files, if settings.dry_run { "Would convert" } else { "Converted" }, true),
    });
    if could_be_packed(report, settings) {
        console::say(
            "  --set pack=meshopt makes the keys smaller still; pack=quantize needs no extension",
        );
    }
}

/// Whether keys were reduced into glTF, and stored as they are.
fn could_be_packed(report: &Report, settings: &Settings) -> bool {
    let is_reduced_gltf = |file: &FileReport| {
        let main = file.outputs.first().map(|main| main.to_lowercase()).unwrap_or_default();
        file.status == Status::Ok
            && !file.clips.is_empty()
            && (main.ends_with(".glb") || main.ends_with(".gltf"))
    };
    settings.tolerance.is_some()
        && !settings.options.0.contains_key("pack")
        && report.files.iter().any(is_reduced_gltf)
}

pub(crate) fn drawn(report: &Report, json: bool) {
    let (true, [file]) = (show_diagnostics(report, json), &*report.files) else { return };
    let input = printable(&file.input);
    if file.status == Status::Failed {
        return console::say(&format!("{BAD}Failed{BAD:#} {input}: nothing was written"));
    }
    let row = |clip: &ClipReport| vec![clip.name.clone(), seconds(clip.duration)];
    let clips = table(shortened(&file.clips, LISTED_CLIPS, "clip", row));
    console::say(&format!("{GOOD}Drew{GOOD:#} {input}\n{clips}{}", changes_of(file, false)));
}

pub(crate) fn removed(report: &Report, name: &str, dry_run: bool, json: bool) {
    let (true, [file]) = (show_diagnostics(report, json), &*report.files) else { return };
    let (name, destination) = (printable(name), printable(&file.input));
    console::say(&if file.status == Status::Failed {
        format!("{BAD}Failed{BAD:#} {destination}: nothing was changed")
    } else {
        let verb = if dry_run { "Would remove" } else { "Removed" };
        format!("{GOOD}{verb}{GOOD:#} \"{name}\" from {destination}\n{}", changes_of(file, dry_run))
    });
}

pub(crate) fn checked(report: &Report, exported: bool, json: bool) {
    if !show_diagnostics(report, json) {
        return;
    }
    console::say(&match report.files.as_slice() {
        [file] => {
            let verdict =
                if file.status == Status::Failed { (BAD, "Failed") } else { (GOOD, "Passed") };
            let tally = tally(&report.files).unwrap_or_else(|| "nothing to object to".to_owned());
            format!("{0}{1}{0:#} {2}: {tally}", verdict.0, verdict.1, printable(&file.input))
        }
        files => totals(files, "Passed", exported),
    });
}

pub(crate) fn compared(report: &Report, json: bool) {
    let (true, [file @ FileReport { compared_with: Some(other), .. }]) =
        (show_diagnostics(report, json), &*report.files)
    else {
        return;
    };
    let row = |clip: &ClipReport| {
        let (apart, allowed) = (Length::Metres(clip.max_error), Length::Metres(clip.tolerance));
        vec![
            clip.name.clone(),
            seconds(clip.duration),
            format!("{apart} apart"),
            format!("{allowed} allowed"),
        ]
    };
    let (style, verdict) = match file.status {
        Status::Failed if file.clips.is_empty() => (BAD, "Not compared"),
        Status::Failed => (BAD, "Different"),
        _ => (GOOD, "Alike"),
    };
    let clips = table(shortened(&file.clips, LISTED_CLIPS, "clip", row));
    console::say(&format!(
        "{style}{verdict}{style:#}: {} and {}\n{clips}",
        printable(&file.input),
        printable(other)
    ));
}

pub(crate) fn described(report: &Report, json: bool) {
    let (true, [file]) = (show_diagnostics(report, json), &*report.files) else { return };
    // A track whose objects cannot be read may still tell how full it is.
    let text =
        file.scene.as_ref().map_or_else(|| inventory_of(file), |it| description_of(file, it));
    if !text.is_empty() {
        console::print(&text);
    }
}

/// Returns whether a summary should follow.
pub(crate) fn show_diagnostics(report: &Report, json: bool) -> bool {
    let worth_showing = |file: &&FileReport| file.status != Status::Skipped && !was_cancelled(file);
    report
        .files
        .iter()
        .filter(worth_showing)
        .for_each(|file| diagnostics::show(file, report.files.len() > 1));
    !json
}

fn was_cancelled(file: &FileReport) -> bool {
    file.has(&Code::CANCELLED)
}

/// `1 error, 2 warnings`, if there are any.
fn tally(files: &[FileReport]) -> Option<String> {
    let finished = || files.iter().filter(|file| !was_cancelled(file));
    let count = |severity| {
        finished().flat_map(|file| &file.diagnostics).filter(|d| d.severity == severity).count()
    };
    let counts = [(count(Severity::Error), "error"), (count(Severity::Warning), "warning")];
    let parts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(n, noun)| counted(*n, noun)).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn conversion_of(file: &FileReport, dry_run: bool) -> String {
    let input = printable(&file.input);
    match file.status {
        Status::Failed if was_cancelled(file) => {
            return format!("{BAD}Stopped{BAD:#} {input}: nothing was written");
        }
        Status::Failed => {
            let first = file.diagnostics.iter().find(|found| found.severity == Severity::Error);
            let hint = first
                .map(|error| format!("; `keyferry explain {}` says more", printable(&error.code)));
            return format!(
                "{BAD}Failed{BAD:#} {input}: nothing was written{}\n{}",
                hint.unwrap_or_default(),
                destination_row(file)
            );
        }
        Status::Skipped => {
            return format!("{GOOD}Skipped{GOOD:#} {input}: its output is up to date");
        }
        Status::Ok => {}
    }
    let is_measured = !file.has(&keyferry_plugin::unmeasured());
    let clips =
        table(shortened(&file.clips, LISTED_CLIPS, "clip", |clip| clip_row(clip, is_measured)));
    let verb = if dry_run { "Would convert" } else { "Converted" };
    format!("{GOOD}{verb}{GOOD:#} {input}\n{clips}{}", changes_of(file, dry_run))
}

/// How full the destination of a refused export is, if its format tells.
fn destination_row(file: &FileReport) -> String {
    if file.budgets.is_empty() {
        return String::new();
    }
    let budgets: Vec<String> = file.budgets.iter().map(share_of).collect();
    table([vec!["the destination holds".to_owned(), budgets.join(", ")]])
}

fn share_of(budget: &Budget) -> String {
    format!("{} of {} {}", budget.used, budget.limit, budget.name)
}

/// What became of each file.
fn changes_of(file: &FileReport, dry_run: bool) -> String {
    let (wrote, removed) =
        if dry_run { ("would write", "would remove") } else { ("wrote", "removed") };
    let written: Vec<String> =
        file.outputs.iter().filter(|path| !file.unchanged.contains(path)).cloned().collect();
    let lists = [
        (wrote, &written),
        ("unchanged", &file.unchanged),
        (removed, &file.removed),
        ("kept", &file.backups),
    ];
    let rows = lists.into_iter().flat_map(|(verb, paths)| {
        shortened(paths, LISTED_FILES, "file", |path| vec![path.clone()])
            .into_iter()
            .map(move |row| [vec![verb.to_owned()], row].concat())
    });
    table(rows)
}

/// A row for each of the first `most` items, and one that counts the rest.
fn shortened<T>(
    items: &[T],
    most: usize,
    noun: &str,
    row: impl Fn(&T) -> Vec<String>,
) -> Vec<Vec<String>> {
    let shown = if items.len() > most + 1 { most } else { items.len() };
    let rest =
        (shown < items.len()).then(|| vec![format!("and {} more {noun}s", items.len() - shown)]);
    items[..shown].iter().map(row).chain(rest).collect()
}

fn clip_row(clip: &ClipReport, is_measured: bool) -> Vec<String> {
    let error = match (Length::Metres(clip.max_error), Length::Metres(clip.tolerance)) {
        _ if !is_measured => "error unknown".to_owned(),
        (error, allowed) if clip.tolerance > 0.0 => format!("error {error} of {allowed} allowed"),
        (error, _) if clip.max_error > 0.0 => format!("error {error}"),
        _ => "exact".to_owned(),
    };
    vec![
        clip.name.clone(),
        seconds(clip.duration),
        format!("{} -> {}", clip.keys_in, counted(clip.keys_out, "key")),
        error,
    ]
}

fn seconds(duration: f64) -> String {
    format!("{} s", (duration * 1000.0).round() / 1000.0)
}

/// Keys and errors are summed up only if the files were `exported`, be it on trial.
fn totals(files: &[FileReport], verb: &str, exported: bool) -> String {
    let with = |status: Status| files.iter().filter(move |file| file.status == status);
    let stopped = files.iter().filter(|file| was_cancelled(file)).count();
    let failed: Vec<&FileReport> =
        with(Status::Failed).filter(|file| !was_cancelled(file)).collect();
    let others = [
        (with(Status::Skipped).count(), "up to date"),
        (failed.len(), "failed"),
        (stopped, "not finished"),
    ];
    let others: String =
        others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!(", {n} {what}")).collect();
    let tally = tally(files).map(|tally| format!(" ({tally})")).unwrap_or_default();

    let clips = || {
        with(Status::Ok)
            .filter(|_| exported)
            .flat_map(|file| file.clips.iter().map(move |clip| (file, clip)))
    };
    let (keys_in, keys_out) =
        clips().fold((0, 0), |(i, o), (_, clip)| (i + clip.keys_in, o + clip.keys_out));
    let mut rows = Vec::new();
    if keys_in != keys_out {
        rows.push(vec!["keys".to_owned(), format!("{keys_in} -> {keys_out}")]);
    }
    let worst = clips()
        .filter(|(_, clip)| clip.max_error > 0.0)
        .max_by(|a, b| a.1.max_error.total_cmp(&b.1.max_error));
    rows.extend(worst.map(|(file, clip)| {
        let error = Length::Metres(clip.max_error);
        vec!["largest error".to_owned(), format!("{error}, in {:?} of {}", clip.name, file.input)]
    }));
    let failures = shortened(&failed, LISTED_FILES, "file", |file| vec![file.input.clone()]);
    rows.extend(failures.into_iter().map(|row| [vec!["failed".to_owned()], row].concat()));

    let (style, done) =
        (if failed.len() + stopped == 0 { GOOD } else { BAD }, with(Status::Ok).count());
    format!(
        "{style}{verb}{style:#} {done} of {} files{others}{tally}\n{}",
        files.len(),
        table(rows)
    )
}

fn description_of(file: &FileReport, scene: &SceneInfo) -> String {
    let triangles: usize = scene.nodes.iter().map(|node| node.triangles).sum();
    let counts = [
        (scene.nodes.len(), "node"),
        (triangles, "triangle"),
        (scene.materials, "material"),
        (scene.images, "image"),
    ];
    let counts = counts.map(|(count, noun)| counted(count, noun)).join(", ");
    let (input, format) = (printable(&file.input), file.format.as_deref().unwrap_or_default());
    let clip_row = |(index, clip): (usize, &ClipReport)| {
        let budgets = clip.budgets.iter().map(share_of);
        let facts = [
            index.to_string(),
            clip.name.clone(),
            seconds(clip.duration),
            counted(clip.keys_in, "key"),
        ];
        facts.into_iter().chain(budgets).collect()
    };
    let clips = if file.clips.is_empty() {
        "  none\n".to_owned()
    } else {
        table(file.clips.iter().enumerate().map(clip_row))
    };
    let heading = format!("{BOLD}{input}{BOLD:#}: {format}");
    if scene.nodes.is_empty() {
        return format!("{heading}, with no animated objects\n{}", inventory_of(file));
    }
    let size = Length::Metres(scene.diagonal);
    let tree = table(shortened(&scene.nodes, LISTED_NODES, "node", node_row));
    format!(
        "{heading}, {counts}, {size} across\n\n{BOLD}Tree{BOLD:#}\n{tree}\n\
         {BOLD}Clips{BOLD:#}\n{clips}{}",
        inventory_of(file),
    )
}

/// The exports in a track, race or model, and its budgets as a whole.
fn inventory_of(file: &FileReport) -> String {
    let export_row = |export: &ExportInfo| {
        let used = export.budgets.iter().filter(|budget| budget.used > 0);
        let used: Vec<String> = used.map(|it| format!("{}: {}", it.name, it.used)).collect();
        vec![export.name.clone(), export.clips.join(", "), used.join(", ")]
    };
    let budget_row = |budget: &Budget| {
        let excess = if budget.used > budget.limit { "too many" } else { "" };
        vec![budget.name.clone(), format!("{} of {}", budget.used, budget.limit), excess.to_owned()]
    };
    let sections = [
        ("Exports", table(file.exports.iter().map(export_row))),
        ("Not from Keyferry", table(file.others.iter().map(export_row))),
        ("Budgets", table(file.budgets.iter().map(budget_row))),
    ];
    let filled = sections.iter().filter(|(_, rows)| !rows.is_empty());
    filled.map(|(title, rows)| format!("\n{BOLD}{title}{BOLD:#}\n{rows}")).collect()
}

fn node_row(node: &NodeInfo) -> Vec<String> {
    const DEEPEST_INDENT: usize = 30;
    let counts = [(node.triangles, "triangle"), (node.joints, "joint"), (node.keys, "key")];
    let facts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(n, noun)| counted(*n, noun)).collect();
    vec![format!("{}{}", "  ".repeat(node.depth.min(DEEPEST_INDENT)), node.name), facts.join(", ")]
}
