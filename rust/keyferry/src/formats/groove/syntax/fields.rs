//! Reads one groove from its lines.

use glam::DVec3;

use super::document::{Document, Line};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::formats::groove::codes::{DOUBTFUL_LINE, KEYWORD_CASE, SYNTAX};
use crate::formats::groove::definition::{
    AXES, Action, Animation, Course, Drive, Groove, Path, Shape, Trigger,
};
use crate::formats::groove::options::Game;
use crate::names::nearest;

const MODES: [&str; 7] =
    ["harmonic", "linear", "continuous", "flash", "controlled", "absolute", "texturebits"];
/// Larger numbers mean nothing to a game that computes in single precision.
const LARGEST_NUMBER: f64 = 1e9;

/// A cursor over the lines of one groove.
pub(super) struct Fields<'a> {
    pub(super) document: &'a Document,
    /// The lines that count; at least one.
    pub(super) lines: &'a [usize],
    pub(super) taken: usize,
    pub(super) game: Option<Game>,
    pub(super) log: &'a mut Diagnostics,
}

impl<'a> Fields<'a> {
    pub(super) fn groove(mut self) -> Result<Groove, Refused> {
        let actor = self.word("actor's name")?.to_owned();
        let lollipop = self.keyword("lollipop line", &["xlollipop", "ylollipop", "zlollipop"])?;
        let trigger = match self.keyword("trigger", &["constant", "distance"])? {
            Some(1) => Trigger::Distance,
            _ => Trigger::Constant,
        };
        let groove =
            Groove { actor, lollipop, trigger, path: self.path()?, animation: self.animation()? };
        if self.taken == self.lines.len() {
            return Ok(groove);
        }
        let surplus = self.take("")?.data();
        let problem = SYNTAX
            .with(format!("the groove of {:?} is complete, but {surplus:?} follows", groove.actor));
        Err(self.refuse(
            problem.help(
                "put NEXT GROOVE between two grooves, and check the keywords above this line",
            ),
        ))
    }

    fn path(&mut self) -> Result<Option<Path>, Refused> {
        let Some(kind) = self.keyword("path", &["straight", "circular"])? else { return Ok(None) };
        let (mode, centre) = (self.mode()?, self.vector("path's centre")?);
        let [drive] = self.drives(mode)?;
        let course = match kind {
            0 => Course::Straight { distance: self.vector("distance")? },
            _ => Course::Circular { radius: self.numbers::<1>("radius")?[0], axis: self.axis()? },
        };
        Ok(Some(Path { centre, drive, course }))
    }

    fn animation(&mut self) -> Result<Option<Animation>, Refused> {
        let Some(kind) = self.keyword("animation", &["spin", "rock", "throb", "shear"])? else {
            return Ok(None);
        };
        let mode = self.mode()?;
        if kind >= 2 {
            let (drives, centre, percent) =
                (self.drives(mode)?, self.vector("centre")?, self.vector("percentages")?);
            return Ok(Some(Animation {
                centre,
                action: Action::Warp { throb: kind == 2, drives, percent },
            }));
        }
        let ([drive], centre, axis) = (self.drives(mode)?, self.vector("centre")?, self.axis()?);
        let degrees = if kind == 1 { Some(self.numbers::<1>("angle")?[0]) } else { None };
        Ok(Some(Animation { centre, action: Action::Turn { drive, axis, degrees } }))
    }

