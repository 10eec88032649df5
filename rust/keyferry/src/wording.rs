//! Numbers and counts as messages and game text spell them.

/// A plain decimal of at most `places` places: no exponent, no trailing zeros, no `-0`.
pub(crate) fn decimal(number: f64, places: usize) -> String {
    let text = format!("{number:.places$}");
    let trimmed =
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if trimmed == "-0" { "0".to_owned() } else { trimmed.to_owned() }
}

/// `1 keyframe`, `2 keyframes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("sh") || noun.ends_with('x') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// `"a", "b", "c" and 2 more`
pub(crate) fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 4;
    let mut seen = std::collections::HashSet::new();
    let names: Vec<&String> = names.iter().filter(|name| seen.insert(*name)).collect();
    let mut parts: Vec<String> = names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
    parts.extend((names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN)));
    match parts.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_plain() {
        assert_eq!(
            [1e-9, -1e-9, 100.0, 0.125_000_4, 1e21].map(|n| decimal(n, 6)),
            ["0", "0", "100", "0.125", "1000000000000000000000"]
        );
    }
}
