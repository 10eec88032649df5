//! Grooves bound to their actors, ready to play.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, DVec3};

use super::assembly::Assembly;
use super::binary::{ActorId, Model};
use super::definition::{Drive, Groove};
use super::playback::Moment;

/// In a clip each whole degree comes this many seconds early, so that rounding never puts it after
/// its millisecond.
pub(super) const TICK_LEAD: f64 = 0.0005;

pub(super) struct BoundGrooves<'a> {
    pub(super) assembly: &'a Assembly,
    /// The actor that each name stands for.
    pub(super) by_name: HashMap<String, ActorId>,
    movers: HashMap<ActorId, Mover>,
}

/// An actor's grooves as one, with all else that its motion depends on.
#[derive(Clone, Debug, Default)]
pub(super) struct Mover {
    pub(super) groove: Groove,
    /// The actor's matrix at load.
    pub(super) rest: DAffine3,
    /// Of its own model; 0 without one.
    pub(super) size: DVec3,
}

impl Mover {
    pub(super) fn at(&self, moment: Moment<'_>) -> DAffine3 {
        self.groove.play(&self.rest, self.size, moment)
    }

    /// As an import with `exact` plays it: the path is smooth, and the turn goes by whole degrees.
    pub(super) fn ticking(&self, moment: Moment<'_>) -> DAffine3 {
        let tick = Moment { exact: true, time: moment.time.map(|time| time + TICK_LEAD), ..moment };
        let [smooth, ticked] =
            [moment, tick].map(|moment| self.groove.position(self.rest.translation, moment));
        DAffine3::from_translation(smooth - ticked) * self.at(tick)
    }
}

impl<'a> BoundGrooves<'a> {
    /// Grooves whose actor is missing are left out.
    pub(super) fn new<'g>(
        assembly: &'a Assembly,
        grooves: impl Iterator<Item = &'g Groove>,
    ) -> Self {
        let mut grooves: Vec<Groove> = grooves.cloned().collect();
        // A slot feeds only the last parameter that names it.
        let mut bound = HashSet::new();
        for drive in grooves.iter_mut().flat_map(Groove::drives_mut).rev() {
            if let Drive::Controlled(slot) | Drive::Absolute(slot) = drive
                && !bound.insert(*slot)
            {
                *slot = -1;
            }
        }
        let (by_name, mut movers) = (assembly.by_name(), HashMap::<ActorId, Mover>::new());
        for (id, groove) in
            grooves.into_iter().filter_map(|groove| Some((*by_name.get(&groove.actor)?, groove)))
        {
            let groove = match movers.remove(&id) {
                Some(earlier) => earlier.groove.then(groove),
                None => groove,
            };
            let size = assembly.own_model(id).map_or(DVec3::ZERO, Model::size);
            movers.insert(id, Mover { groove, rest: assembly.actors[id].matrix, size });
        }
        Self { assembly, by_name, movers }
    }

    pub(super) fn mover(&self, id: ActorId) -> Option<&Mover> {
        self.movers.get(&id)
    }

    /// An actor's matrix in its parent's space.
    pub(super) fn local(&self, id: ActorId, moment: Moment<'_>) -> DAffine3 {
        self.mover(id).map_or(self.assembly.actors[id].matrix, |mover| mover.at(moment))
    }

    pub(super) fn world(&self, id: ActorId, moment: Moment<'_>) -> DAffine3 {
        self.assembly
            .actors
            .lineage(id)
            .fold(DAffine3::IDENTITY, |below, id| self.local(id, moment) * below)
    }
}
