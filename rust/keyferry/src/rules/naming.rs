//! What the rules on clip names share.

use super::{Finding, Setting, Subject};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use crate::scene::Scene;
use crate::tokens::{Name, Suggestion};

/// A clip, or a range of a timeline.
pub(super) struct Named {
    /// Into [`Scene::named_clips`].
    pub(super) index: usize,
    pub(super) text: String,
    pub(super) name: Name,
    /// The rule must leave it as its game had it.
    pub(super) spared: bool,
}

impl Named {
    pub(super) fn finding(&self, diagnostic: Diagnostic) -> Finding {
        Finding {
            diagnostic: diagnostic.clip(&self.text),
            subject: Some(Subject::Clip(self.index)),
        }
    }

    /// Gives the clip a new name, and says so as a note of `code`.
    pub(super) fn rename(
        &self,
        scene: &mut Scene,
        new: &str,
        code: &Code,
        why: &str,
        log: &mut Diagnostics,
    ) {
        if let Some((name, _)) = scene.named_clips_mut().nth(self.index) {
            new.clone_into(name);
        }
        let note = code.with(format!("renamed {:?} to {new:?}, {why}", self.text));
        log.push(note.severity(Severity::Note).clip(&self.text));
    }

    /// The finding for a name that the game cannot use. After the fixes it is only a warning: the
    /// clip is kept.
    pub(super) fn unusable(
        &self,
        problem: Diagnostic,
        guess: Option<Suggestion>,
        setting: &Setting<'_>,
    ) -> Finding {
        // The help is made for pasting into a shell, which would act on other characters.
        let is_plain = self.text.chars().all(|c| c.is_alphanumeric() || " _-.|@".contains(c));
        let rename = |new: &str| match is_plain {
            true => format!("{}={new}", self.text),
            false => "FILE".to_owned(),
        };
        let problem = match guess {
            Some(Suggestion { name, clean: true }) => {
                problem.help(format!("name it {name:?}; converting with the rules does so"))
            }
            Some(Suggestion { name, .. }) => {
                let action = format!("if {name:?} says it well enough, rename it");
                problem.advise(action, "rename", rename(&name))
            }
            None => problem.help("name it with tokens such as Stand, Walk or Attack").advise(
                "rename it on the way",
                "rename",
                rename("NAME"),
            ),
        };
        let severity = if setting.fixing { Severity::Warning } else { Severity::Error };
        self.finding(problem.severity(severity))
    }
}

/// Every clip, spared or not.
pub(super) fn all(scene: &Scene, setting: &Setting<'_>, code: &Code) -> Vec<Named> {
    let named = scene.named_clips().enumerate().map(|(index, (text, extras))| Named {
        index,
        text: text.clone(),
        name: Name::parse(text),
        spared: setting.spares(code, extras),
    });
    named.collect()
}

/// The clips that a rule may judge.
pub(super) fn judged(
    scene: &Scene,
    setting: &Setting<'_>,
    code: &Code,
) -> impl Iterator<Item = Named> + use<> {
    all(scene, setting, code).into_iter().filter(|clip| !clip.spared)
}
