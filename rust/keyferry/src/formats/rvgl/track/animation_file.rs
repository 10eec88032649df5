//! Edits one `custom_animations.txt` in place. Every byte outside our own lines and blocks stays.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::mark::{Mark, OUR_LINE, Seal};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::files::File;
use crate::format::Output;
use crate::formats::rvgl::animation::{Animation, Assets, Kind, MOST_ASSETS};
use crate::formats::rvgl::codes::{DAMAGED_FILE, TRACK_FULL, TRACK_NOTE};
use crate::formats::rvgl::syntax::{self, Document, print};
use crate::text::Text;
use crate::wording::counted;

/// What a file starts as. CRLF, since most artists will open it in Notepad.
const EMPTY: &[u8] = b"{\r\n}\r\n";

/// An animation to put into the file.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// Its model and sound numbers are keys of `assets`. The file's own are chosen on insertion,
    /// the same if possible.
    pub(super) animation: Animation,
    pub(super) assets: Assets,
    pub(super) mark: Mark,
    /// It was imported from this slot, whose text stays as it is if it already says the same.
    pub(super) is_homecoming: bool,
}

#[derive(Clone, Debug)]
pub(super) struct AnimationFile {
    pub(super) path: String,
    text: Text,
    pub(super) document: Document,
    /// Of the slots that have one.
    pub(super) marks: BTreeMap<usize, Mark>,
    /// Those of them that somebody has edited.
    pub(super) edited: BTreeSet<usize>,
    /// Slots that this export takes over or gives up.
    pub(super) released: BTreeSet<usize>,
}

type Edit = (Range<usize>, String);

impl AnimationFile {
    /// Reads `file`, or starts one at `path`.
    pub(super) fn open(
        path: &str,
        file: Option<File>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let path = file.as_ref().map_or(path, |file| &file.path).to_owned();
        let file = file.filter(|file| !file.bytes.is_empty());
        let text = Text::decode(&path, file.as_ref().map_or(EMPTY, |file| &file.bytes));
        if text.string.contains('\0')
            || file.is_some_and(|file| text.encode(&text.string) != file.bytes)
        {
            return Err(log.refuse(
                DAMAGED_FILE
                    .with(format!("{path} is not a text file"))
                    .help("restore it, or move it out of the track"),
            ));
        }
        // The flaws of other people's blocks are not this export's business, unless they hide what
        // the file means.
        let mut flaws = Diagnostics::default();
        let document = syntax::parse(&text, &mut flaws);
        let (errors, repairs): (Vec<_>, Vec<_>) =
            flaws.into_iter().partition(|flaw| flaw.severity == Severity::Error);
        log.extend(errors);
        let document = document?;
        if !repairs.is_empty() {
            let note = TRACK_NOTE.with(format!(
                "{path} has {} that this export leaves alone",
                counted(repairs.len(), "flaw")
            ));
            log.push(note.help("keyferry check lists them"));
        }
        let blocks: BTreeMap<usize, _> = document
            .animations
            .iter()
            .map(|block| (block.value.slot, block.span.clone()))
            .collect();
        let marked = blocks
            .into_iter()
            .filter_map(|(slot, span)| Some((slot, Mark::find(&text.string[span.clone()])?, span)));
        let (mut marks, mut seals) = (BTreeMap::new(), BTreeMap::new());
        for (slot, mark, span) in marked {
            marks.insert(slot, mark);
            seals.extend(Seal::find(&text.string[span]).map(|seal| (slot, seal)));
        }
        // A copy of our block in another slot is its maker's own.
        for (slot, seal) in &seals {
            if seal.slot != *slot
                && marks.get(&seal.slot).is_some_and(|original| original.matches(&marks[slot]))
            {
                marks.remove(slot);
            }
        }
        let edited =
            seals.into_iter().filter(|(slot, seal)| seal.is_broken && marks.contains_key(slot));
        let edited = edited.map(|(slot, _)| slot).collect();
        Ok(Self { path, text, document, marks, edited, released: BTreeSet::new() })
    }

    /// The slots of an earlier export, rising.
    pub(super) fn slots_of(&self, mark: &Mark) -> Vec<usize> {
        self.marks.iter().filter(|(_, known)| known.matches(mark)).map(|(&slot, _)| slot).collect()
    }

    pub(super) fn has(&self, slot: usize) -> bool {
        self.document.animations.iter().any(|block| block.value.slot == slot)
    }