    /// An unknown mode is harmonic in Carmageddon 2; that it is in Carmageddon 1 too is a guess.
    fn mode(&mut self) -> Result<&'static str, Refused> {
        Ok(MODES[self.required_keyword("mode", &MODES, "it plays as harmonic")?.unwrap_or(0)])
    }

    fn axis(&mut self) -> Result<Option<usize>, Refused> {
        self.required_keyword("axis", &AXES, "the actor does not move")
    }

    fn drives<const N: usize>(&mut self, mode: &str) -> Result<[Drive; N], Refused> {
        let shape = Shape::ALL.into_iter().find(|shape| shape.keyword() == mode);
        Ok(match (shape, mode) {
            (Some(shape), _) => self.numbers("rate")?.map(|rate| Drive::Timed(shape, rate)),
            (_, "controlled") => self.numbers("slot")?.map(|slot| Drive::Controlled(slot as i32)),
            (_, "absolute") => self.numbers("slot")?.map(|slot| Drive::Absolute(slot as i32)),
            _ if N == 1 => [self.word("texture bits")?; N]
                .map(|letters| Drive::TextureBits(letters.to_owned())),
            _ => self.numbers("texture bits")?.map(|number| Drive::TextureBits(number.to_string())),
        })
    }

    /// The index of the line's keyword. Any other word means "none", and real files use many.
    fn keyword(&mut self, what: &str, known: &[&str]) -> Result<Option<usize>, Refused> {
        let (word, found) = self.choice(what, known)?;
        let is_slip = |meant: &&str| {
            strsim::damerau_levenshtein(&word.to_lowercase(), meant) <= 1 + meant.len() / 8
        };
        if let Some(meant) =
            nearest(word, known.iter().copied()).filter(is_slip).filter(|_| found.is_none())
        {
            let problem =
                DOUBTFUL_LINE.with(format!("{word:?} is no keyword, so the game ignores it"));
            self.report(problem.help(format!("did you mean {meant:?}?")));
        }
        Ok(found)
    }

    fn required_keyword(
        &mut self,
        what: &str,
        known: &[&str],
        otherwise: &str,
    ) -> Result<Option<usize>, Refused> {
        let (word, found) = self.choice(what, known)?;
        if found.is_none() {
            let problem = DOUBTFUL_LINE.with(format!("{word:?} is no {what}, so {otherwise}"));
            self.report(problem.help(format!("write one of {}", known.join(", "))));
        }
        Ok(found)
    }

    fn choice(&mut self, what: &str, known: &[&str]) -> Result<(&'a str, Option<usize>), Refused> {
        let word = self.word(what)?;
        let found = known.iter().position(|keyword| keyword.eq_ignore_ascii_case(word));
        if let Some(keyword) = found.map(|index| known[index]).filter(|keyword| *keyword != word) {
            let severity =
                if self.game == Some(Game::C2) { Severity::Note } else { Severity::Warning };
            let problem = KEYWORD_CASE.with(format!("Carmageddon 1 would not recognise {word:?}"));
            self.report(problem.severity(severity).help(format!("write {keyword:?}")));
        }
        Ok((word, found))
    }

    fn vector(&mut self, what: &str) -> Result<DVec3, Refused> {
        self.numbers(what).map(DVec3::from_array)
    }

    fn numbers<const N: usize>(&mut self, what: &str) -> Result<[f64; N], Refused> {
        let line = self.take(what)?;
        let found: Vec<f64> = line.tokens().map_while(leading_number).take(N + 1).collect();
        let Some(numbers) = found.first_chunk::<N>() else {
            let due = if N == 1 { "a number" } else { "three numbers" };
            let problem = SYNTAX
                .with(format!("the {what} must be {due}, but the line says {:?}", line.data()));
            return Err(self.refuse(
                problem.help("correct it, or look for a missing or surplus line above it"),
            ));
        };
        if numbers.iter().any(|number| number.abs() > LARGEST_NUMBER) {
            return Err(
                self.refuse(SYNTAX.with(format!("the {what} {:?} is too large", line.data())))
            );
        }
        if found.len() > N {
            let read = numbers.map(|number| number.to_string()).join(", ");
            let problem =
                DOUBTFUL_LINE.with(format!("the {what} {:?} is read as {read}", line.data()));
            self.report(problem.help(
                "commas and spaces separate numbers; write fractions with a point, as in 0.5",
            ));
        }
        Ok(*numbers)
    }

    fn word(&mut self, what: &str) -> Result<&'a str, Refused> {
        Ok(self.take(what)?.tokens().next().unwrap_or_default())
    }

    fn take(&mut self, what: &str) -> Result<&'a Line, Refused> {
        let Some(&index) = self.lines.get(self.taken) else {
            let problem = SYNTAX.with(format!("the groove ends here, before its {what}"));
            let help = "add the missing lines; the game skips any that starts with a sign such as \
                        _, $ or %";
            return Err(self.refuse(problem.help(help)));
        };
        self.taken += 1;
        Ok(&self.document.lines[index])
    }

    fn report(&mut self, problem: Diagnostic) {
        self.log.push(problem.at(self.document.locate(self.lines[self.taken - 1])));
    }

    fn refuse(&mut self, problem: Diagnostic) -> Refused {
        self.log.refuse(problem.at(self.document.locate(self.lines[self.taken - 1])))
    }
}

/// The longest start of a token that is a number, as C reads it: `25deg` is 25.
pub(super) fn leading_number(token: &str) -> Option<f64> {
    let numeric = token
        .bytes()
        .take(400)
        .take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte))
        .count();
    (1..=numeric).rev().find_map(|end| token[..end].parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_far_as_they_go() {
        let read = [".5cps", "2e-1", "25deg", "3e", "-", "inf", "x1"].map(leading_number);
        assert_eq!(read, [Some(0.5), Some(0.2), Some(25.0), Some(3.0), None, None, None]);
    }
}
