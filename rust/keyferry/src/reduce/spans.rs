//! Chooses the keys of one track, given a test of whether two may become neighbours.

use crate::scene::Track;

/// The search for the longest span from one key. Smooth motion allows about as much as it did last
/// time, so it gallops away from that, and then bisects.
pub(super) struct Search {
    /// The longest length known to fit.
    good: usize,
    /// The shortest length known not to.
    bad: usize,
    guess: usize,
    stride: usize,
}

impl Search {
    /// `good` is known to fit, and nothing beyond `most` can. Lengths are counted in keys.
    #[inline]
    pub(super) fn new(good: usize, most: usize, guess: usize) -> Self {
        Self { good, bad: most + 1, guess: guess.max(good + 1).min(most), stride: 1 }
    }

    /// The length to try; `None` when the search is over.
    #[inline]
    pub(super) fn next_length(&self) -> Option<usize> {
        let open = self.good + 1..self.bad;
        let middle = self.good.midpoint(self.bad);
        (!open.is_empty()).then_some(if open.contains(&self.guess) { self.guess } else { middle })
    }

    #[inline]
    pub(super) fn record(&mut self, length: usize, fits: bool) {
        if fits {
            (self.good, self.guess) = (length, length + self.stride);
        } else {
            (self.bad, self.guess) = (length, length.saturating_sub(self.stride));
        }
        self.stride *= 2;
    }

    #[inline]
    pub(super) fn longest(&self) -> usize {
        self.good
    }
}

/// The first and last of `count` keys, and from each kept key the farthest one that `joins` allows.
/// Neighbours are always allowed.
pub(super) fn choose(count: usize, mut joins: impl FnMut(usize, usize) -> bool) -> Vec<usize> {
    let mut kept = vec![0];
    let (mut from, mut length) = (0, 1);
    while from + 1 < count {
        let mut search = Search::new(1, count - 1 - from, length);
        while let Some(length) = search.next_length() {
            search.record(length, joins(from, from + length));
        }
        length = search.longest();
        from += length;
        kept.push(from);
    }
    kept
}

/// A track that is not cubic, with only these keys.
pub(super) fn keep(track: &Track, keys: &[usize]) -> Track {
    fn pick<const WIDTH: usize>(numbers: &[f32], keys: &[usize]) -> Vec<f32> {
        let (rows, _) = numbers.as_chunks::<WIDTH>();
        keys.iter().map(|&key| rows[key]).collect::<Vec<_>>().into_flattened()
    }
    let values = match track.width() {
        3 => pick::<3>(&track.values, keys),
        4 => pick::<4>(&track.values, keys),
        _ => keys.iter().flat_map(|&key| track.key(key)).copied().collect(),
    };
    Track { times: pick::<1>(&track.times, keys).into(), values: values.into(), ..*track }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_as_long_as_allowed_and_few_are_tried() {
        let mut tried = 0;
        let kept = choose(10_000, |from, to| {
            tried += 1;
            ![3, 4, 7_000].iter().any(|corner| (from + 1..to).contains(corner))
        });
        assert_eq!(kept, [0, 3, 4, 7_000, 9_999]);
        assert!(tried < 60, "{tried}");
    }
}