    /// What a slot holds, in a form that does not depend on this file's numbering.
    pub(super) fn meaning(&self, slot: usize) -> Option<(Animation, Vec<Option<String>>)> {
        let (mut animation, assets) =
            ((*self.document.slots().get(&slot)?).clone(), self.document.names());
        let name = |(kind, id): (Kind, &mut usize)| {
            assets.get(&(kind, std::mem::take(id))).map(|name| name.to_lowercase())
        };
        let names = animation.references().map(name).collect();
        Some((animation, names))
    }

    /// Whether all its animations are our exports, as we wrote them.
    pub(super) fn is_ours(&self) -> bool {
        !self.marks.is_empty()
            && self.edited.is_empty()
            && self.document.slots().keys().all(|slot| self.marks.contains_key(slot))
    }

    /// The numbers that released blocks use, or those that the others do.
    fn used(&self, released: bool) -> BTreeSet<(Kind, usize)> {
        let blocks = self
            .document
            .animations
            .iter()
            .filter(|block| self.released.contains(&block.value.slot) == released);
        blocks.flat_map(|block| block.value.used()).collect()
    }

    /// The assets that we added and that only released blocks use, and then all the others.
    pub(super) fn assets(&self) -> (Assets, Assets) {
        let (released, kept) = (self.used(true), self.used(false));
        let is_ours = |key: &(Kind, usize)| {
            let mut lines = self.document.assets.iter().filter(|asset| asset.value.0 == *key);
            lines.all(|asset| {
                self.text.string[asset.span.end
                    ..self.text.line_around(asset.span.start).end.max(asset.span.end)]
                    .trim()
                    == OUR_LINE
            })
        };
        self.document
            .names()
            .into_iter()
            .partition(|(key, _)| released.contains(key) && !kept.contains(key) && is_ours(key))
    }

    /// The file with `entries` in place of the released blocks, and the assets it then names.
    pub(super) fn merged(
        &self,
        entries: &[Entry],
        log: &mut Diagnostics,
    ) -> Result<(Output, Assets), Refused> {
        let (mut spare, mut assets) = self.assets();
        let is_wanted = |kind: Kind, name: &str| {
            entries
                .iter()
                .flat_map(|entry| &entry.assets)
                .any(|(key, wanted)| key.0 == kind && same(wanted, name))
        };
        assets.extend(
            spare
                .iter()
                .filter(|(key, name)| is_wanted(key.0, name))
                .map(|(key, name)| (*key, name.clone())),
        );
        spare.retain(|key, _| !assets.contains_key(key));
        let known = assets.clone();
        let animations = entries
            .iter()
            .map(|entry| self.renumbered(entry, &mut assets, log))
            .collect::<Result<Vec<_>, _>>()?;

        let mut edits: Vec<Edit> = Vec::new();
        let dropped =
            self.document.assets.iter().filter(|asset| spare.contains_key(&asset.value.0));
        edits.extend(dropped.map(|asset| {
            (
                self.with_lines(asset.span.start..self.text.line_around(asset.span.start).end),
                String::new(),
            )
        }));
        let added = assets.iter().filter(|(key, _)| !known.contains_key(key));
        edits.push(
            self.insertion(
                self.after_assets(),
                added
                    .map(|(key, name)| format!("{} {OUR_LINE}\n", print::asset_line(*key, name)))
                    .collect(),
            ),
        );
        edits.extend(self.block_edits(entries, &animations));

        let text = Text::decode(&self.path, &self.text.encode(&self.edited(edits)));
        let document = syntax::parse(&text, &mut Diagnostics::default());
        let (slots, before) =
            (document.as_ref().map(Document::slots).unwrap_or_default(), self.document.slots());
        let untouched = before
            .iter()
            .filter(|(slot, _)| !self.released.contains(slot))
            .map(|(_, animation)| *animation);
        if !animations
            .iter()
            .chain(untouched)
            .all(|animation| slots.get(&animation.slot) == Some(&animation))
        {
            let problem = DAMAGED_FILE.with(format!(
                "{} has so many flaws that adding to it would change what it means",
                self.path
            ));
            return Err(log.refuse(
                problem.help("run keyferry check on it, and correct the lines that it lists"),
            ));
        }
        // A block that lacked a brace had borrowed the file's last one, and has now left with it.
        let unclosed = self.document.closing.is_some()
            && document.is_ok_and(|document| document.closing.is_none());
        let string =
            if unclosed { format!("{}}}{}", text.string, self.newline()) } else { text.string };
        Ok((
            Output {
                replaces_ours: self.is_ours(),
                ..Output::new(&self.path, self.text.encode(&string))
            },
            assets,
        ))
    }

