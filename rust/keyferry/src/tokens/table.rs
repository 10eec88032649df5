//! The words that StarCraft II knows. The variations `00` to `99` are grammar, and are not listed.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Serialize;

/// A word of a clip name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// In the spelling of the Art Tools manual.
    pub name: &'static str,
    /// What it says about a clip.
    pub category: Category,
}

/// The group that a token belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Category {
    /// What a unit does: `Attack`, `Walk`.
    Action,
    /// What it is while doing so: `Fly`, `Wounded`.
    State,
    /// How it dies: `Fire`, `Squish`.
    DeathType,
    /// Which way: `Left`, `Superior`.
    Directional,
    /// A portrait's mood.
    Emotional,
    /// A part of the body.
    Body,
    /// A campaign character.
    Character,
    /// A state of a button.
    Ui,
    /// Any other modifier: `Fast`, `Portrait`.
    Misc,
    /// Plays on its own clock, beside all other clips.
    GlobalLoop,
    /// `Start`, `End`, `IGNORE`, `Default` and the races.
    Special,
    /// A letter or a spelled numeral. Unlike a number, it is never drawn at random.
    ExplicitVariation,
    /// Left over from Warcraft III.
    Legacy,
    /// Makes the file invalid.
    Disallowed,
    /// Known to the editor, but missing from the Art Tools manual.
    Engine,
}

const TABLE: &[(Category, &str)] = &[
    (
        Category::Action,
        "Attack Birth Blink Block Build Burrow Channel Cloak Corrupted Creep Dance Death Detect \
         Dialogue Fidget Flail Fling Freeze Gather Jump Kill Land Listen Load Morph NearImpact \
         Penetrate Pickup Placement Pose Reload Restart Run Shield Spell Stand Standup Talk Taunt \
         Turn Unburrow Unload Victory Walk Work",
    ),
    (Category::State, "Attached Cover Dead Fly Thrown Ready Unpowered Wounded"),
    (Category::DeathType, "Blast Disintegrate Eat Electrocute Eviscerate Fire Silentkill Squish"),
    (Category::Directional, "Forward Back Left Right Inferior Equal Superior"),
    (
        Category::Emotional,
        "Angry Dominant Happy Scared AngryEyes FearEyes HappyEyes SadEyes SeriousEyes SurpriseEyes",
    ),
    (Category::Body, "Arm Chest Eye Leg"),
    (
        Category::Character,
        "Adjutant Dehaka Evomaster Horner Kerrigan Lasarra Raynor Stukov Valerian Zagara",
    ),
    (Category::Ui, "Click Highlight Hover"),
    (
        Category::Misc,
        "Close Far Double Alternate Complex Simple Small Medium Large Slow Fast Turbo Enemy \
         Lighting Glow Portrait Custom",
    ),
    (Category::GlobalLoop, "GLBirth GLStand GLDeath GLDead"),
    (Category::Special, "IGNORE Default Protoss Terran Zerg Start End"),
    (
        Category::ExplicitVariation,
        "A B C D E F G H I J K L M N O P Q R S T U V W X Y Z Zero One Two Three Four Five Six \
         Seven Eight Nine",
    ),
    (
        Category::Legacy,
        "Alternateex Berserk Bone Chain Complete Critical Decay Defend Drain EatTree Entangle \
         Fill Flesh Gold Hit Light Looping Lumber Moderate Off Puke Severe Slam Spiked Spin \
         StageFirst StageSecond StageThird StageFourth StageFifth Swim Throw Upgrade",
    ),
    (Category::Disallowed, "Unknown First Last Count"),
    (
        Category::Engine,
        "Cinematic ClosedEyes Combat Defeat Devour Dissipate Down Hearth Hold In Interact Intro \
         Level Lightning Melee Monkey Mount NeutralEyes Omni Out Range Resurrect Ride Ridebeast \
         Ridebike Ridenone Ridesurf Sad Sleep Stun Surf Teleport Up",
    ),
];

fn listed() -> impl Iterator<Item = Token> {
    TABLE
        .iter()
        .flat_map(|&(category, names)| names.split(' ').map(move |name| Token { name, category }))
}

/// Every token that a clip name may hold, actions first.
pub fn all() -> Vec<Token> {
    listed().filter(|token| token.category != Category::Disallowed).collect()
}

/// The token that `word` spells, in any letter case.
pub(crate) fn lookup(word: &str) -> Option<Token> {
    static BY_NAME: LazyLock<HashMap<String, Token>> =
        LazyLock::new(|| listed().map(|token| (token.name.to_ascii_lowercase(), token)).collect());
    BY_NAME.get(&word.to_ascii_lowercase()).copied()
}
