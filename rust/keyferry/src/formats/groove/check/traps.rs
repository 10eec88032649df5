//! Grooves that load, and then do something other than they seem to say.

use std::collections::{HashMap, HashSet};

use glam::{DMat3, DVec3};

use super::{Field, place};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::formats::groove::binary::ActorId;
use crate::formats::groove::bound::BoundGrooves;
use crate::formats::groove::codes::{DETHRACE, TRAP};
use crate::formats::groove::definition::{
    AXES, Action, Course, Drive, Groove, Path, Shape, Trigger,
};
use crate::formats::groove::options::Game;
use crate::formats::groove::playback::{Effect, Moment, slant_axis, straight_axis};
use crate::formats::groove::syntax::{Entry, GrooveFile, Host, encode_name};
use crate::wording::decimal;

/// A slant smaller than this share of a coordinate does not show.
const SLIGHT_SLANT: f64 = 1e-3;

pub(super) fn check(file: &GrooveFile, bound: &BoundGrooves<'_>) -> Vec<Diagnostic> {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    for id in bound.assembly.actors.in_file_order() {
        *namesakes.entry(&bound.assembly.actors[id].name).or_default() += 1;
    }
    let (mut found, mut grooved) = (Vec::new(), HashSet::new());
    for entry in &file.entries {
        let Some(&actor) = bound.by_name.get(&entry.groove.actor) else { continue };
        let mut review =
            Review { file, entry, groove: &entry.groove, bound, actor, found: &mut found };
        if !grooved.insert(actor) {
            review.trap(
                Field::Actor,
                "has an earlier groove, which this one overwrites",
                "grooves do not add up; nest two actors",
            );
        }
        if namesakes[entry.groove.actor.as_str()] > 1 {
            review.trap(
                Field::Actor,
                "is the name of several actors, and only one of them moves",
                "rename the others",
            );
        }
        review.actor();
        review.host();
        review.waves();
        entry.groove.path.iter().for_each(|path| review.path(path));
        review.warp();
        if file.game != Some(Game::C2) {
            review.dethrace();
        }
    }
    found
}

/// The games divide a slant by the model's size along it.
pub(super) fn undefined_slant(
    file: &GrooveFile,
    entry: &Entry,
    bound: &BoundGrooves<'_>,
) -> Option<Diagnostic> {
    let Action::Warp { percent, .. } = entry.groove.action()? else { return None };
    let size = bound.mover(*bound.by_name.get(&entry.groove.actor)?)?.size;
    let flat = (0..3).find(|&axis| axis != slant_axis(*percent) && size[axis] == 0.0)?;
    let lack = if size == DVec3::ZERO {
        "no model to measure".to_owned()
    } else {
        format!("no size along {}", AXES[flat])
    };
    let problem = TRAP.with(format!(
        "{:?} has {lack}, so its shear is undefined and is left out",
        entry.groove.actor
    ));
    Some(place(
        problem.help("give the actor a model with some size along each axis"),
        file,
        entry,
        Field::Animation(0),
    ))
}

struct Review<'a> {
    file: &'a GrooveFile,
    entry: &'a Entry,
    groove: &'a Groove,
    bound: &'a BoundGrooves<'a>,
    actor: ActorId,
    found: &'a mut Vec<Diagnostic>,
}

