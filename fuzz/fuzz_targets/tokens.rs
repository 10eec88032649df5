//! Clip names and requests: the first line is the request, and the others are clips.

#![no_main]

use keyferry::tokens::{self, Candidate, Mode, Request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let mut request = Request::new(lines.next().unwrap_or_default());
    let clips: Vec<Candidate> =
        lines.map(|name| Candidate::new(tokens::describe(name).name)).collect();
    for (mode, bracket) in Mode::ALL.into_iter().zip([true, false, true, false]) {
        (request.mode, request.bracket) = (mode, bracket);
        let found = tokens::find(&clips, &request);
        assert!(found.clips.iter().all(|name| clips.iter().any(|clip| clip.name == *name)));
    }
});
