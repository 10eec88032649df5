//! The clips of a scene as a game would name them.

use crate::scene::{Extras, Scene};

impl Scene {
    /// The name and extras of each clip that a game would see: a timeline's ranges stand for the
    /// clip they cut.
    pub(crate) fn named_clips(&self) -> impl Iterator<Item = (&String, &Extras)> {
        let ranges =
            self.timeline.iter().flat_map(|timeline| &timeline.clips).map(|r| (&r.name, &r.extras));
        ranges.chain(
            self.clips
                .iter()
                .skip(self.timeline.iter().len())
                .map(|clip| (&clip.name, &clip.extras)),
        )
    }

    /// Like [`Scene::named_clips`], for changing them.
    pub(crate) fn named_clips_mut(&mut self) -> impl Iterator<Item = (&mut String, &mut Extras)> {
        let clips = self
            .clips
            .iter_mut()
            .skip(self.timeline.iter().len())
            .map(|c| (&mut c.name, &mut c.extras));
        let ranges = self.timeline.iter_mut().flat_map(|timeline| &mut timeline.clips);
        ranges.map(|range| (&mut range.name, &mut range.extras)).chain(clips)
    }
}
