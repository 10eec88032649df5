//! A buffer in pieces, so that none has to be copied to make one.

use bytes::Bytes;

#[derive(Clone, Debug, Default)]
pub(super) struct Rope {
    pieces: Vec<Bytes>,
    /// Where each piece ends.
    ends: Vec<usize>,
}

impl Rope {
    pub(super) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(super) fn pieces(&self) -> &[Bytes] {
        &self.pieces
    }

    /// Appends `piece`, then zeros up to a multiple of four bytes. Returns where it starts.
    pub(super) fn push(&mut self, piece: Bytes) -> usize {
        let (start, padding) = (self.len(), piece.len().next_multiple_of(4) - piece.len());
        for piece in [piece, Bytes::from_static(&[0; 3][..padding])]
            .into_iter()
            .filter(|piece| !piece.is_empty())
        {
            self.ends.push(self.len() + piece.len());
            self.pieces.push(piece);
        }
        start
    }

    /// `length` bytes from `start`, copied only if they span pieces. `None` if they run past the
    /// end.
    pub(super) fn slice(&self, start: usize, length: usize) -> Option<Bytes> {
        let end = start.checked_add(length).filter(|&end| end <= self.len())?;
        let first = self.ends.partition_point(|&piece_end| piece_end <= start);
        let mut parts = self.pieces[first..].iter().zip(&self.ends[first..]).map_while(
            |(piece, &piece_end)| {
                let base = piece_end - piece.len();
                (base < end).then(|| piece.slice(start.max(base) - base..end.min(piece_end) - base))
            },
        );
        let head = parts.next().unwrap_or_default();
        Some(if head.len() == length {
            head
        } else {
            [head].into_iter().chain(parts).flatten().collect()
        })
    }
}

impl From<Bytes> for Rope {
    fn from(bytes: Bytes) -> Self {
        Self { ends: vec![bytes.len()], pieces: vec![bytes] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_shared_within_a_piece_and_joined_across_pieces() {
        let mut rope = Rope::default();
        assert_eq!([rope.push("abc".into()), rope.push("defg".into())], [0, 4]);
        assert_eq!(rope.slice(5, 2).unwrap().as_ptr(), rope.pieces()[2][1..].as_ptr());
        assert_eq!(rope.slice(2, 4).unwrap(), "c\0de");
        assert_eq!((rope.slice(8, 0), rope.slice(6, 3)), (Some(Bytes::new()), None));
    }
}
