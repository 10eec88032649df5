//! Edits one `custom_animations.txt` in place. Every byte outside our own lines and blocks stays.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::mark::{Mark, OUR_LINE, Seal};
use super::{MAIN_FILE, REVERSED};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{File, name_of};
use crate::format::{Context, Memo};
use crate::formats::rvgl::animation::{Animation, Assets, Kind, MOST_ASSETS};
use crate::formats::rvgl::codes::{DAMAGED_FILE, TRACK_FULL, TRACK_NOTE};
use crate::formats::rvgl::syntax::{self, Document, print};
use crate::text::{Text, splice};
use crate::wording::counted;

/// What a file starts as. CRLF, since most artists will open it in Notepad.
const EMPTY: &[u8] = b"{\r\n}\r\n";

const NEWLINE: &str = "\r\n";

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
    /// New marks for the slots that stay, but that some of their clips leave.
    pub(super) remarked: BTreeMap<usize, Mark>,
    /// What to say if the block of a slot that was taken over changes.
    pub(super) losses: BTreeMap<usize, Diagnostic>,
    pub(super) exists: bool,
    /// Its last line has no end. It gets one while it is edited.
    is_unended: bool,
}

type Edit = (Range<usize>, String);

impl AnimationFile {
    /// The forward race's file, which need not exist yet, and the reversed one's if it has its own.
    pub(super) fn open_all(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Vec<Self>, Refused> {
        let main = cx.find(name_of(cx.path), log)?;
        let mut files = vec![Self::open(cx.path, main, cx.memo, log)?];
        if let Some(file) = super::find_winner(cx, REVERSED, MAIN_FILE, log)? {
            files.push(Self::open("", Some(file), cx.memo, log)?);
        }
        Ok(files)
    }

    /// Reads `file`, or starts one at `path`.
    fn open(
        path: &str,
        file: Option<File>,
        memo: Option<&Memo>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let path = file.as_ref().map_or(path, |file| &file.path).to_owned();
        let exists = file.is_some();
        let file = file.filter(|file| !file.bytes.is_empty());
        let mut text = Text::decode(&path, file.as_ref().map_or(EMPTY, |file| &file.bytes));
        if text.string.contains('\0')
            || file.is_some_and(|file| text.encode(&text.string) != file.bytes)
        {
            return Err(log.refuse(syntax::not_text(&path)));
        }
        let is_unended = !text.string.ends_with(['\n', '\r']);
        if is_unended {
            text.string += text.newline().unwrap_or(NEWLINE);
        }
        // The flaws of other people's blocks are not this export's business, unless they hide what
        // the file means.
        let mut flaws = Diagnostics::default();
        let document = syntax::parse_again(&text, memo, &mut flaws);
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
        let (mut marks, mut seals) = (BTreeMap::new(), BTreeMap::new());
        for (slot, span) in blocks {
            let block = &text.string[span];
            let read = || Some((Mark::find(block)?, Seal::find(block)));
            let found = memo.map_or_else(read, |memo| memo.parsed(block.as_bytes(), read));
            let Some((mark, seal)) = found else { continue };
            marks.insert(slot, mark);
            seals.extend(seal.map(|seal| (slot, seal)));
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
        Ok(Self {
            path,
            text,
            document,
            marks,
            edited,
            released: BTreeSet::new(),
            remarked: BTreeMap::new(),
            losses: BTreeMap::new(),
            exists,
            is_unended,
        })
    }

    /// The animation that counts for a slot.
    pub(super) fn animation(&self, slot: usize) -> Option<&Animation> {
        self.document.animations.iter().map(|block| &block.value).rfind(|it| it.slot == slot)
    }

    /// What a slot holds, in a form that does not depend on this file's numbering.
    pub(super) fn meaning(&self, slot: usize) -> Option<(Animation, Vec<Option<String>>)> {
        let (mut animation, assets) = (self.animation(slot)?.clone(), self.document.names());
        let name = |(kind, id): (Kind, &mut usize)| {
            assets.get(&(kind, std::mem::take(id))).map(|name| name.to_lowercase())
        };
        let names = animation.references().map(name).collect();
        Some((animation, names))
    }

    /// Whether all its animations are our exports, as we wrote them.
    fn is_ours(&self) -> bool {
        !self.marks.is_empty()
            && self.edited.is_empty()
            && self
                .document
                .animations
                .iter()
                .all(|block| self.marks.contains_key(&block.value.slot))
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

    /// Writes the file with `entries` in place of the released blocks. Returns the assets that it
    /// then names. One that `may_go` is removed if nothing is left in it.
    pub(super) fn merge(
        &self,
        entries: &[&Entry],
        may_go: bool,
        outputs: &mut Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<Assets, Refused> {
        let (mut spare, mut assets) = self.assets();
        let wanted = || entries.iter().flat_map(|entry| &entry.assets);
        spare.retain(|key, name| {
            let is_wanted = wanted().any(|(it, wanted)| it.0 == key.0 && same(wanted, name));
            if is_wanted {
                assets.insert(*key, name.clone());
            }
            !is_wanted
        });
        let known = assets.clone();
        let animations = self.renumbered(entries, &mut assets, log)?;

        let mut edits: Vec<Edit> = Vec::new();
        for asset in self.document.assets.iter().filter(|asset| spare.contains_key(&asset.value.0))
        {
            let line = asset.span.start..self.text.line_around(asset.span.start).end;
            edits.push((self.with_lines(line), String::new()));
        }
        let added = assets.iter().filter(|(key, _)| !known.contains_key(key));
        let lines =
            added.map(|(key, name)| format!("{} {OUR_LINE}\n", print::asset_line(*key, name)));
        edits.push(self.insertion(self.after_assets(), lines.collect()));
        edits.extend(self.block_edits(entries, &animations, outputs));

        let is_plain = self.document.is_sound && edits.iter().all(|(_, text)| text.is_ascii());
        let edits =
            edits.into_iter().map(|(span, text)| (span, text.replace('\n', self.newline())));
        let mut string = splice(&self.text.string, edits);
        if !is_plain {
            self.confirm(&mut string, &animations, log)?;
        }
        if self.is_unended && string.ends_with(self.newline()) {
            string.truncate(string.len() - self.newline().len());
        }
        if string.as_bytes() != EMPTY || !may_go {
            outputs.merge(&self.path, self.text.encode(&string), self.is_ours());
        } else if self.exists {
            super::take_back(&self.path, |old| old.is_empty() || old == EMPTY, outputs);
        }
        Ok(assets)
    }

    /// Checks that the edited text of a flawed file says what it should.
    fn confirm(
        &self,
        string: &mut String,
        animations: &[Animation],
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let text = Text::decode(&self.path, &self.text.encode(string));
        let document = syntax::parse(&text, &mut Diagnostics::default());
        let slots = document.as_ref().map(Document::slots).unwrap_or_default();
        let before = self.document.slots().into_values();
        let untouched = before.filter(|animation| !self.released.contains(&animation.slot));
        if !animations.iter().chain(untouched).all(|it| slots.get(&it.slot) == Some(&it)) {
            let message = format!(
                "{} has so many flaws that changing it would change what it means",
                self.path
            );
            let help = "run keyferry check on it, and correct the lines that it lists";
            return Err(log.refuse(DAMAGED_FILE.with(message).help(help)));
        }
        // A block that lacked a brace had borrowed the file's last one, and has now left with it.
        if self.document.closing.is_some() && document.is_ok_and(|it| it.closing.is_none()) {
            string.extend(["}", self.newline()]);
        }
        Ok(())
    }

    /// The entries' animations with this file's numbers, which are added to `assets` as needed.
    fn renumbered(
        &self,
        entries: &[&Entry],
        assets: &mut Assets,
        log: &mut Diagnostics,
    ) -> Result<Vec<Animation>, Refused> {
        let kept = self.used(false);
        let mut animations = Vec::new();
        for entry in entries {
            let mut animation = entry.animation.clone();
            for (kind, id) in animation.references() {
                let name = &entry.assets[&(kind, *id)];
                let candidates =
                    || [*id].into_iter().filter(|&id| id < MOST_ASSETS).chain(0..MOST_ASSETS);
                let is_named =
                    |&id: &usize| assets.get(&(kind, id)).is_some_and(|it| same(it, name));
                let is_free =
                    |&id: &usize| !assets.contains_key(&(kind, id)) && !kept.contains(&(kind, id));
                let Some(chosen) =
                    candidates().find(is_named).or_else(|| candidates().find(is_free))
                else {
                    return Err(log.refuse(self.too_many(kind, entry, entries, assets)));
                };
                assets.entry((kind, chosen)).or_insert_with(|| name.clone());
                *id = chosen;
            }
            animations.push(animation);
        }
        Ok(animations)
    }

    /// `entry` is the first of `entries` for which `assets` have no room.
    fn too_many(
        &self,
        kind: Kind,
        entry: &Entry,
        entries: &[&Entry],
        assets: &Assets,
    ) -> Diagnostic {
        let all = entries.iter().flat_map(|entry| &entry.assets).chain(assets);
        let names: BTreeSet<String> =
            all.filter(|(key, _)| key.0 == kind).map(|(_, name)| name.to_lowercase()).collect();
        let needed = names.len().max(MOST_ASSETS + 1);
        let (what, clip) =
            (if kind == Kind::Model { "models" } else { "sounds" }, entry.mark.clip());
        let message = format!(
            "{clip:?} would give {} {needed} {what}, and it has room for {MOST_ASSETS}",
            self.path
        );
        let problem = TRACK_FULL.with(message).clip(clip).budgets(vec![super::budget(
            what,
            needed,
            MOST_ASSETS,
        )]);
        problem.help("export fewer objects, or join parts that move together")
    }

    fn block_edits(
        &self,
        entries: &[&Entry],
        animations: &[Animation],
        outputs: &mut Outputs<'_>,
    ) -> Vec<Edit> {
        let blocks = &self.document.animations;
        let mut leaving: Vec<_> =
            blocks.iter().filter(|block| self.released.contains(&block.value.slot)).collect();
        let mut edits = Vec::new();
        let mut appended = String::new();
        for (entry, animation) in entries.iter().zip(animations) {
            let slot = animation.slot;
            let text = entry.mark.on(&print::block(animation), slot);
            let mark_holds = self.marks.get(&slot).is_none_or(|mark| *mark == entry.mark);
            let place = leaving.iter().rposition(|block| block.value.slot == slot);
            match place.map(|index| leaving.remove(index)) {
                Some(old) if entry.is_homecoming && mark_holds && old.value == *animation => {}
                Some(old) => {
                    self.displace(slot, true, outputs);
                    edits.push((old.span.clone(), text));
                }
                None => appended.extend(["\n", &text, "\n"]),
            }
        }
        for block in leaving {
            self.displace(block.value.slot, false, outputs);
            edits.push((self.with_blank_line(self.with_lines(block.span.clone())), String::new()));
        }
        for (slot, mark) in &self.remarked {
            let Some(block) = blocks.iter().rfind(|block| block.value.slot == *slot) else {
                continue;
            };
            let text =
                self.text.string[block.span.clone()].replace("\r\n", "\n").replace('\r', "\n");
            edits.push((block.span.clone(), mark.instead_of_old(&text)));
        }
        // Nobody knows where the game stops reading a flawed file, so there our blocks go before
        // the flaws.
        let last = blocks
            .last()
            .filter(|_| self.document.is_sound)
            .map(|block| self.next_line(block.span.end));
        let last = last.filter(|&offset| self.starts_line(offset));
        edits.push(self.insertion(last.unwrap_or_else(|| self.after_assets()), appended));
        edits
    }

    /// Has a copy kept if the block of `slot` is not simply ours.
    fn displace(&self, slot: usize, is_replaced: bool, outputs: &mut Outputs<'_>) {
        let what = format!("slot {slot} of {}", self.path);
        let old = match self.marks.get(&slot) {
            None => Ownership::Foreign,
            Some(_) if self.edited.contains(&slot) => Ownership::Edited,
            Some(_) => Ownership::Untouched,
        };
        match self.losses.get(&slot) {
            Some(warning) => outputs.keep_copy(&self.path, warning.clone()),
            None if is_replaced => outputs.replace_part(&self.path, &what, old),
            None => outputs.remove_part(&self.path, &what, old),
        }
    }

    /// Widens whole lines by the blank one before them, which a block gets as it is added.
    fn with_blank_line(&self, lines: Range<usize>) -> Range<usize> {
        let before = self.text.string[..lines.start].strip_suffix(self.newline());
        let blank = before.map(str::len).filter(|&start| self.starts_line(start));
        blank.unwrap_or(lines.start)..lines.end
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
        self.text.newline().unwrap_or(NEWLINE)
    }
}

/// The game's files are found whatever their case.
pub(super) fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}
