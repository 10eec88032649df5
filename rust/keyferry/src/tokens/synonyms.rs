//! Words that animators use, and the tokens that say the same.

/// Tokens, then the words that mean them. The words of the first row mean nothing and are dropped.
const SYNONYMS: &[(&str, &str)] = &[
    ("", "action anim animation armature clip cycle inplace loop rm root"),
    (
        "Attack",
        "atk attacking bite chop kick kicking punch punching shoot shooting slash slice stab \
         strike",
    ),
    ("Back", "backward backwards bwd"),
    ("Birth", "appear spawn spawning"),
    ("Block", "blocking guard parry"),
    ("Death", "die dies dying"),
    ("End", "exit finish stop"),
    ("Fly", "flight flying"),
    ("Forward", "forwards front fwd"),
    ("Gather", "harvest mining"),
    ("Hit", "damage damaged flinch gethit hurt"),
    ("Jump", "jumping leap"),
    ("Land", "landing"),
    ("Morph", "transform"),
    ("Ready", "aim aiming"),
    ("Reload", "reloading"),
    ("Run", "jog jogging running"),
    ("Run Fast", "sprint sprinting"),
    ("Spell", "ability cast casting magic skill spellcast spellcasting"),
    ("StageFifth", "fifth"),
    ("StageFirst", "first"),
    ("StageFourth", "fourth"),
    ("StageSecond", "second"),
    ("StageThird", "third"),
    ("Stand", "breathe breathing idle idling standing"),
    ("Stand Dance", "dancing"),
    ("Stand Victory", "celebrate cheer cheering win"),
    ("Standup", "getup"),
    ("Start", "begin enter"),
    ("Swim", "swimming"),
    ("Talk", "speak talking"),
    ("Throw", "throwing"),
    ("Turn", "turning"),
    ("Walk", "locomotion move moving walking"),
    ("Work", "working"),
    ("Wounded", "injured limp"),
];

/// The tokens for `word`, separated by spaces; empty for a filler such as `anim`.
pub(super) fn tokens_for(word: &str) -> Option<&'static str> {
    let means = |words: &str| words.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    SYNONYMS.iter().find(|(_, words)| means(words)).map(|(tokens, _)| *tokens)
}
