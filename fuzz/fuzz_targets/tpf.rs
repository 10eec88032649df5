//! Transport Fever files, with those beside them.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    keyferry_fuzz::round_trip("tpf", data);
    keyferry_fuzz::remove("tpf", data);
});
