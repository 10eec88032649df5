//! What surrounds a groove section: which game's file it is, and which slots a car's physics
//! writes.

use serde::{Deserialize, Serialize};

use super::Host;
use super::document::{Document, Line};
use super::fields::leading_number;
use crate::formats::groove::options::Game;

const MOST_STEERED_WHEELS: usize = 6;

/// The slots that a car file names outside its grooves.
#[derive(Debug, Default)]
pub(crate) struct Header {
    pub(crate) bindings: Vec<Binding>,
    /// The slots that its material animations seem to read.
    pub(crate) funk_slots: Vec<i32>,
}

/// A slot that the physics writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub(crate) slot: i32,
    pub(crate) input: Input,
    pub(crate) line: usize,
    /// Its place in that line, from 0.
    pub(crate) column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Steering,
    Suspension(Corner),
    Spin { driven: bool },
}

/// Where a wheel is, in the order of the header's suspension lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Corner {
    FrontLeft,
    FrontRight,
    RearLeft,
    RearRight,
}

impl Corner {
    pub(crate) const ALL: [Self; 4] =
        [Self::FrontLeft, Self::FrontRight, Self::RearLeft, Self::RearRight];

    pub(crate) fn is_front(self) -> bool {
        matches!(self, Self::FrontLeft | Self::FrontRight)
    }

    pub(crate) fn is_left(self) -> bool {
        matches!(self, Self::FrontLeft | Self::RearLeft)
    }

    pub(crate) fn words(self) -> &'static str {
        ["front left", "front right", "rear left", "rear right"][self as usize]
    }
}

impl Input {
    pub(crate) fn words(self) -> String {
        match self {
            Self::Steering => "steering".to_owned(),
            Self::Suspension(corner) => format!("suspension {}", corner.words()),
            Self::Spin { driven } => {
                format!("wheel spin {}", if driven { "driven" } else { "undriven" })
            }
        }
    }
}

impl Header {
    pub(crate) fn input(&self, slot: i32) -> Option<Input> {
        self.bindings.iter().find(|binding| binding.slot == slot).map(|binding| binding.input)
    }
}

/// Tells a car from a race by the lines `before` the groove section.
pub(super) fn host_of(before: &[Line]) -> Host {
    let Some(funk) = before.iter().rposition(|line| line.is("START OF FUNK")) else {
        return Host::Bare;
    };
    let Some(bindings) = bindings(&before[..funk]) else {
        return if before[..funk].iter().any(Line::counts) { Host::Race } else { Host::Bare };
    };
    // Funks have a grammar of their own, but in it too a slot follows its mode.
    let funks: Vec<&Line> = before[funk..].iter().filter(|line| line.counts()).collect();
    let driven = funks.windows(2).filter(|two| two[0].is("controlled") || two[0].is("absolute"));
    Host::Car(Header { bindings, funk_slots: driven.flat_map(|two| integers(two[1])).collect() })
}

/// Only Carmageddon 1 encrypts, and the two games go on differently after the section's `end`.
pub(super) fn game_of(document: &Document, host: &Host, end: usize) -> Option<Game> {
    let next = document.lines.iter().skip(end + 1).find(|line| line.counts());
    match (host, next) {
        _ if document
            .lines
            .iter()
            .find(|line| !line.text.is_empty())
            .is_some_and(|line| line.encrypted) =>
        {
            Some(Game::C1)
        }
        (Host::Bare, _) | (_, None) => None,
        (_, Some(line)) if line.is("START OF MECHANICS") || line.is("START OF OPPONENT PATHS") => {
            Some(Game::C2)
        }
        _ => Some(Game::C1),
    }
}

/// Reads the header backwards from its end, since what comes before it differs between the games.
fn bindings(lines: &[Line]) -> Option<Vec<Binding>> {
    let counted = lines.iter().enumerate().rev().filter(|(_, line)| line.counts());
    let rows: Vec<(usize, Vec<i32>)> = counted
        .take(9 + MOST_STEERED_WHEELS)
        .map(|(index, line)| (index, integers(line)))
        .collect();
    let (fixed, steering) = rows.split_at_checked(8)?;
    if !fixed.iter().zip([1, 1, 4, 4, 2, 2, 4, 4]).all(|((_, numbers), due)| numbers.len() >= due) {
        return None;
    }
    let singles = steering.iter().take_while(|(_, numbers)| numbers.len() == 1).count();
    let steered = (0..singles).rfind(|&count| steering[count].1 == [count as i32])?;
    let inputs = std::iter::repeat_n(Input::Steering, steered)
        .chain(Corner::ALL.map(Input::Suspension))
        .chain([true, false].map(|driven| Input::Spin { driven }));
    let of_row = |((line, slots), input): (&(usize, Vec<i32>), Input)| -> Vec<Binding> {
        let bindings = slots.iter().enumerate().map(|(column, &slot)| Binding {
            slot,
            input,
            line: *line,
            column,
        });
        bindings.filter(|binding| binding.slot >= 0).collect()
    };
    Some(rows[2..8 + steered].iter().rev().zip(inputs).flat_map(of_row).collect())
}

fn integers(line: &Line) -> Vec<i32> {
    line.tokens().map_while(leading_number).take(4).map(|number| number as i32).collect()
}