    /// An entry's animation with this file's numbers, which are added to `assets` as needed.
    fn renumbered(
        &self,
        entry: &Entry,
        assets: &mut Assets,
        log: &mut Diagnostics,
    ) -> Result<Animation, Refused> {
        let (mut animation, kept) = (entry.animation.clone(), self.used(false));
        for (kind, id) in animation.references() {
            let name = &entry.assets[&(kind, *id)];
            let candidates =
                || [*id].into_iter().filter(|&id| id < MOST_ASSETS).chain(0..MOST_ASSETS);
            let named = candidates()
                .find(|&id| assets.get(&(kind, id)).is_some_and(|known| same(known, name)));
            let Some(chosen) = named.or_else(|| {
                candidates()
                    .find(|&id| !assets.contains_key(&(kind, id)) && !kept.contains(&(kind, id)))
            }) else {
                let what = if kind == Kind::Model { "models" } else { "sounds" };
                let problem = TRACK_FULL.with(format!(
                    "{:?} would give {} more than {MOST_ASSETS} {what}",
                    entry.mark.clip, self.path
                ));
                return Err(log.refuse(
                    problem
                        .clip(&entry.mark.clip)
                        .help("export fewer objects, or join parts that move together"),
                ));
            };
            assets.entry((kind, chosen)).or_insert_with(|| name.clone());
            *id = chosen;
        }
        Ok(animation)
    }

    fn block_edits(&self, entries: &[Entry], animations: &[Animation]) -> Vec<Edit> {
        let blocks = &self.document.animations;
        let mut leaving: Vec<_> =
            blocks.iter().filter(|block| self.released.contains(&block.value.slot)).collect();
        let (mut edits, mut appended) = (Vec::new(), String::new());
        for (entry, animation) in entries.iter().zip(animations) {
            let text = entry.mark.on(&print::block(animation), animation.slot);
            let mark_holds = self.marks.get(&animation.slot).is_none_or(|mark| *mark == entry.mark);
            match leaving
                .iter()
                .rposition(|block| block.value.slot == animation.slot)
                .map(|index| leaving.remove(index))
            {
                Some(old) if entry.is_homecoming && mark_holds && old.value == *animation => {}
                Some(old) => edits.push((old.span.clone(), text)),
                None => appended.extend(["\n", &text, "\n"]),
            }
        }
        edits.extend(
            leaving.iter().map(|block| (self.with_lines(block.span.clone()), String::new())),
        );
        // Nobody knows where the game stops reading a flawed file, so there our blocks go before
        // the flaws.
        let last = blocks
            .last()
            .filter(|_| self.document.is_sound)
            .map(|block| self.next_line(block.span.end));
        let last =
            last.filter(|&offset| offset == self.text.string.len() || self.starts_line(offset));
        edits.push(self.insertion(last.unwrap_or_else(|| self.after_assets()), appended));
        edits
    }

    /// After the `MODEL` and `SFX` lines that precede every animation.
    fn after_assets(&self) -> usize {
        let first = self.document.animations.first().map_or(usize::MAX, |block| block.span.start);
        let leading =
            self.document.assets.iter().map(|asset| asset.span.end).rfind(|&end| end <= first);
        leading.or(self.document.opening).map_or(0, |end| self.next_line(end))
    }

    /// The start of the next line if only a comment follows `offset` on its own, else `offset`.
    fn next_line(&self, offset: usize) -> usize {
        let (string, end) = (&self.text.string, self.text.line_around(offset).end.max(offset));
        let rest = string[offset..end].trim();
        let line_end = ["\r\n", "\n", "\r"]
            .into_iter()
            .find(|ending| string[end..].starts_with(ending))
            .unwrap_or_default();
        if rest.is_empty() || rest.starts_with(';') { end + line_end.len() } else { offset }
    }

    /// Widens a span to whole lines, if it has them to itself.
    fn with_lines(&self, span: Range<usize>) -> Range<usize> {
        let (start, end) = (self.text.line_around(span.start).start, self.next_line(span.end));
        if self.text.string[start..span.start].trim().is_empty()
            && self.text.string[span.end..end].trim().is_empty()
        {
            start..end
        } else {
            span
        }
    }

    fn insertion(&self, offset: usize, lines: String) -> Edit {
        let mid_line = !lines.is_empty() && !self.starts_line(offset);
        (offset..offset, if mid_line { format!("\n{lines}") } else { lines })
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text.line_around(offset).start == offset
    }

    fn newline(&self) -> &'static str {
        self.text.newline().unwrap_or("\r\n")
    }

    fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut result, mut done) = (String::new(), 0);
        for (span, text) in edits {
            result.extend([
                &self.text.string[done..span.start.max(done)],
                &text.replace('\n', self.newline()),
            ]);
            done = span.end.max(done);
        }
        result + &self.text.string[done..]
    }
}

/// The game's files are found whatever their case.
pub(super) fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}
