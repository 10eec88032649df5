//! What the written nodes say of a vehicle: its running gear, its seats and its doors.

use glam::{DAffine3, DMat3};

use crate::formats::tpf::export::keys::rounded;
use crate::formats::tpf::export::tree::Tree;
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::model::{Lod, Model};
use crate::formats::tpf::options::PartKind::{self, Axle, Bogie, Driver, Seat, Steering, Wheel};
use crate::formats::tpf::playback::inverse;
use crate::formats::tpf::references::Game;

/// The share of a rail vehicle's length that lies outside each bogie, where no node shows it.
const OVERHANG: f64 = 0.15;

/// One level of detail, with what each part is.
pub(super) struct Gear<'a> {
    lod: &'a Lod,
    kinds: Vec<PartKind>,
    game: Game,
}

impl<'a> Gear<'a> {
    /// For each level. `kinds` are those of the nodes that `trees` were made from.
    pub(super) fn of(model: &'a Model, trees: &[Tree], kinds: &[PartKind]) -> Vec<Self> {
        let of_level = |(lod, tree): (&'a Lod, &Tree)| {
            let of_slots = tree.slots.iter().map(|slot| kinds.get(slot.node?.0).copied());
            Self {
                lod,
                kinds: of_slots.map(|kind| kind.unwrap_or(PartKind::None)).collect(),
                game: model.game,
            }
        };
        model.lods.iter().zip(trees).map(of_level).collect()
    }

    pub(super) fn parts(&self, kind: PartKind) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(move |&part| self.kinds[part] == kind)
    }

    /// What the metadata calls a part.
    pub(super) fn reference(&self, part: usize) -> Value {
        if self.game == Game::Tf3 {
            self.lod.parts[part].label.as_str().into()
        } else {
            part.into()
        }
    }

    /// The items of `axles`, `wheels` or `steeringParts`. Transport Fever 2 names the first two by
    /// mesh.
    pub(super) fn list(&self, kind: PartKind) -> impl Iterator<Item = Value> {
        self.parts(kind).filter_map(move |part| match self.game {
            Game::Tf2 if kind != Steering => {
                Some(self.lod.parts[part].mesh.as_ref()?.mesh.reference.as_str().into())
            }
            _ => Some(self.reference(part)),
        })
    }

    /// The rearmost and the foremost of these parts, in metres ahead of the model's origin.
    fn span(&self, parts: impl Iterator<Item = usize>) -> Option<[f64; 2]> {
        let ahead: Vec<f64> = parts.map(|part| self.lod.parts[part].world.translation.x).collect();
        let rear = ahead.iter().copied().reduce(f64::min)?;
        Some([rear, ahead.into_iter().fold(rear, f64::max)])
    }

    fn axle_span(&self) -> Option<[f64; 2]> {
        self.span(self.parts(Axle).chain(self.parts(Wheel)))
    }

    /// Where a rail vehicle rests on the track: on the nodes that hold its axles, or on those named
    /// as bogies, or on the axles themselves.
    fn bogie_span(&self) -> Option<[f64; 2]> {
        let holders = self.parts(Axle).filter_map(|axle| self.lod.parts[axle].parent);
        let spans = [self.span(holders), self.span(self.parts(Bogie)), self.axle_span()];
        spans.into_iter().flatten().find(|[rear, front]| rear < front)
    }

    /// A road vehicle follows its lane between its axles. A level of a rail vehicle that has no
    /// axles follows the track where the `nearest` level does. `ends` are those of the whole
    /// vehicle.
    pub(super) fn fake_bogies(
        &self,
        nearest: &Self,
        on_rails: bool,
        [rear, front]: [f64; 2],
    ) -> Value {
        let overhang = OVERHANG * (front - rear);
        let assumed = [rear + overhang, front - overhang];
        let pivots = if !on_rails {
            let [rear, front] = nearest.axle_span().unwrap_or(assumed);
            vec![f64::midpoint(rear, front)]
        } else if self.parts(Axle).next().is_none() {
            self.bogie_span().or(nearest.bogie_span()).unwrap_or(assumed).into()
        } else {
            Vec::new()
        };
        let bogie = |pivot: f64| {
            let position = (pivot * 1e3).round() / 1e3;
            table! { "group" => self.reference(0), "offset" => 0.0, "position" => position }
        };
        pivots.into_iter().map(bogie).collect()
    }

    pub(super) fn has_rear_cab(&self) -> bool {
        self.parts(Driver).any(|part| !self.faces_forward(part))
    }

    fn faces_forward(&self, part: usize) -> bool {
        self.lod.parts[part].world.matrix3.x_axis.x >= 0.0
    }

    /// Each sits in its node's parent, which the far levels are likelier to have. A vehicle that
    /// `reverses` has only the leading cab manned.
    pub(super) fn seats(&self, reverses: bool) -> Value {
        let seat = |part: usize| {
            let world = &self.lod.parts[part].world;
            let parent = self.lod.parts[part].parent.unwrap_or(part);
            // An empty is often scaled to be seen, and people are not.
            let [x, y, z] = [0, 1, 2].map(|axis| world.matrix3.col(axis).normalize_or_zero());
            let placed = DAffine3 { matrix3: DMat3::from_cols(x, y, z), ..*world };
            let transf = inverse(&self.lod.parts[parent].world).unwrap_or_default() * placed;
            let is_crew = self.kinds[part] == Driver;
            let mut seat = table! {
                "animation" => if is_crew { "driving_upright" } else { "sitting" },
                "crew" => is_crew,
                "group" => self.reference(parent),
                "transf" => rounded(&transf, 1.0),
            };
            if is_crew && reverses {
                *seat.slot("forward") = self.faces_forward(part).into();
            }
            seat
        };
        self.parts(Driver).chain(self.parts(Seat)).map(seat).collect()
    }
}
