//! Names that every reader of ITF accepts.

use std::collections::BTreeSet;

/// `itf-py` makes a Python named tuple of each record, which cannot have these fields.
const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Whether a key looks like the name of a field. Any other key, such as `A` or `#1`, is data.
pub(super) fn is_field(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_lowercase()) && key.chars().all(is_word_character)
}

/// Whether Apalache could take the text for a value of an uninterpreted type, as it does `a_OF_B`.
pub(super) fn is_model_value(text: &str) -> bool {
    text.contains("_OF_") && text.chars().all(is_word_character)
}

/// Each key with an identifier of its own. A key that is already a usable one keeps it.
pub(super) fn identifiers<'a>(keys: &BTreeSet<&'a str>) -> Vec<(&'a str, String)> {
    // Readers take a record of just these two fields for a variant.
    let is_like_a_variant = keys.iter().eq(&["tag", "value"]);
    let is_reserved = |name: &str| {
        PYTHON_KEYWORDS.split(' ').any(|word| word == name) || is_like_a_variant && name == "tag"
    };
    let mut named: Vec<(&str, String)> = Vec::new();
    for &key in keys {
        let mut name = key.replace(|character| !is_word_character(character), "_");
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert(0, 'v');
        }
        while is_reserved(&name)
            || name != key && keys.contains(name.as_str())
            || named.iter().any(|(_, taken)| *taken == name)
        {
            name.push('_');
        }
        named.push((key, name));
    }
    named
}
