//! Blocks into animations: values, ranges, defaults, and what to do about duplicates.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use glam::DVec3;

use super::blocks::{self, Block, Field, Token, at};
use super::{Document, OFFSET_FIELDS, Placed, STEP_FIELDS};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Memo;
use crate::formats::rvgl::animation::{
    Animation, Bone, Keyframe, Kind, MOST_ASSETS, MOST_BONES, MOST_KEYFRAMES, MOST_SLOTS, Mode,
    Move, Step,
};
use crate::formats::rvgl::codes::SYNTAX;
use crate::formats::rvgl::effects::{Effects, LIGHT_TYPES, Light, SPARK_TYPES, Sound, Spark};
use crate::formats::rvgl::guesses::EASINGS;
use crate::limits;
use crate::text::Text;

/// Beyond this a number has lost its meaning in the game's single precision.
const LARGEST_NUMBER: f64 = 1e12;

/// Reads a whole file and reports every fault in it.
pub(crate) fn parse(text: &Text, log: &mut Diagnostics) -> Result<Document, Refused> {
    parse_again(text, None, log)
}

/// The same as [`parse`], and quicker for a file whose blocks `memo` has seen.
pub(crate) fn parse_again(
    text: &Text,
    mut memo: Option<&Memo>,
    log: &mut Diagnostics,
) -> Result<Document, Refused> {
    limits::TEXT.check(text.string.len(), log)?;
    let mut animations = Vec::new();
    let skip = |start: usize| {
        let block = flawless_block(&text.string, start, memo?);
        // Each miss may have searched to the end of the file, so one is enough.
        memo = memo.filter(|_| block.is_some());
        animations.push(block?);
        animations.last().map(|block| block.span.end)
    };
    let mut found = Diagnostics::default();
    let outline = blocks::outline(text, skip, &mut found);
    let mut parser = Parser { text, log: &mut found };
    let assets: Vec<_> =
        outline.file.fields.iter().filter_map(|field| parser.asset(field)).collect();
    for block in &outline.file.blocks {
        animations.push(Placed { value: parser.animation(block), span: block.span.clone() });
    }
    animations.sort_by_key(|block| block.span.start);
    parser.last_wins(
        "MODEL or SFX",
        assets.iter().map(|asset| (asset.value.0, asset.span.clone(), ())),
    );
    parser.last_wins(
        "Slot",
        animations.iter().map(|animation| (animation.value.slot, animation.span.clone(), ())),
    );

    let (replayed, is_sound) = (found.stop_on_error(), found.as_slice().is_empty());
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|diagnostic| {
        diagnostic.location.as_ref().map_or(usize::MAX, |location| location.line)
    });
    log.extend(found);
    replayed.map(|()| Document {
        assets,
        animations,
        opening: outline.opening,
        closing: outline.closing,
        is_sound,
    })
}

/// The block at `start`, if it closes at the start of a line and needs no repair. Such a block
/// means the same in any file.
fn flawless_block(text: &str, start: usize, memo: &Memo) -> Option<Placed<Animation>> {
    let rest = &text[start..];
    let mut braces = rest.match_indices('}').map(|(at, _)| at);
    let block = &rest[..=braces.find(|&at| rest[..at].ends_with(['\n', '\r']))?];
    let parse_alone = || {
        let alone = Text::decode("", block.as_bytes());
        let document = parse(&alone, &mut Diagnostics::default()).ok()?;
        let [only] = <[_; 1]>::try_from(document.animations).ok()?;
        let is_whole = alone.string == block && only.span == (0..block.len());
        (document.is_sound && is_whole).then_some(only.value)
    };
    let value = memo.parsed(block.as_bytes(), parse_alone)?;
    Some(Placed { value, span: start..start + block.len() })
}

struct Parser<'a> {
    text: &'a Text,
    log: &'a mut Diagnostics,
}

