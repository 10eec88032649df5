//! Results that one input of a batch leaves for the next.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_128;

type Value = Arc<dyn Any + Send + Sync>;

/// Each input that merges into a track reads all that the earlier ones wrote. With this, no piece
/// of it is parsed twice. Results are found by content, so none can be out of date.
#[derive(Default)]
pub(crate) struct Memo(Mutex<HashMap<(TypeId, u128), Value>>);

impl Memo {
    /// What `parse` gives, which must depend on `content` alone. One type has one such function.
    pub(crate) fn parsed<T: Any + Clone + Send + Sync>(
        &self,
        content: &[u8],
        parse: impl FnOnce() -> T,
    ) -> T {
        let key = (TypeId::of::<T>(), xxh3_128(content));
        let results = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = results().get(&key).and_then(|known| known.downcast_ref::<T>()) {
            return known.clone();
        }
        let result = parse();
        results().insert(key, Arc::new(result.clone()));
        result
    }
}
