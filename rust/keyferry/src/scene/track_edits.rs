//! Small tracks and small changes to tracks, which several formats and rules need.

use super::{Clip, Interpolation, Node, NodeId, Property, Track};

impl Node {
    /// What a property is while no track replaces it, as a key would store it.
    pub(crate) fn resting_value(&self, property: Property) -> Vec<f32> {
        match property {
            Property::Translation => self.rest.translation.as_vec3().to_array().to_vec(),
            Property::Rotation => self.rest.rotation.as_quat().to_array().to_vec(),
            Property::Scale => self.rest.scale.as_vec3().to_array().to_vec(),
            Property::Visibility => vec![f32::from(self.visible)],
            Property::Weights => self.weights.clone(),
        }
    }
}

impl Clip {
    /// When the last key of any track lies; below 0 without tracks.
    pub(crate) fn last_key(&self) -> f32 {
        let of_nodes = self.tracks.iter().map(|track| &track.times);
        let of_materials = self.material_tracks.iter().map(|track| &track.times);
        let ends = of_nodes.chain(of_materials).map(|times| times[times.len() - 1]);
        ends.fold(f32::NEG_INFINITY, f32::max)
    }

    /// If all tracks end before `end`, gives the smallest one a key there that changes nothing.
    pub(crate) fn hold_until(&mut self, end: f32) {
        if self.last_key() >= end {
            return;
        }
        if let Some(track) = self.tracks.iter_mut().min_by_key(|track| track.values.len()) {
            track.hold_until(end);
        } else if let Some(track) = self.material_tracks.first_mut() {
            let mut keys = track.keys();
            keys.hold_until(end);
            *track = track.with_keys(keys);
        }
    }
}

impl Track {
    /// One key at time 0, which keeps the node `id` as it rests.
    pub(crate) fn resting(id: NodeId, node: &Node, property: Property) -> Self {
        let interpolation = match property {
            Property::Visibility => Interpolation::Step,
            _ => Interpolation::Linear,
        };
        Self::new(id, property, interpolation, vec![0.0], node.resting_value(property))
    }

    /// Repeats the last value at `end`, if the keys stop before it. It plays as it did.
    pub(crate) fn hold_until(&mut self, end: f32) {
        let last = self.times.len() - 1;
        if self.times[last] >= end {
            return;
        }
        let held = self.key(last).to_vec();
        let mut values = self.values.to_vec();
        if self.interpolation == Interpolation::Cubic {
            // The last key's outgoing slope had no effect so far, and must have none now.
            let flat = vec![0.0; held.len()];
            values.truncate(values.len() - flat.len());
            values.extend([&flat[..], &flat, &held, &flat].concat());
        } else {
            values.extend(held);
        }
        self.times = self.times.iter().copied().chain([end]).collect();
        self.values = values.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_curve_stays_flat_whatever_its_last_slope() {
        let values = vec![0.0, 1.0, 0.0, 3.0, 2.0, 50.0];
        let mut track =
            Track::new(NodeId(0), Property::Weights, Interpolation::Cubic, vec![0.0, 1.0], values);
        track.hold_until(3.0);
        let mut value = [0.0];
        track.sample(1.7, &mut value);
        assert_eq!((&*track.times, value), (&[0.0, 1.0, 3.0][..], [2.0]));
    }
}