impl Parser<'_> {
    fn asset(&mut self, field: &Field<'_>) -> Option<Placed<((Kind, usize), String)>> {
        let [id, name] = self.values(field)?;
        let id = self.whole(field, id, 0..=MOST_ASSETS as i32 - 1)?;
        let kind = if field.name == "MODEL" { Kind::Model } else { Kind::Sound };
        Some(Placed { value: ((kind, id as usize), self.string(name)), span: field.span.clone() })
    }

    fn animation(&mut self, block: &Block<'_>) -> Animation {
        let bones = self.bones(block);
        let mut previous = None;
        let mut numbered = Vec::new();
        for block in children(block, "KEYFRAME") {
            let next = previous.map_or(0, |previous| previous + 1);
            let number = self.index(block, "FrameNr", MOST_KEYFRAMES).unwrap_or_else(|| {
                match next < MOST_KEYFRAMES {
                    true if has(block, "FrameNr") => {}
                    true => self.repair(
                        &block.span,
                        format!("this KEYFRAME has no FrameNr; it is taken for number {next}"),
                    ),
                    false => self.error(
                        &block.span,
                        format!("an ANIMATION holds at most {MOST_KEYFRAMES} keyframes"),
                    ),
                }
                next
            });
            previous = Some(number);
            numbered.push((
                number,
                block.span.clone(),
                (block.span.clone(), self.keyframe(block, &bones)),
            ));
        }
        let numbered = self.last_wins("FrameNr", numbered);
        for (before, (number, (span, _))) in
            [0].into_iter().chain(numbered.keys().map(|number| number + 1)).zip(&numbered)
        {
            if before != *number {
                self.repair(
                    span,
                    format!("FrameNr {before} is missing before this KEYFRAME; the gap is skipped"),
                );
            }
        }
        Animation {
            slot: self.index(block, "Slot", MOST_SLOTS).unwrap_or(0),
            name: self
                .field(block, "Name")
                .and_then(|field| self.values(field))
                .map(|[name]| self.string(name)),
            mode: Mode::ALL[self.index(block, "Mode", Mode::ALL.len()).unwrap_or(0)],
            needs_trigger: self.flag(block, "NeedsTrigger").unwrap_or(false),
            trigger_once: self.flag(block, "TriggerOnce").unwrap_or(false),
            pre_countdown: self.flag(block, "PreCountdown").unwrap_or(false),
            bones,
            keyframes: numbered.into_values().map(|(_, keyframe)| keyframe).collect(),
        }
    }

    fn bones(&mut self, animation: &Block<'_>) -> Vec<Bone> {
        let blocks = self.by_bone(animation);
        let mut bones = if blocks.contains_key(&0) { Vec::new() } else { vec![Bone::default()] };
        for (&id, block) in &blocks {
            let stated = self.integer(block, "Parent", -1..=MOST_BONES as i32 - 1).unwrap_or(0);
            let parent = usize::try_from(stated)
                .ok()
                .filter(|&parent| bones.iter().any(|bone| bone.id == parent));
            if parent.is_none() && id > 0 {
                self.repair(
                    &block.span,
                    format!(
                        "Parent {stated} is no bone with a smaller BoneID than {id}; bone 0 is \
                         used"
                    ),
                );
            }
            let model = self.reference(block, "ModelID").flatten();
            let offset = self.motion(block, OFFSET_FIELDS);
            bones.push(Bone { id, model, parent: parent.unwrap_or(0), offset });
        }
        bones
    }

    fn keyframe(&mut self, block: &Block<'_>, bones: &[Bone]) -> Keyframe {
        let time = self.number(block, "Time").unwrap_or(1.0);
        if let Some(field) =
            block.fields.iter().rfind(|field| field.name == "Time").filter(|_| time < 0.0)
        {
            self.error(
                &field.span,
                "Time is how long a keyframe lasts, and cannot be negative".to_owned(),
            );
        }
        let mut steps = Vec::new();
        for (bone, block) in self.by_bone(block) {
            let motion = self.motion(block, STEP_FIELDS);
            let step = Step {
                bone,
                visible: self.flag(block, "Visible"),
                motion,
                effects: self.effects(block),
            };
            match bones.iter().any(|declared| declared.id == bone) {
                true => steps.push(step),
                false => self.repair(
                    &block.span,
                    format!("the ANIMATION has no bone {bone}; this step is dropped"),
                ),
            }
        }
        Keyframe { time, kind: self.index(block, "Type", EASINGS.len()).unwrap_or(0), steps }
    }

    fn effects(&mut self, bone: &Block<'_>) -> Effects<Option<usize>> {
        let blocks = self.last_wins(
            "effect",
            bone.blocks.iter().map(|block| (block.shape.keyword, block.span.clone(), block)),
        );
        Effects {
            sound: blocks.get("SFX").map(|block| Sound {
                name: self.reference(block, "SfxID"),
                range: self.number(block, "Range"),
                looping: self.flag(block, "Looping"),
            }),
            spark: blocks.get("SPARK").map(|block| Spark {
                kind: self.integer(block, "Type", SPARK_TYPES),
                average_speed: self.number(block, "AverageSpeed"),
                variable_speed: self.number(block, "VariableSpeed"),
                frequency: self.number(block, "Frequency"),
            }),
            light: blocks.get("LIGHT").map(|block| Light {
                kind: self.integer(block, "Type", LIGHT_TYPES),
                color: self.numbers(block, "Color"),
                reach: self.number(block, "Reach"),
                cone_size: self.number(block, "ConeSize"),
                flicker_speed: self.number(block, "FlickerSpeed"),
            }),
        }
    }

    fn motion(&mut self, block: &Block<'_>, [translation, axis, amount]: [&str; 3]) -> Move {
        let rest = Move::default();
        Move {
            translation: self.numbers(block, translation).map_or(rest.translation, DVec3::from),
            axis: self.numbers(block, axis).map_or(rest.axis, DVec3::from),
            degrees: self.number(block, amount).unwrap_or(rest.degrees),
        }
    }

    /// The `BONE` blocks inside a block, by their id.
    fn by_bone<'b, 't>(&mut self, block: &'b Block<'t>) -> BTreeMap<usize, &'b Block<'t>> {
        let mut numbered = Vec::new();
        for bone in children(block, "BONE") {
            if bone.fields.is_empty() && bone.blocks.is_empty() {
                self.repair(&bone.span, "this BONE is empty, and is dropped".to_owned());
            } else {
                numbered.push((
                    self.index(bone, "BoneID", MOST_BONES).unwrap_or(0),
                    bone.span.clone(),
                    bone,
                ));
            }
        }
        self.last_wins("BoneID", numbered)
    }

    fn last_wins<K: Ord, V>(
        &mut self,
        what: &str,
        items: impl IntoIterator<Item = (K, Range<usize>, V)>,
    ) -> BTreeMap<K, V> {
        let mut kept = BTreeMap::new();
        for (key, span, value) in items {
            if kept.insert(key, value).is_some() {
                self.repeated(&span, what);
            }
        }
        kept
    }

    fn field<'b, 't>(&mut self, block: &'b Block<'t>, name: &str) -> Option<&'b Field<'t>> {
        block.fields.iter().filter(|field| field.name == name).reduce(|_, later| {
            self.repeated(&later.span, name);
            later
        })
    }

    fn repeated(&mut self, span: &Range<usize>, what: &str) {
        self.repair(span, format!("this {what} was given before; the last one counts"));
    }

    fn values<'b, 't, const N: usize>(
        &mut self,
        field: &'b Field<'t>,
    ) -> Option<&'b [Token<'t>; N]> {
        let values = field.values.as_slice().try_into().ok();
        if values.is_none() {
            let message = format!(
                "{} takes {}, but has {}",
                field.name,
                crate::wording::counted(N, "value"),
                field.values.len()
            );
            let commas = field.values.iter().any(|value| value.text.contains(','));
            let help = if commas {
                "separate the values with spaces, not commas"
            } else {
                "add what is missing"
            };
            self.log.push(at(self.text, field.span.clone(), &SYNTAX, message).help(help));
        }
        values
    }

    fn numbers<const N: usize>(&mut self, block: &Block<'_>, name: &str) -> Option<[f64; N]> {
        let field = self.field(block, name)?;
        let mut numbers = [0.0; N];
        for (number, token) in numbers.iter_mut().zip(self.values::<N>(field)?) {
            *number = self.decimal(field, token)?;
        }
        Some(numbers)
    }

    fn number(&mut self, block: &Block<'_>, name: &str) -> Option<f64> {
        self.numbers(block, name).map(|[number]| number)
    }

    fn integer(
        &mut self,
        block: &Block<'_>,
        name: &str,
        range: RangeInclusive<i32>,
    ) -> Option<i32> {
        let field = self.field(block, name)?;
        let [token] = self.values(field)?;
        self.whole(field, token, range)
    }

    fn index(&mut self, block: &Block<'_>, name: &str, count: usize) -> Option<usize> {
        self.integer(block, name, 0..=count as i32 - 1).map(|index| index as usize)
    }

    /// The number of a model or sound; -1 is none.
    fn reference(&mut self, block: &Block<'_>, name: &str) -> Option<Option<usize>> {
        self.integer(block, name, -1..=MOST_ASSETS as i32 - 1).map(|id| usize::try_from(id).ok())
    }

    fn flag(&mut self, block: &Block<'_>, name: &str) -> Option<bool> {
        let [token] = self.field(block, name).and_then(|field| self.values(field))?;
        match token.text.to_ascii_lowercase().as_str() {
            "true" | "1" => return Some(true),
            "false" | "0" => return Some(false),
            _ => self
                .error(&token.span, format!("{name} must be true or false, not {:?}", token.text)),
        }
        None
    }

    fn string(&mut self, token: &Token<'_>) -> String {
        let inside = token.text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if inside.is_none() {
            self.repair(&token.span, "this name needs a double quote at each end".to_owned());
        }
        inside.unwrap_or(token.text.trim_matches('"')).to_owned()
    }

    fn decimal(&mut self, field: &Field<'_>, token: &Token<'_>) -> Option<f64> {
        let read =
            |text: &str| text.parse::<f64>().ok().filter(|number| number.abs() <= LARGEST_NUMBER);
        let number = read(token.text);
        if number.is_none() {
            let pointed = token.text.replace(',', ".");
            let (problem, help) = match (read(token.text.trim_end_matches(',')), read(&pointed)) {
                (Some(_), _) => {
                    ("is followed by a comma", "separate the values with spaces only".to_owned())
                }
                (_, Some(_)) => (
                    "has a decimal comma",
                    format!("the game needs a decimal point: write {pointed}"),
                ),
                _ => (
                    "is not a number that the game can use",
                    "write a plain decimal, such as -12.5".to_owned(),
                ),
            };
            self.log.push(
                at(
                    self.text,
                    token.span.clone(),
                    &SYNTAX,
                    format!("{:?} in {} {problem}", token.text, field.name),
                )
                .help(help),
            );
        }
        // Adding 0 turns the `-000.000` of real files into plain 0.
        number.map(|number| number + 0.0)
    }

    fn whole(
        &mut self,
        field: &Field<'_>,
        token: &Token<'_>,
        range: RangeInclusive<i32>,
    ) -> Option<i32> {
        let number = self.decimal(field, token)?;
        let whole = Some(number as i32)
            .filter(|&whole| f64::from(whole) == number && range.contains(&whole));
        if whole.is_none() {
            self.error(
                &token.span,
                format!(
                    "{} must be a whole number from {} to {}, not {number}",
                    field.name,
                    range.start(),
                    range.end()
                ),
            );
        }
        whole
    }

    fn repair(&mut self, span: &Range<usize>, message: String) {
        self.log.push(blocks::repaired(self.text, span.clone(), message));
    }

    fn error(&mut self, span: &Range<usize>, message: String) {
        self.log.push(at(self.text, span.clone(), &SYNTAX, message).help("correct the line"));
    }
}

fn children<'b, 't>(block: &'b Block<'t>, keyword: &str) -> impl Iterator<Item = &'b Block<'t>> {
    block.blocks.iter().filter(move |child| child.shape.keyword == keyword)
}

fn has(block: &Block<'_>, name: &str) -> bool {
    block.fields.iter().any(|field| field.name == name)
}
