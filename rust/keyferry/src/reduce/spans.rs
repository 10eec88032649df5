//! Chooses the keys of one track, given a test of whether two may become neighbours.

use crate::scene::Track;

/// The first and last of `count` keys, and from each kept key the farthest one that `joins` allows.
/// Neighbours are always allowed.
#[inline]
pub(super) fn choose(count: usize, mut joins: impl FnMut(usize, usize) -> bool) -> Vec<usize> {
    let (mut kept, mut from, mut guess) = (vec![0], 0, 2);
    while from + 1 < count {
        // Smooth motion allows about as much as it did last time, so gallop away from that, then
        // bisect.
        let (mut good, mut bad, mut stride) = (1, count - from, 1);
        while good + 1 < bad {
            let length = if (good + 1..bad).contains(&guess) { guess } else { good.midpoint(bad) };
            (good, bad, guess) = if joins(from, from + length) {
                (length, bad, (length + stride).min(count - from - 1))
            } else {
                (good, length, length.saturating_sub(stride))
            };
            stride *= 2;
        }
        (from, guess) = (from + good, good.max(2));
        kept.push(from);
    }
    kept
}

/// A track that is not cubic, with only these keys.
pub(super) fn keep(track: &Track, keys: &[usize]) -> Track {
    let (times, values, width) = (&*track.times, &*track.values, track.width());
    let mut kept = Vec::with_capacity(keys.len() * width);
    keys.iter().for_each(|key| kept.extend(values[key * width..][..width].iter().copied()));
    Track {
        times: keys.iter().map(|&key| times[key]).collect(),
        values: kept.into(),
        ..track.clone()
    }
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
