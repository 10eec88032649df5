//! Animations as text, in the shape of the official template: one field a line, the id first, plain
//! decimals.

use std::fmt::{self, Display, Write};

use glam::DVec3;

use super::{OFFSET_FIELDS, STEP_FIELDS};
use crate::formats::rvgl::animation::{Animation, Assets, Kind, Move};
use crate::formats::rvgl::effects::Effects;

/// A `MODEL` or `SFX` line, without its line end.
pub(crate) fn asset_line((kind, id): (Kind, usize), name: &str) -> String {
    format!("{} {id} \"{name}\"", if kind == Kind::Model { "MODEL" } else { "SFX" })
}

/// An animation after the lines of the assets it uses: all that is needed to read it alone.
pub(crate) fn excerpt(animation: &Animation, assets: &Assets) -> String {
    let used: Vec<_> = animation.used().collect();
    let lines = assets
        .iter()
        .filter(|(key, _)| used.contains(key))
        .map(|(key, name)| asset_line(*key, name) + "\n");
    lines.chain([block(animation)]).collect()
}

/// An `ANIMATION` block with LF line ends, from its keyword to its closing brace.
pub(crate) fn block(animation: &Animation) -> String {
    let mut printer = Printer::default();
    printer.block("ANIMATION", |p| {
        p.field("Slot", animation.slot);
        p.optional("Name", animation.name.as_ref().map(|name| format!("\"{name}\"")));
        p.field("Mode", animation.mode as usize);
        p.optional("NeedsTrigger", animation.needs_trigger.then_some(true));
        p.optional("TriggerOnce", animation.trigger_once.then_some(true));
        p.optional("PreCountdown", animation.pre_countdown.then_some(true));
        for bone in &animation.bones {
            p.block("BONE", |p| {
                p.field("BoneID", bone.id);
                p.field("ModelID", reference(bone.model));
                p.optional("Parent", (bone.id > 0).then_some(bone.parent));
                p.motion(OFFSET_FIELDS, &bone.offset);
            });
        }
        for (number, keyframe) in animation.keyframes.iter().enumerate() {
            p.block("KEYFRAME", |p| {
                p.field("FrameNr", number);
                p.field("Time", keyframe.time);
                p.field("Type", keyframe.kind);
                for step in &keyframe.steps {
                    p.block("BONE", |p| {
                        p.field("BoneID", step.bone);
                        p.optional("Visible", step.visible);
                        p.motion(STEP_FIELDS, &step.motion);
                        p.effects(&step.effects);
                    });
                }
            });
        }
    });
    printer.text.pop();
    printer.text
}

/// Numbers print as the shortest decimal that reads back the same, never with an exponent.
#[derive(Default)]
struct Printer {
    text: String,
    depth: usize,
}

impl Printer {
    fn indent(&mut self) {
        self.text.extend(std::iter::repeat_n("  ", self.depth));
    }

    fn field(&mut self, name: &str, value: impl Display) {
        self.indent();
        self.text.push_str(name);
        writeln!(self.text, " {value}").expect("a string takes any text");
    }

    fn optional(&mut self, name: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.field(name, value));
    }

    fn block(&mut self, keyword: &str, content: impl FnOnce(&mut Self)) {
        self.field(keyword, "{");
        self.depth += 1;
        content(self);
        self.depth -= 1;
        self.indent();
        self.text.push_str("}\n");
    }

    fn motion(&mut self, [translation, axis, amount]: [&str; 3], motion: &Move) {
        if motion.translation != DVec3::ZERO {
            self.field(translation, Triple(motion.translation.into()));
        }
        if motion.degrees != 0.0 || motion.axis != Move::default().axis {
            self.field(axis, Triple(motion.axis.into()));
            self.field(amount, motion.degrees);
        }
    }

    fn effects(&mut self, effects: &Effects<Option<usize>>) {
        if let Some(sound) = &effects.sound {
            self.block("SFX", |p| {
                p.optional("SfxID", sound.name.map(reference));
                p.optional("Range", sound.range);
                p.optional("Looping", sound.looping);
            });
        }
        if let Some(spark) = &effects.spark {
            self.block("SPARK", |p| {
                p.optional("Type", spark.kind);
                p.optional("AverageSpeed", spark.average_speed);
                p.optional("VariableSpeed", spark.variable_speed);
                p.optional("Frequency", spark.frequency);
            });
        }
        if let Some(light) = &effects.light {
            self.block("LIGHT", |p| {
                p.optional("Type", light.kind);
                p.optional("Color", light.color.map(Triple));
                p.optional("Reach", light.reach);
                p.optional("ConeSize", light.cone_size);
                p.optional("FlickerSpeed", light.flicker_speed);
            });
        }
    }
}

fn reference(id: Option<usize>) -> i64 {
    id.map_or(-1, |id| id as i64)
}

struct Triple([f64; 3]);

impl Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x} {y} {z}")
    }
}
