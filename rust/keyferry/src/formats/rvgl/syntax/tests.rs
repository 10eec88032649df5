use glam::DVec3;

use super::*;
use crate::diagnostic::Diagnostics;
use crate::text::Text;

fn read(text: &str) -> (Option<Document>, Vec<String>) {
    let mut log = Diagnostics::default();
    let document = parse(&Text::decode("a.txt", text.as_bytes()), &mut log).ok();
    (document, log.into_iter().map(|diagnostic| diagnostic.message).collect())
}

/// Reads `sloppy` as `clean`, with exactly these warnings.
fn check_repair(sloppy: &str, clean: &str, warnings: &[&str]) {
    let ((sloppy, said), (clean, silence)) = (read(sloppy), read(clean));
    assert_eq!(silence, [""; 0]);
    assert_eq!(sloppy.unwrap().slots(), clean.unwrap().slots());
    assert_eq!(said, warnings);
}

fn check_error(fields: &str, error: &str) {
    let (document, said) = read(&format!("ANIMATION {{ KEYFRAME {{ FrameNr 0 {fields} }} }}"));
    assert!(document.is_none());
    assert_eq!(said, [format!("line 1: {error}")]);
}

#[test]
fn absent_fields_take_the_games_defaults() {
    let document =
        read("animation { bone { boneid 1 } keyframe { framenr 0 bone { boneid 1 } } }").0.unwrap();
    let animation = document.slots()[&0];
    assert_eq!(
        animation.bones.iter().map(|bone| (bone.id, bone.parent, bone.model)).collect::<Vec<_>>(),
        [(0, 0, None), (1, 0, None)]
    );
    assert_eq!(
        (animation.keyframes[0].time, animation.keyframes[0].steps[0].motion.axis),
        (1.0, DVec3::NEG_Y)
    );
}

#[test]
fn an_opening_keyword_closes_what_cannot_contain_it() {
    check_repair(
        "{\nANIMATION {\nBONE { BoneID 0\nKEYFRAME { FrameNr 0\nKEYFRAME { FrameNr 1 }\nANIMATION \
         { Slot 1 }",
        "ANIMATION { BONE { BoneID 0 } KEYFRAME { FrameNr 0 } KEYFRAME { FrameNr 1 } } ANIMATION \
         { Slot 1 }",
        &[
            "line 1: this { is never closed; the end of the file closes it",
            "line 2: this ANIMATION has no closing }; the next ANIMATION closes it",
            "line 3: this BONE has no closing }; the next KEYFRAME closes it",
            "line 4: this KEYFRAME has no closing }; the next KEYFRAME closes it",
        ],
    );
}

#[test]
fn stray_words_braces_and_blocks_are_skipped() {
    check_repair(
        "ANIMATION {\n### Left Mode 2 ###\nBONE { BoneID 0 Visible true }\nGLOW {\nMode \
         2\n}\nMode 1 }\n}",
        "ANIMATION { Mode 1 }",
        &[
            "line 2: \"###\" means nothing in this ANIMATION; it is skipped with the rest of its \
             line",
            "line 3: \"Visible\" means nothing in this BONE; it is skipped with the rest of its \
             line",
            "line 4: \"GLOW\" means nothing in this ANIMATION; it is skipped with the rest of its \
             line",
            "line 8: this } closes nothing, and is ignored",
        ],
    );
}

#[test]
fn keyframes_are_sorted_and_the_last_duplicate_wins() {
    check_repair(
        "ANIMATION {\nKEYFRAME { FrameNr 3 Time 9 Time 3 }\nKEYFRAME { FrameNr 0 BONE { BoneID 5 \
         } }\nKEYFRAME { Time 2 } }",
        "ANIMATION { KEYFRAME { FrameNr 0 } KEYFRAME { FrameNr 1 Time 2 } KEYFRAME { FrameNr 2 \
         Time 3 } }",
        &[
            "line 2: this Time was given before; the last one counts",
            "line 2: FrameNr 2 is missing before this KEYFRAME; the gap is skipped",
            "line 3: the ANIMATION has no bone 5; this step is dropped",
            "line 4: this KEYFRAME has no FrameNr; it is taken for number 1",
        ],
    );
}

#[test]
fn bad_values_are_named() {
    check_error("Time 1,5", "\"1,5\" in Time has a decimal comma");
    check_error("Time nan", "\"nan\" in Time is not a number that the game can use");
    check_error("Time -1", "Time is how long a keyframe lasts, and cannot be negative");
    check_error("Type 5", "Type must be a whole number from 0 to 4, not 5");
    check_error("BONE { Translation 1 2 Visible true }", "Translation takes 3 values, but has 2");
    check_error("BONE { Visible maybe }", "Visible must be true or false, not \"maybe\"");
}

#[test]
fn printing_keeps_every_field_and_leaves_absent_ones_absent() {
    let text = include_str!("../../../../../../tests/rvgl/fixtures/harbour/custom_animations.txt");
    let (document, said) = read(text);
    assert_eq!(said, [""; 0]);
    let document = document.unwrap();
    for (slot, animation) in document.slots() {
        assert_eq!(
            read(&print::excerpt(animation, &document.names())).0.unwrap().slots()[&slot],
            animation
        );
    }
}
