//! The samplers of one animation, as they are gathered.

use std::collections::HashMap;

use super::Json;

pub(super) struct Samplers<'a> {
    stored: Vec<Json<'a>>,
    /// Whether they keep their numbers as far as they can, since an extension may name them.
    keeps_numbers: bool,
    /// Where each of `stored` went unchanged.
    kept: HashMap<usize, usize>,
    /// Where the samplers without data of their own went, by their input, output and curve.
    shared: HashMap<(usize, usize, Option<String>), usize>,
    /// `None` in places that are still free.
    written: Vec<Option<Json<'a>>>,
}

impl<'a> Samplers<'a> {
    /// Takes them out of an animation, whose `channels` are still the source's.
    pub(super) fn take(animation: &mut Json<'a>, channels: &mut [Json<'a>]) -> Self {
        let stored = animation.take_list("samplers");
        let mut is_named = vec![false; stored.len()];
        for sampler in channels.iter_mut().filter_map(|channel| channel.index_at("sampler")) {
            is_named.get_mut(sampler).into_iter().for_each(|named| *named = true);
        }
        // One that no channel names can only be there for an extension.
        let spare: Vec<usize> = (0..stored.len()).filter(|&it| !is_named[it]).collect();
        let keeps_numbers = !spare.is_empty() || animation.get("extensions").is_some();
        let mut written = vec![None; if keeps_numbers { stored.len() } else { 0 }];
        spare.iter().for_each(|&index| written[index] = Some(stored[index].clone()));
        Self { stored, keeps_numbers, kept: HashMap::new(), shared: HashMap::new(), written }
    }

    pub(super) fn stored(&self, index: usize) -> Json<'a> {
        self.stored[index].clone()
    }

    /// Adds one that stands in for the source's sampler `old`, if any. Returns its index.
    pub(super) fn add(&mut self, old: Option<usize>, sampler: Json<'a>) -> usize {
        let is_free = |old: &usize| self.keeps_numbers && self.written[*old].is_none();
        let place = old.filter(is_free).unwrap_or_else(|| {
            self.written.push(None);
            self.written.len() - 1
        });
        self.written[place] = Some(sampler);
        place
    }

    /// Like [`Samplers::add`], but uses an equal one that is there already.
    pub(super) fn share(&mut self, old: Option<usize>, mut sampler: Json<'a>) -> usize {
        let curve = sampler.get("interpolation").and_then(|it| it.string());
        let is_plain = sampler.members().len() == 2 + usize::from(curve.is_some());
        let accessors = sampler.index_at("input").zip(sampler.index_at("output"));
        let Some((input, output)) = accessors.filter(|_| is_plain && !self.keeps_numbers) else {
            return self.add(old, sampler);
        };
        let next = self.written.len();
        let place = *self.shared.entry((input, output, curve)).or_insert(next);
        if place == next { self.add(None, sampler) } else { place }
    }

    /// Keeps one of the source's as it is. Returns its index.
    pub(super) fn keep(&mut self, old: usize) -> usize {
        let place = self.kept.get(&old).copied();
        let place = place.unwrap_or_else(|| self.add(Some(old), self.stored(old)));
        self.kept.insert(old, place);
        place
    }

    /// A place that has stayed free gets a copy of another sampler, which keeps no data alive.
    pub(super) fn finish(self) -> impl Iterator<Item = Json<'a>> {
        let filler = self.written.iter().flatten().next().cloned();
        self.written.into_iter().filter_map(move |sampler| sampler.or_else(|| filler.clone()))
    }
}
