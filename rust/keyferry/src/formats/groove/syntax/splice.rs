//! Changes the grooves of some actors, and no other byte of the file.

use std::collections::{HashMap, HashSet, VecDeque};

use super::document::{Edit, NEXT};
use super::{Entry, GrooveFile, Listing, Marker};
use crate::formats::groove::definition::Groove;

impl GrooveFile {
    /// The file with `grooves` as the only ones of `actors`, and with `marker` in place of its
    /// namesake, and with its lists of files as `listings` has them.
    pub(crate) fn spliced(
        &self,
        actors: &HashSet<String>,
        grooves: &[Groove],
        marker: &Marker,
        listings: &[Listing],
    ) -> Vec<u8> {
        let mut waiting: HashMap<&str, VecDeque<usize>> = HashMap::new();
        for (index, groove) in grooves.iter().enumerate() {
            waiting.entry(&groove.actor).or_default().push_back(index);
        }
        let (mut edits, mut any_kept) = (self.relist(listings), false);
        for (position, entry) in self.entries.iter().enumerate() {
            let successor =
                waiting.get_mut(entry.groove.actor.as_str()).and_then(VecDeque::pop_front);
            let kept = successor.is_some() || !actors.contains(&entry.groove.actor);
            if let Some(index) = successor {
                edits.extend(self.rewrite(entry, &grooves[index]));
            } else if !kept {
                edits.extend(
                    entry
                        .lines
                        .iter()
                        .map(|&line| self.removal(line, entry.lines.last() == Some(&line))),
                );
            }
            if position > 0 && !(kept && any_kept) {
                edits.extend(entry.separator.map(|line| self.removal(line, true)));
            }
            any_kept |= kept;
        }
        let mut new: Vec<usize> = waiting.into_values().flatten().collect();
        new.sort_unstable();
        let mut appended = Vec::new();
        self.mark(marker, &mut edits, &mut appended);
        // A section that ends on a separator already has the one that is due.
        let last_line = (self.start..self.end)
            .map(|index| &self.document.lines[index])
            .rfind(|line| line.counts());
        let mut separate = any_kept && !last_line.is_some_and(|line| line.is(NEXT));
        for index in new {
            if std::mem::replace(&mut separate, true) {
                appended.extend([NEXT.to_owned(), String::new()]);
            }
            appended.extend(grooves[index].fields().iter().map(annotated).chain([String::new()]));
        }
        edits.extend(
            (!appended.is_empty()).then_some(Edit { lines: self.end..self.end, text: appended }),
        );
        self.document.edited(edits, self.start)
    }

    /// Puts the marker where its namesake stood, or else ahead of the new grooves.
    fn mark(&self, marker: &Marker, edits: &mut Vec<Edit>, appended: &mut Vec<String>) {
        let mut text = marker.lines();
        let is_removed = text.is_empty();
        for (line, ..) in self.marker_lines().filter(|(_, owner, _)| *owner == marker.name) {
            edits.push(Edit { text: std::mem::take(&mut text), ..self.removal(line, is_removed) });
        }
        if !text.is_empty() {
            appended.extend(text.into_iter().chain([String::new()]));
        }
    }

    /// Removes a line, and on request a blank one after it, so that gaps do not grow with each
    /// export.
    fn removal(&self, line: usize, with_gap: bool) -> Edit {
        let gap =
            with_gap && self.document.lines.get(line + 1).is_some_and(|next| next.text.is_empty());
        Edit { lines: line..line + 1 + usize::from(gap), text: Vec::new() }
    }

    /// Changes only the fields that differ. Each keeps its comment if it keeps its meaning.
    fn rewrite(&self, entry: &Entry, groove: &Groove) -> Vec<Edit> {
        let (old, new) = (entry.groove.fields(), groove.fields());
        let mut edits = Vec::new();
        for (field, (&index, was)) in entry.lines.iter().zip(&old).enumerate() {
            let line = &self.document.lines[index];
            let text = match new.get(field) {
                Some(now) if now == was => continue,
                Some((value, meaning)) if *meaning == was.1 => {
                    vec![line.text.replacen(line.data(), value, 1)]
                }
                other => other.map(annotated).into_iter().collect(),
            };
            edits.push(Edit { lines: index..index + 1, text });
        }
        if let Some(&last) = entry.lines.last().filter(|_| new.len() > old.len()) {
            edits.push(Edit {
                lines: last + 1..last + 1,
                text: new[old.len()..].iter().map(annotated).collect(),
            });
        }
        edits
    }
}

fn annotated((value, meaning): &(String, &str)) -> String {
    if meaning.is_empty() { value.clone() } else { format!("{value}\t\t// {meaning}") }
}
