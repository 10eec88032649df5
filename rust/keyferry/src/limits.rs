//! Bounds on what an input may ask for, set well above real use.
//!
//! A failed allocation or a stack overflow kills the host whatever catches panics, so readers
//! check these before they allocate or recurse.

use crate::diagnostic::{Diagnostics, Refused, codes};

codes! {
    /// The input asks for more than Keyferry will hold in memory. The limits lie far above what
    /// real models need, so the file is most likely damaged; if it is not, split it into several
    /// files.
    TOO_LARGE = Error "too-large";
}

/// The most there may be of something in one input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    /// What is counted, in the plural.
    pub(crate) what: &'static str,
    pub(crate) most: usize,
}

impl Limit {
    /// Refuses a `count` above the limit.
    pub(crate) fn check(self, count: usize, log: &mut Diagnostics) -> Result<(), Refused> {
        if count <= self.most {
            return Ok(());
        }
        Err(log.refuse(TOO_LARGE.with(format!(
            "the input needs {count} {}, and the limit is {}",
            self.what, self.most
        ))))
    }
}

pub(crate) const NODES: Limit = Limit { what: "nodes", most: 200_000 };
pub(crate) const DEPTH: Limit = Limit { what: "levels of nested nodes", most: 1_000 };
pub(crate) const CLIPS: Limit = Limit { what: "clips", most: 20_000 };
pub(crate) const TEXT: Limit = Limit { what: "bytes of text", most: 32 << 20 };
/// Keys that a reader may generate from procedural or eased motion.
pub(crate) const BAKED_KEYS: Limit = Limit { what: "generated keys", most: 8_000_000 };
/// The same for one node, whose keys are held in a larger form while they are made.
pub(crate) const NODE_KEYS: Limit = Limit { what: "generated keys for one node", most: 1_000_000 };
/// Times multiplied by parts, held at once while fitting.
pub(crate) const SAMPLES: Limit = Limit { what: "sampled poses", most: 2_500_000 };
/// The longest clip, in seconds. Released RVGL tracks have keyframes of a day.
pub(crate) const SECONDS: f64 = 1e8;
/// Width and height of a texture, in pixels.
pub(crate) const IMAGE_SIDE: u32 = 8_192;
