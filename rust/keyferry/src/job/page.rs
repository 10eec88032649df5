//! The report as one page that needs nothing else: no script, no font, no picture from elsewhere.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::plot::{has_curve, plot};
use super::{FileReport, Report, Status};
use crate::diagnostic::{Diagnostic, Severity};
use crate::format::ClipReport;
use crate::length::Length;
use crate::wording::{counted, decimal};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n",
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; \
     style-src 'unsafe-inline'\">\n",
    "<title>Keyferry report</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n<h1>Keyferry report</h1>\n",
);

impl Report {
    /// As a self-contained web page, with each file's error over time, and its picture if it has
    /// one.
    pub fn to_html(&self) -> String {
        let count = |status: Status| self.files.iter().filter(|file| file.status == status).count();
        let tally = [Status::Ok, Status::Skipped, Status::Failed]
            .into_iter()
            .filter(|&status| count(status) > 0);
        let tally: Vec<String> =
            tally.map(|status| format!("{} {}", count(status), badge(status))).collect();
        let heads = ["File", "Status", "Warnings", "Keys", "Size", "Largest error"];
        let overview = table(heads, self.files.iter().enumerate().map(file_row));
        let sections: String = self.files.iter().enumerate().map(section).collect();
        let files = counted(self.files.len(), "file");
        format!(
            "{HEAD}<p class=dim>{files}: {}</p>\n{overview}{sections}</html>\n",
            tally.join(", ")
        )
    }
}

/// Text from a file, as text.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn badge(status: Status) -> String {
    let word = match status {
        Status::Ok => "ok",
        Status::Failed => "failed",
        Status::Skipped => "skipped",
    };
    format!("<b class={word}>{word}</b>")
}

/// Heads and cells are markup.
fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|cells| format!("<tr><td>{}\n", cells.join("<td>"))).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("<table>\n<tr><th>{}\n{rows}</table>\n", heads.join("<th>"))
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", decimal(bytes as f64 / 1e3, 1)),
        _ => format!("{} MB", decimal(bytes as f64 / 1e6, 1)),
    }
}

fn file_row((index, file): (usize, &FileReport)) -> [String; 6] {
    let keys = |count: fn(&ClipReport) -> usize| file.clips.iter().map(count).sum::<usize>();
    let if_any_clip = |text: String| if file.clips.is_empty() { String::new() } else { text };
    let after = if file.outputs.is_empty() {
        String::new()
    } else {
        format!(" → {}", size(file.bytes_out))
    };
    [
        format!("<a href=#file-{index}>{}</a>", escaped(&file.input)),
        badge(file.status),
        file.diagnostics
            .iter()
            .filter(|found| found.severity == Severity::Warning)
            .count()
            .to_string(),
        if_any_clip(format!("{} → {}", keys(|clip| clip.keys_in), keys(|clip| clip.keys_out))),
        size(file.bytes_in) + &after,
        if_any_clip(
            Length::Metres(file.clips.iter().map(|clip| clip.max_error).fold(0.0, f64::max))
                .to_string(),
        ),
    ]
}

fn clip_row(clip: &ClipReport) -> [String; 6] {
    let budget = |budget: &crate::format::Budget| {
        format!("{} of {} {}", budget.used, budget.limit, escaped(&budget.name))
    };
    [
        escaped(&clip.name),
        format!("{} s", decimal(clip.duration, 3)),
        format!("{} → {}", clip.keys_in, clip.keys_out),
        Length::Metres(clip.max_error).to_string(),
        if clip.tolerance > 0.0 {
            Length::Metres(clip.tolerance).to_string()
        } else {
            String::new()
        },
        clip.budgets.iter().map(budget).collect::<Vec<_>>().join("<br>"),
    ]
}

fn section((index, file): (usize, &FileReport)) -> String {
    let lists = [
        ("Compared with", file.compared_with.as_slice()),
        ("Outputs", &file.outputs),
        ("Removed", &file.removed),
        ("Backups", &file.backups),
    ];
    let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
    let paths: String = lists
        .map(|(what, paths)| format!("<p class=dim>{what}: {}</p>\n", escaped(&paths.join(", "))))
        .collect();
    let diagnostics: String = file.diagnostics.iter().map(diagnostic).collect();
    let clips = table(
        ["Clip", "Length", "Keys", "Error", "Tolerance", "Budgets"],
        file.clips.iter().map(clip_row),
    );
    let plot = if file.clips.iter().any(has_curve) { plot(&file.clips) } else { String::new() };
    let picture = file.picture.as_ref().map_or_else(String::new, |png| {
        let png = BASE64_STANDARD.encode(png);
        format!("<img alt=\"The output, as it reads back\" src=\"data:image/png;base64,{png}\">\n")
    });
    let title = format!("{} {}", escaped(&file.input), badge(file.status));
    format!(
        "<section id=file-{index}>\n<h2>{title}</h2>\n{picture}{paths}<ul>\n{diagnostics}</ul>\\
         n{clips}{plot}</section>\n"
    )
}

fn diagnostic(found: &Diagnostic) -> String {
    let class = match found.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    };
    let place = found.location.as_ref().map(|place| {
        format!(
            "<pre>{}:{}:{}\n{}</pre>",
            escaped(&place.file),
            place.line,
            place.column,
            escaped(&place.excerpt)
        )
    });
    let [code, message, help] =
        [&found.code, &found.message, &found.help].map(|text| escaped(text));
    format!(
        "<li class={class}><b>{class}[{code}]</b> {message}{}<p class=dim>{help}</p>\n",
        place.unwrap_or_default()
    )
}
