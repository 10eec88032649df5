//! Makes one clip of several that play at the same time.

use std::collections::HashMap;

use crate::scene::{Clip, MaterialId, MaterialProperty, NodeId, Property, Track};

/// A channel that two clips drive differently.
#[derive(Clone, Debug)]
pub(crate) enum Clash {
    Node(NodeId),
    Material(MaterialId),
    Pointer(String),
}

/// The clips merged so far.
pub(crate) struct Merger {
    clip: Clip,
    /// Indices into the tracks of `clip`.
    of_nodes: HashMap<(NodeId, Property), usize>,
    of_materials: HashMap<(MaterialId, MaterialProperty), usize>,
    of_pointers: HashMap<String, usize>,
}

impl Merger {
    pub(crate) fn new(name: &str) -> Self {
        let clip = Clip::new(name, Vec::new());
        Self {
            clip,
            of_nodes: HashMap::new(),
            of_materials: HashMap::new(),
            of_pointers: HashMap::new(),
        }
    }

    /// Adds the tracks of `clip`, or none of them if one clashes with a track that is there.
    pub(crate) fn add(&mut self, clip: &Clip) -> Result<(), Clash> {
        self.clash_with(clip).map_or(Ok(()), Err)?;
        let merged = &mut self.clip;
        for track in &clip.tracks {
            self.of_nodes.entry((track.node, track.property)).or_insert_with(|| {
                merged.tracks.push(Track { origin: None, ..track.clone() });
                merged.tracks.len() - 1
            });
        }
        for track in &clip.material_tracks {
            self.of_materials.entry((track.material, track.property)).or_insert_with(|| {
                merged.material_tracks.push(track.clone());
                merged.material_tracks.len() - 1
            });
        }
        for track in &clip.pointer_tracks {
            self.of_pointers.entry(track.pointer.clone()).or_insert_with(|| {
                merged.other_channels.push(track.pointer.clone());
                merged.pointer_tracks.push(track.clone());
                merged.pointer_tracks.len() - 1
            });
        }
        merged.duration = merged.duration.max(clip.duration);
        merged.bake_error = merged.bake_error.max(clip.bake_error);
        Ok(())
    }

    fn clash_with(&self, clip: &Clip) -> Option<Clash> {
        let of_node = clip.tracks.iter().find_map(|track| {
            let known = &self.clip.tracks[*self.of_nodes.get(&(track.node, track.property))?];
            (!play_alike(known, track)).then_some(Clash::Node(track.node))
        });
        let of_material = || {
            clip.material_tracks.iter().find_map(|track| {
                let index = *self.of_materials.get(&(track.material, track.property))?;
                let known = self.clip.material_tracks[index].keys();
                (!play_alike(&known, &track.keys())).then_some(Clash::Material(track.material))
            })
        };
        let of_pointer = || {
            clip.pointer_tracks.iter().find_map(|track| {
                let known = &self.clip.pointer_tracks[*self.of_pointers.get(&track.pointer)?];
                let differs = !play_alike(&known.keys, &track.keys);
                differs.then(|| Clash::Pointer(track.pointer.clone()))
            })
        };
        of_node.or_else(of_material).or_else(of_pointer)
    }

    pub(crate) fn finish(self) -> Clip {
        self.clip
    }
}

/// Exporters that key every channel give each clip the same still tracks.
fn play_alike(a: &Track, b: &Track) -> bool {
    let are_equal =
        (a.interpolation, &a.times, &a.values) == (b.interpolation, &b.times, &b.values);
    are_equal || (a.is_constant() && b.is_constant() && a.key(0) == b.key(0))
}
