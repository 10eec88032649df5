//! Reads the `Sequences` of a Warcraft III model in MDL text, and nothing else of it.

use std::ops::Range;

use super::BAD_LIST;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::limits;
use crate::scene::ClipRange;
use crate::text::Text;
use crate::tokens;

/// A word, a brace or a quoted string, and where it is.
type Lexeme<'a> = (&'a str, Range<usize>);

/// The ranges, in frames of `fps`; `None` if the text has no `Sequences` block.
pub(super) fn sequences(
    text: &Text,
    fps: f64,
    log: &mut Diagnostics,
) -> Result<Option<Vec<ClipRange>>, Refused> {
    let mut lexemes =
        lex(&text.string).skip_while(|(word, _)| !word.eq_ignore_ascii_case("Sequences"));
    let Some((_, opening)) = lexemes.by_ref().take(3).find(|(word, _)| *word == "{") else {
        return Ok(None);
    };
    let fault =
        |span: &Range<usize>, message: String| BAD_LIST.with(message).at(text.locate(span.clone()));
    let (mut ranges, mut faults, mut entry, mut depth) = (Vec::new(), Vec::new(), Vec::new(), 1);
    for lexeme in lexemes {
        let closes = lexeme.0 == "}";
        depth += i32::from(lexeme.0 == "{") - i32::from(closes);
        if depth == 0 {
            break;
        }
        entry.push(lexeme);
        if closes && depth == 1 {
            match anim(&std::mem::take(&mut entry), fps) {
                Ok(range) => ranges.extend(range),
                Err((span, message)) => faults.push(fault(&span, message)),
            }
            limits::CLIPS.check(ranges.len() + faults.len(), log)?;
        }
    }
    let unclosed: Option<Diagnostic> =
        (depth > 0).then(|| fault(&opening, "this brace is never closed".into()));
    log.refuse_all(faults.into_iter().chain(unclosed))?;
    Ok(Some(ranges))
}

/// One `Anim "name" { ... }`; `None` for any other block.
fn anim(entry: &[Lexeme<'_>], fps: f64) -> Result<Option<ClipRange>, (Range<usize>, String)> {
    let from = |key: &str| {
        entry.iter().position(|(word, _)| word.eq_ignore_ascii_case(key)).map(|at| &entry[at..])
    };
    let Some([(_, keyword), (quoted, _), body @ ..]) = from("Anim") else { return Ok(None) };
    let Some(name) = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return Err((keyword.clone(), "this Anim has no name in quotes".into()));
    };
    if body.iter().any(|(word, _)| word.eq_ignore_ascii_case("Anim")) {
        return Err((keyword.clone(), format!("{name:?} lacks its closing brace")));
    }
    let number = |(word, span): &Lexeme<'_>| {
        let finite = word.parse().ok().filter(|number: &f64| number.is_finite());
        finite.ok_or_else(|| (span.clone(), format!("{name:?} needs a number here")))
    };
    let Some([_, ("{", _), start, end, ("}", _), ..]) = from("Interval") else {
        return Err((
            keyword.clone(),
            format!("{name:?} needs an Interval {{ start, end }}, in milliseconds"),
        ));
    };
    // Warcraft III writes variations as `Stand - 2`.
    let name = tokens::describe(name)
        .suggestion
        .filter(|guess| guess.clean)
        .map_or(name.into(), |guess| guess.name);
    let (start, end) = (number(start)? * fps / 1000.0, number(end)? * fps / 1000.0);
    let mut range = ClipRange { name, start, end, ..ClipRange::default() };
    range.extras.insert("looping".into(), from("NonLooping").is_none().into());
    for (key, setting) in [("MoveSpeed", "move_speed"), ("Rarity", "rarity")] {
        if let Some([_, value, ..]) = from(key) {
            range.extras.insert(setting.into(), number(value)?.into());
        }
    }
    Ok(Some(range))
}

/// Commas count as space, since tools disagree on where they belong.
fn lex(source: &str) -> impl Iterator<Item = Lexeme<'_>> {
    let is_space = |c: char| c.is_whitespace() || c == ',';
    let mut rest = source;
    let next = move || {
        rest = rest.trim_start_matches(is_space);
        let length = match rest.chars().next()? {
            '{' | '}' => 1,
            '"' => rest[1..].find('"').map_or(rest.len(), |closing| closing + 2),
            _ if rest.starts_with("//") => rest.find(['\r', '\n']).unwrap_or(rest.len()),
            _ => rest.find(|c| is_space(c) || "{}\"".contains(c)).unwrap_or(rest.len()),
        };
        let start = source.len() - rest.len();
        rest = &rest[length..];
        Some((&source[start..start + length], start..start + length))
    };
    std::iter::from_fn(next).filter(|(word, _)| !word.starts_with("//"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(model: &str) -> (Option<Vec<ClipRange>>, Vec<String>) {
        let mut log = Diagnostics::default();
        let ranges =
            sequences(&Text::decode("a.mdl", model.as_bytes()), 30.0, &mut log).ok().flatten();
        (ranges, log.into_iter().map(|fault| fault.message).collect())
    }

    #[test]
    fn names_ranges_and_properties_are_read() {
        let model = r#"// Sequences 9 {
            Model "Sequences {" { BlendTime 150, }
            Sequences 2 {
                Anim "Walk - 3" { Interval { 500, 1500 }, MinimumExtent { -1, -1, 0 }, MoveSpeed 190, Rarity 2, }
                Anim "Odd one" {Interval{2000,2100},NonLooping}
            }
            GlobalSequences 1 { Duration 5, }"#;
        let expected = json!([
            {"name": "Walk 03", "start": 15.0, "end": 45.0, "looping": true, "move_speed": 190.0, "rarity": 2.0},
            {"name": "Odd one", "start": 60.0, "end": 63.0, "looping": false},
        ]);
        assert_eq!(json!(parse(model).0), expected);
        assert_eq!(parse("Sequences,1,2\nWalk,3,4"), (None, vec![]));
    }

    #[test]
    fn all_mistakes_come_at_once() {
        let (_, faults) = parse(
            r#"Sequences 3 { Anim "A" { } Anim "B" { Interval { 1, x } } Anim "C" { Interval {"#,
        );
        let missing = "\"A\" needs an Interval { start, end }, in milliseconds";
        assert_eq!(faults, [missing, "\"B\" needs a number here", "this brace is never closed"]);
    }
}
