//! Hands out the slots of a car's header to its wheels, and takes new ones where those run out.

use std::collections::HashSet;

use crate::formats::groove::syntax::{Binding, Corner, GrooveFile, Input};

/// The places of each of the header's lines, from the steering to the undriven wheels.
const STEERING_PLACES: usize = 6;
const SUSPENSION_PLACES: [usize; 4] = [4, 4, 2, 2];
const SPIN_PLACES: usize = 4;

/// The input, the column and the slot of each binding of a stock car.
const STOCK: [(Input, usize, i32); 10] = [
    (Input::Steering, 0, 7),
    (Input::Steering, 0, 8),
    (Input::Suspension(Corner::FrontLeft), 0, 4),
    (Input::Suspension(Corner::FrontRight), 0, 3),
    (Input::Suspension(Corner::RearLeft), 0, 6),
    (Input::Suspension(Corner::RearRight), 0, 5),
    (Input::Spin { driven: true }, 2, 2),
    (Input::Spin { driven: true }, 3, 1),
    (Input::Spin { driven: false }, 0, 10),
    (Input::Spin { driven: false }, 1, 9),
];

pub(super) struct WheelSlots {
    /// Those of the header, then the new ones.
    bindings: Vec<Binding>,
    /// How many of them the car's header already has.
    in_header: usize,
    /// The slots that a wheel has been given, or that other grooves and funks use.
    taken: HashSet<i32>,
}

impl WheelSlots {
    /// `taken` are the slots that others keep.
    pub(super) fn new(file: &GrooveFile, mut taken: HashSet<i32>) -> Self {
        let Some(header) = file.header() else {
            let binding = |(input, column, slot)| Binding { slot, input, line: 0, column };
            return Self { bindings: STOCK.map(binding).to_vec(), in_header: 0, taken };
        };
        taken.extend(&header.funk_slots);
        Self { bindings: header.bindings.clone(), in_header: header.bindings.len(), taken }
    }

    /// A slot, and whether the game negates it, as it does every second one on the left.
    pub(super) fn suspension(&mut self, corner: Corner, may_add: bool) -> Option<(u16, bool)> {
        let input = Input::Suspension(corner);
        let binding = match self.free(|it| it == input).first() {
            Some(&binding) => binding,
            None if may_add => self.add(input, SUSPENSION_PLACES[corner as usize])?,
            None => return None,
        };
        Some((self.take(binding)?, corner.is_left() && binding.column % 2 == 1))
    }

    /// Stock cars list the right wheel of each axle before the left one.
    pub(super) fn steering(&mut self, corner: Corner, may_add: bool) -> Option<u16> {
        let free = self.free(|input| input == Input::Steering);
        let binding = match free.get(usize::from(corner.is_left())).or(free.first()) {
            Some(&binding) => binding,
            None if may_add => self.add(Input::Steering, STEERING_PLACES)?,
            None => return None,
        };
        self.take(binding)
    }

    /// Whether the header steers more wheels than the two of one axle.
    pub(super) fn steers_further_axles(&self) -> bool {
        self.bindings[..self.in_header].iter().filter(|it| it.input == Input::Steering).count() > 2
    }

    /// Stock cars list the spins in the columns of their corners.
    pub(super) fn spin(&mut self, corner: Corner, may_add: bool) -> Option<u16> {
        let free = self.free(|input| matches!(input, Input::Spin { .. }));
        let own = free.iter().find(|binding| binding.column == corner as usize);
        let binding = match own.or(free.first()) {
            Some(&binding) => binding,
            None if may_add => [!corner.is_front(), corner.is_front()]
                .into_iter()
                .find_map(|driven| self.add(Input::Spin { driven }, SPIN_PLACES))?,
            None => return None,
        };
        self.take(binding)
    }

    fn free(&self, is_wanted: impl Fn(Input) -> bool) -> Vec<Binding> {
        let is_free = |it: &&Binding| is_wanted(it.input) && !self.taken.contains(&it.slot);
        self.bindings.iter().filter(is_free).copied().collect()
    }

    fn take(&mut self, binding: Binding) -> Option<u16> {
        self.taken.insert(binding.slot);
        binding.slot.try_into().ok()
    }

    /// A binding of the lowest unused slot, if the header has a place for it.
    fn add(&mut self, input: Input, places: usize) -> Option<Binding> {
        let own = || self.bindings.iter().filter(|it| it.input == input);
        let column = (0..places).find(|&column| own().all(|it| it.column != column))?;
        let is_unused = |slot: &i32| {
            !self.taken.contains(slot) && self.bindings.iter().all(|it| it.slot != *slot)
        };
        let binding = Binding { slot: (1..).find(is_unused)?, input, line: 0, column };
        (own().count() < places).then(|| {
            self.bindings.push(binding);
            binding
        })
    }

    /// What the car's header must say, if it does not yet.
    pub(super) fn header_words(&self) -> Option<String> {
        let of = |input: Input| self.bindings.iter().filter(move |it| it.input == input);
        let line = |input: Input, places: usize| {
            let slot = |column| of(input).find(|it| it.column == column).map_or(-1, |it| it.slot);
            (0..places).map(|column| slot(column).to_string()).collect::<Vec<_>>().join(",")
        };
        let steering: Vec<String> = of(Input::Steering).map(|it| it.slot.to_string()).collect();
        let suspension =
            Corner::ALL.map(|it| line(Input::Suspension(it), SUSPENSION_PLACES[it as usize]));
        (self.bindings.len() > self.in_header).then(|| {
            format!(
                "{} steerable wheels, {}; suspension {}; driven wheels {}; non-driven wheels {}",
                steering.len(),
                steering.join(" and "),
                suspension.join(" and "),
                line(Input::Spin { driven: true }, SPIN_PLACES),
                line(Input::Spin { driven: false }, SPIN_PLACES),
            )
        })
    }
}
