//! Diagnostics as people read them, with the line they concern.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use keyferry::{Diagnostic, FileReport, Location, Severity};

use crate::console::{self, BOLD, printable};

/// Of one code in one file, no more than this many are shown; reports have them all.
const SHOWN_OF_A_KIND: usize = 8;

/// Prints a file's diagnostics, under its name if there are others.
pub(crate) fn show(file: &FileReport, among_others: bool) {
    let is_headed = among_others && !file.diagnostics.is_empty();
    if is_headed {
        console::say(&format!("{BOLD}{}{BOLD:#}", printable(&file.input)));
    }
    let mut counts: HashMap<(&str, Severity), usize> = HashMap::new();
    for (index, found) in file.diagnostics.iter().enumerate() {
        let count = counts.entry((&found.code, found.severity)).or_default();
        *count += 1;
        if *count <= SHOWN_OF_A_KIND {
            // A run of the same advice gives it once, at its end.
            let next = file.diagnostics.get(index + 1).filter(|_| *count < SHOWN_OF_A_KIND);
            let is_repeated =
                next.is_some_and(|next| (&next.code, &next.help) == (&found.code, &found.help));
            console::say(&if is_repeated {
                render(&found.clone().help(""))
            } else {
                render(found)
            });
        } else if *count == SHOWN_OF_A_KIND + 1 {
            let all = file.diagnostics.iter().filter(|other| other.code == found.code).count();
            let code = printable(&found.code);
            console::say(&format!("  ... {all} of [{code}] in all; --json and --report list them"));
        }
    }
    if is_headed {
        console::say("");
    }
}

pub(crate) fn render(found: &Diagnostic) -> String {
    let level = match found.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group =
        Group::with_title(level.primary_title(&found.message).id(printable(&found.code)));

    match found.location.as_deref() {
        Some(place) if place.excerpt.is_empty() => {
            group = group.element(
                Origin::path(printable(&place.file)).line(place.line).char_column(place.column),
            );
        }
        Some(place) => {
            let excerpt =
                Snippet::source(&place.excerpt).path(printable(&place.file)).line_start(place.line);
            group = group.element(excerpt.annotation(AnnotationKind::Primary.span(span_of(place))));
        }
        None => {}
    }
    let mut text = Renderer::styled().render(&[group]);
    if !found.help.is_empty() {
        text += &format!("\n  {BOLD}help{BOLD:#}: {}", printable(&found.help));
    }
    text
}

/// The bytes of the excerpt that a location means.
fn span_of(place: &Location) -> std::ops::Range<usize> {
    let byte = |character: usize| {
        place.excerpt.char_indices().nth(character).map_or(place.excerpt.len(), |(at, _)| at)
    };
    let start = place.column.saturating_sub(1);
    byte(start)..byte(start.saturating_add(place.length))
}