impl Review<'_> {
    /// `finding` completes a sentence that begins with the actor's name.
    fn report(&mut self, code: &Code, severity: Severity, field: Field, finding: &str, help: &str) {
        let problem =
            code.with(format!("{:?} {finding}", self.groove.actor)).severity(severity).help(help);
        self.found.push(place(problem, self.file, self.entry, field));
    }

    fn trap(&mut self, field: Field, finding: &str, help: &str) {
        self.report(&TRAP, Severity::Warning, field, finding, help);
    }

    fn home(&self) -> DVec3 {
        self.bound.assembly.actors[self.actor].matrix.translation
    }

    fn actor(&mut self) {
        let actors = &self.bound.assembly.actors;
        let is_turned = |matrix: DMat3| !matrix.abs_diff_eq(DMat3::IDENTITY, 2e-3);
        if self.groove.discards_rest() && is_turned(actors[self.actor].matrix.matrix3) {
            let field =
                if self.groove.animation.is_some() { Field::Animation(0) } else { Field::Lollipop };
            self.trap(
                field,
                "is turned or scaled in the ACT, and this groove throws that away",
                "put the rotation and scale on a parent",
            );
        }
        let Some(axis) = self.groove.lollipop else { return };
        if actors
            .parent(self.actor)
            .is_some_and(|it| is_turned(self.bound.world(it, Moment::default()).matrix3))
        {
            self.trap(
                Field::Lollipop,
                "is turned or scaled by a parent, so it will not face the camera",
                "apply that rotation and scale to the mesh",
            );
        }
        match axis {
            1 => self.report(
                &TRAP,
                Severity::Note,
                Field::Lollipop,
                "is mirrored when it turns its +Z to the camera",
                "make its material two-sided",
            ),
            _ => self.trap(
                Field::Lollipop,
                "turns the wrong way to face the camera",
                "only ylollipop makes a billboard",
            ),
        }
    }

    fn host(&mut self) {
        let (is_race, is_c1) =
            (matches!(self.file.host, Host::Race), self.file.game == Some(Game::C1));
        if is_race && self.groove.trigger == Trigger::Constant {
            self.trap(
                Field::Trigger,
                "moves only within 6 units of the camera",
                "write distance, as tracks do",
            );
        }
        let after_sign = self.groove.actor.strip_prefix('&');
        if is_race
            && is_c1
            && after_sign.is_none_or(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        {
            let finding = if after_sign.is_some() {
                "is taken for a noncar"
            } else {
                "collides where it was loaded, not where it moves"
            };
            self.trap(Field::Actor, finding, "begin the name with & and a letter");
        }
        if is_c1 && encode_name(&self.groove.actor).iter().any(|&byte| byte >= 0xE0) {
            self.trap(
                Field::Actor,
                "has an accent that Carmageddon 1 turns into a capital",
                "use plain letters",
            );
        }
        if is_c1 && self.groove.drives().any(|drive| matches!(drive, Drive::TextureBits(_))) {
            self.trap(
                Field::Actor,
                "uses texturebits, which only Carmageddon 2 knows",
                "use another mode",
            );
        }
    }

    fn waves(&mut self) {
        for parameter in self.groove.parameters() {
            let field = if let Effect::Slide(_) | Effect::Circle = parameter.effect {
                Field::Path(3)
            } else {
                Field::Animation(2)
            };
            let reverse = "write a positive rate, and negate the distance, angle or percentage";
            let (finding, help) = match (parameter.effect, parameter.drive) {
                (Effect::Circle, drive) if drive.is_timed() => continue,
                (Effect::Circle, _) => (
                    "takes its slot for the period of its circle, in milliseconds",
                    "use a timed mode",
                ),
                (Effect::Turn(_), Drive::Timed(Shape::Flash, _))
                    if parameter.amplitude == 360.0 =>
                {
                    ("flashes between whole turns, so it stands still", "use rock with an angle")
                }
                (_, Drive::Timed(Shape::Linear, ..0.0)) => {
                    ("ramps out to five times its amplitude at a negative rate", reverse)
                }
                (_, Drive::Timed(Shape::Flash, ..0.0)) => {
                    ("is stuck at one end at a negative rate", reverse)
                }
                (_, Drive::Timed(Shape::Flash, 0.0)) => {
                    ("flashes at a rate of 0, which is undefined", "write another rate or mode")
                }
                _ => continue,
            };
            self.trap(field, finding, help);
        }
    }

    fn path(&mut self, path: &Path) {
        match path.course {
            Course::Straight { distance } => match straight_axis(distance) {
                None => self.trap(
                    Field::Path(4),
                    "has a path of no length, whose centre the game never applies",
                    "write no path",
                ),
                Some(axis) if (0..axis).any(|other| distance[other] != 0.0) => {
                    let finding = format!(
                        "moves along {} only, as the game has no diagonal paths",
                        AXES[axis]
                    );
                    self.trap(
                        Field::Path(4),
                        &finding,
                        "put it under a tilted parent, and move it along one axis",
                    );
                }
                Some(_) => {}
            },
            Course::Circular { .. }
                if path.centre.z == 0.0 && (self.home().x != 0.0 || path.centre == DVec3::ZERO) =>
            {
                let middle = path.middle(self.home()).to_array().map(|it| decimal(it, 4)).join(",");
                let finding = format!(
                    "circles about {middle}, as the game replaces a z of 0 by the actor's x"
                );
                self.trap(
                    Field::Path(2),
                    &finding,
                    "write the whole centre, with 0.0001 for a z of 0",
                );
            }
            Course::Circular { .. } => {}
        }
    }

    fn warp(&mut self) {
        let Some(Action::Warp { throb, percent, .. }) = self.groove.action() else { return };
        let (by, size) = (
            slant_axis(*percent),
            self.bound.mover(self.actor).map_or(DVec3::ZERO, |mover| mover.size),
        );
        let slants =
            self.groove.parameters().into_iter().filter_map(|parameter| match parameter.effect {
                Effect::Warp(axis) if axis != by && size[axis] > 0.0 => {
                    Some((parameter.amplitude / size[axis]).abs())
                }
                _ => None,
            });
        let slant = slants.fold(0.0, f64::max);
        if *throb && slant > SLIGHT_SLANT {
            let finding = format!(
                "also leans by {}° as it throbs, since a throb always shears",
                decimal(slant.atan().to_degrees(), 1)
            );
            self.trap(
                Field::Animation(4),
                &finding,
                "to throb without leaning, key its scale and export that",
            );
        } else if !throb && percent[by] != 0.0 {
            let finding = format!(
                "shears in proportion to {0}, so its percentage for {0} does nothing",
                AXES[by]
            );
            self.report(
                &TRAP,
                Severity::Note,
                Field::Animation(4),
                &finding,
                "a shear moves along two axes at most",
            );
        }
    }

    fn dethrace(&mut self) {
        let path = self.groove.path.as_ref().and_then(|path| {
            let middle = path.middle(self.home());
            let misplaced = (middle.y - middle.z).abs() > 1e-3;
            match path.course {
                Course::Straight { distance } if distance.z != 0.0 && misplaced => {
                    Some("slides about the wrong z")
                }
                Course::Circular { axis: Some(axis), .. } if axis > 0 || misplaced => {
                    Some("leaves its circle")
                }
                _ => None,
            }
        });
        let animation = match self.groove.action() {
            Some(Action::Turn { drive: Drive::Timed(Shape::Flash, _), degrees: None, .. }) => {
                Some("twitches by 3.85°")
            }
            Some(Action::Warp { percent, .. }) if percent.x == 0.0 => {
                Some("is always skewed along z")
            }
            _ => None,
        };
        let severity = if self.file.game.is_some() { Severity::Warning } else { Severity::Note };
        for (field, finding) in [(Field::Path(0), path), (Field::Animation(0), animation)] {
            if let Some(finding) = finding {
                let problem = DETHRACE
                    .with(format!("{:?} {finding} in dethrace", self.groove.actor))
                    .severity(severity)
                    .advise("avoid such paths in an export for Carmageddon 1", "carmageddon", "c1");
                self.found.push(place(problem, self.file, self.entry, field));
            }
        }
    }
}
