//! Some of a clip's nodes with a period of their own: what one object is fitted to.

use super::period::{self, Period};
use super::request::Request;
use super::trees;
use crate::rig::Isometry;
use crate::scene::{Clip, NodeId};
use crate::schedule::Schedule;

#[derive(Clone)]
pub(super) struct Portion {
    /// Parents first.
    pub(super) nodes: Vec<NodeId>,
    pub(super) period: Period,
    /// Of the whole clip.
    pub(super) schedule: Schedule,
    /// In metres.
    pub(super) tolerance: f64,
    /// From the object's space to the world.
    placement: Isometry,
    /// With only the tracks that the nodes feel.
    whole_clip: Clip,
    /// The same, ending after one period.
    clip: Clip,
}

impl Portion {
    /// `frame` is that of the nodes' [`Group`](trees::Group).
    pub(super) fn new(
        request: &Request<'_>,
        nodes: Vec<NodeId>,
        tolerance: f64,
        frame: Option<Isometry>,
    ) -> Self {
        let clip = trees::clip_of(request.scene, request.clip, &nodes);
        let whole = Self {
            nodes,
            period: Period::WHOLE_CLIP,
            schedule: Schedule::of(&clip),
            tolerance,
            placement: Isometry::IDENTITY,
            whole_clip: clip.clone(),
            clip,
        };
        let own = whole.request(request);
        let (placement, period) = (own.origin(frame), period::find(&own, &whole.schedule));
        Self { placement, ..whole }.with_period(period)
    }

    pub(super) fn with_period(mut self, period: Period) -> Self {
        self.clip.duration = self.whole_clip.duration / period.repeats as f64;
        Self { period, ..self }
    }

    /// The same nodes with another tolerance, and the period that they have within that. `whole` is
    /// the request that it is a portion of.
    pub(super) fn with_tolerance(&self, tolerance: f64, whole: &Request<'_>) -> Self {
        let portion = Self { tolerance, ..self.clone() }.with_period(Period::WHOLE_CLIP);
        let period = period::find(&portion.request(whole), &portion.schedule);
        portion.with_period(period)
    }

    /// The times to sample one period at.
    pub(super) fn period_schedule(&self) -> Schedule {
        if self.period.repeats == 1 { self.schedule.clone() } else { Schedule::of(&self.clip) }
    }

    /// What `whole`, the request that it is a portion of, asks of it.
    pub(super) fn request<'a>(&'a self, whole: &Request<'a>) -> Request<'a> {
        let mut request = whole.clone();
        request.clip = &self.clip;
        request.whole_clip = &self.whole_clip;
        request.repeats = self.period.repeats;
        request.tolerance = self.tolerance;
        request.placement = self.placement;
        request.nodes.clone_from(&self.nodes);
        request.effects.retain(|effect| self.nodes.contains(&effect.node));
        request.import.take_if(|import| !self.nodes.contains(&import.root));
        request
    }
}
