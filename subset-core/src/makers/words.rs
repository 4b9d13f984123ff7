//! Plausible text in ASCII, from the English word lists of the fake crate.

use fake::locales::{Data, EN};

use super::Draws;
use crate::Mask;

/// An `@` and a reserved domain, so that no mail reaches anyone, in at most `room` characters.
pub(crate) fn mail_domain(room: usize) -> Option<&'static str> {
    ["@example.com", "@x.test"].into_iter().find(|domain| domain.len() <= room)
}

/// Text of the sort that a mask names; for an email address, the start of it. Filler words come to
/// at least `filler` characters.
pub(crate) fn make(sort: &Mask, draws: &mut Draws, filler: usize) -> String {
    let (first, last) = (EN::NAME_FIRST_NAME, EN::NAME_LAST_NAME);
    match sort {
        Mask::Email => {
            let letters = draws.pick(first).chars().filter(char::is_ascii_alphabetic);
            letters.take(10).map(|letter| letter.to_ascii_lowercase()).collect()
        }
        Mask::Name => [draws.pick(first), draws.pick(last)].join(" "),
        Mask::FirstName => draws.pick(first).to_owned(),
        Mask::LastName => draws.pick(last).to_owned(),
        // North America keeps 555-0100 to 555-0199 for fiction.
        Mask::Phone => format!("{}-555-01{:02}", 201 + draws.below(789), draws.below(100)),
        Mask::Address => format!(
            "{} {} {}",
            1 + draws.below(9999),
            draws.pick(last),
            draws.pick(EN::ADDRESS_STREET_SUFFIX)
        ),
        Mask::City => [draws.pick(last), draws.pick(EN::ADDRESS_CITY_SUFFIX)].concat(),
        _ => {
            let mut text = draws.pick(EN::LOREM_WORD).to_owned();
            while text.len() < filler {
                text.push(' ');
                text.push_str(draws.pick(EN::LOREM_WORD));
            }
            text
        }
    }
}

/// Shortens text to `room` characters, with no space at its end.
pub(crate) fn cut(text: &mut String, room: usize) {
    text.truncate(text.floor_char_boundary(room));
    text.truncate(text.trim_end().len());
}
