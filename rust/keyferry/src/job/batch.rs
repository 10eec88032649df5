//! Many inputs at once, with results that are as if they had been taken one after another.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex, PoisonError};

use super::inputs::SingleInput;
use super::{FileReport, Job, Progress, locked};

/// Inputs are worked on side by side only while their main files together stay below this size.
const BYTES_IN_FLIGHT: u64 = 1 << 30;

/// Prepared inputs that wait for their turn.
struct Queue<T, F> {
    waiting: BTreeMap<usize, T>,
    reports: Vec<FileReport>,
    /// Absent while a thread is using it.
    finish: Option<F>,
}

impl Job<'_> {
    /// How many of `sources` may be in memory at once.
    pub(super) fn lanes(&self, sources: &[SingleInput<'_>]) -> usize {
        let sizes = sources.iter().filter_map(|source| Some(source.file()?.metadata().ok()?.len()));
        let fitting = BYTES_IN_FLIGHT / sizes.max().unwrap_or(0).max(1);
        (fitting as usize).min(sources.len()).max(1)
    }

    /// Calls `prepare` for each of `total` inputs on up to `lanes` threads of the current pool, and
    /// `finish` in input order, one at a time.
    ///
    /// A parallel iterator would not do: a thread that waits for part of one input starts on the
    /// next, so any number could be in memory. Here threads without a lane, or out of inputs,
    /// help with the clips of the others.
    pub(super) fn run_batch<T: Send>(
        &self,
        total: usize,
        lanes: usize,
        prepare: impl Fn(usize) -> T + Sync,
        finish: impl FnMut(usize, T) -> FileReport + Send,
    ) -> Vec<FileReport> {
        (self.progress)(Progress { done: 0, total, input: "" });
        let queue = Mutex::new(Queue {
            waiting: BTreeMap::new(),
            reports: Vec::new(),
            finish: Some(finish),
        });
        let next = AtomicUsize::new(0);
        let lane = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indices
                .take_while(|&index| index < total)
                .for_each(|i| self.hand_in(&queue, total, i, prepare(i)));
        };
        if lanes > 1 {
            // Without the barrier a thread could begin its lane in the middle of helping another,
            // and hold that up.
            let start = Barrier::new(rayon::current_num_threads());
            rayon::broadcast(|thread| {
                start.wait();
                (thread.index() < lanes).then(lane)
            });
        } else {
            lane();
        }
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).reports
    }

    /// Queues a prepared input, and finishes all whose turn has come, unless another thread is at
    /// it.
    fn hand_in<T, F>(&self, queue: &Mutex<Queue<T, F>>, total: usize, index: usize, prepared: T)
    where
        F: FnMut(usize, T) -> FileReport,
    {
        let lock = || locked(queue);
        let mut state = lock();
        state.waiting.insert(index, prepared);
        let Some(mut finish) = state.finish.take() else { return };
        loop {
            let turn = state.reports.len();
            let Some(prepared) = state.waiting.remove(&turn) else { break };
            drop(state);
            let report = finish(turn, prepared);
            (self.progress)(Progress { done: turn + 1, total, input: &report.input });
            state = lock();
            state.reports.push(report);
        }
        state.finish = Some(finish);
    }
}
