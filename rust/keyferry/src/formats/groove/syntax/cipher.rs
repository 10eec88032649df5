//! The line cipher of Carmageddon 1.

const KEY: [u8; 16] = 0x6C1B_995F_B9CD_5F13_CB04_200E_5E1C_A10E_u128.to_be_bytes();
const COMMENT_KEY: [u8; 16] = 0x67A8_D626_B6DD_451B_327E_2213_15C2_9437_u128.to_be_bytes();
const DEMO_KEY: [u8; 16] = 0x5850_3A76_CBB6_8565_15CD_5B07_B168_DE3A_u128.to_be_bytes();

/// The variants that releases of the game use. Lines are given without their `@` and their line
/// end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cipher {
    Method2,
    Method1,
    Demo,
}

impl Cipher {
    /// The most common comes first, and wins a tie.
    pub(super) const ALL: [Self; 3] = [Self::Method2, Self::Method1, Self::Demo];

    pub(crate) fn encrypt(self, plain: &[u8]) -> Vec<u8> {
        self.apply(plain, |given, _| given)
    }

    pub(crate) fn decrypt(self, encrypted: &[u8]) -> Vec<u8> {
        self.apply(encrypted, |_, made| made)
    }

    /// One procedure serves both directions; only the side on which comments show differs.
    fn apply(self, line: &[u8], plain_of: fn(u8, u8) -> u8) -> Vec<u8> {
        let (mut key, comment_key) =
            if self == Self::Demo { (DEMO_KEY, DEMO_KEY) } else { (KEY, COMMENT_KEY) };
        let mut previous = 0;
        let convert = |(index, &given): (usize, &u8)| {
            let made = self.scramble(given, key[(line.len() + 7 * index) % 16]);
            let plain = plain_of(given, made);
            if [previous, plain] == *b"//" {
                key = comment_key;
            }
            previous = plain;
            made
        };
        line.iter().enumerate().map(convert).collect()
    }

    fn scramble(self, byte: u8, key: u8) -> u8 {
        let tab = if self == Self::Method2 { 0x80 } else { 0x9F };
        let mut byte = if byte == b'\t' { tab } else { byte };
        if self != Self::Method2 || (0x20..=0x9F).contains(&byte) {
            byte = ((byte.wrapping_sub(32) ^ key) & 0x7F) + 32;
        }
        if byte == tab { b'\t' } else { byte }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_with_tabs_and_comments_survive_every_cipher() {
        let line = b"0.25\t\t// cycles // per second";
        assert!(Cipher::ALL.iter().all(|cipher| cipher.decrypt(&cipher.encrypt(line)) == line));
        assert_eq!(Cipher::Method2.encrypt(b"0,1,0"), b"}rnL+");
    }
}
