//! The `hash` mask: another value of the same size and layout.
//!
//! The result depends on the value alone and never on its column, so two columns of different types
//! or engines still join. A value with up to 2^96 others like it goes through a permutation of
//! them. A longer one is drawn at random, where a repeat is out of reach.

use crate::makers::{self, Key, LARGEST_DOMAIN, successor};

/// The letters of a [`tag`]: 75 bits.
pub(super) const TAG_LENGTH: usize = 16;
/// The fewest that a unique column takes: 56 bits.
pub(super) const SHORT_TAG_LENGTH: usize = 12;

/// Stays between the same powers of two and of ten, so it fits any type that the number fits.
pub(super) fn integer(key: Key, number: i128) -> i128 {
    let magnitude = number.unsigned_abs();
    if magnitude == 0 {
        return 0;
    }
    // Signed types reach one further below zero than above.
    let reach = u128::from(number < 0);
    let binary = match (magnitude - reach).checked_ilog2() {
        Some(bits @ 7..) => (1 << bits) + reach..(2 << bits) + reach,
        _ => 1..128 + reach,
    };
    let decimal = 10u128.pow(magnitude.ilog10());
    let (start, end) = (binary.start.max(decimal), binary.end.min(decimal * 10));
    let key = key.with((start as i128 * number.signum()).to_le_bytes());
    (start + successor(key, magnitude - start, end - start)) as i128 * number.signum()
}

/// The integer that is spelled in just this way.
fn as_integer(text: &str) -> Option<i128> {
    let number: i128 = text.parse().ok()?;
    (number.unsigned_abs() < LARGEST_DOMAIN && itoa::Buffer::new().format(number) == text)
        .then_some(number)
}

pub(super) fn bytes(key: Key, bytes: &[u8]) -> Vec<u8> {
    let key = key.with("bytes");
    if bytes.len() > 12 {
        return makers::bytes(&mut key.with(bytes).draws(), bytes.len());
    }
    let number = bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
    let masked = successor(key.with([bytes.len() as u8]), number, 1 << (8 * bytes.len()));
    masked.to_be_bytes()[16 - bytes.len()..].to_vec()
}

/// Masks ASCII text. An integer or a UUID comes out as it would from a column of that type.
pub(super) fn ascii(key: Key, text: &str) -> String {
    if let Some(number) = as_integer(text) {
        return integer(key, number).to_string();
    }
    if let Some(masked) = uuid(key, text) {
        return masked;
    }
    let mut masked = characters(key, text);
    // Integers have taken those results.
    while as_integer(&masked).is_some() {
        masked = characters(key, &masked);
    }
    masked
}

fn uuid(key: Key, text: &str) -> Option<String> {
    if !matches!(text.len(), 32 | 36) {
        return None;
    }
    let real: [u8; 16] = hex::FromHex::from_hex(text.replace('-', "")).ok()?;
    let is_upper = text.bytes().any(|byte| byte.is_ascii_uppercase());
    let mut masked = if is_upper { hex::encode_upper } else { hex::encode }(bytes(key, &real));
    text.match_indices('-').for_each(|(place, _)| masked.insert(place, '-'));
    Some(masked)
}

/// Digits become digits and letters letters of the same case. Case plays no other part, so two
/// texts are equal afterwards exactly when they were before, whether or not a collation ignores it.
fn characters(key: Key, text: &str) -> String {
    let alphabet = |byte: u8| match byte {
        b'0'..=b'9' => (b'0', 10),
        b'a'..=b'z' => (b'a', 26),
        b'A'..=b'Z' => (b'A', 26),
        other => (other, 1u8),
    };
    let size = text.bytes().try_fold(1u128, |size, byte| {
        Some(size * u128::from(alphabet(byte).1)).filter(|&size| size <= LARGEST_DOMAIN)
    });
    let Some(size) = size else {
        let mut draws = key.with("long").with(text.to_ascii_lowercase()).draws();
        let drawn = |(first, count): (u8, u8)| first + draws.below(count.into()) as u8;
        return text.bytes().map(alphabet).map(drawn).map(char::from).collect();
    };
    let number = text.bytes().rev().fold(0, |number, byte| {
        let (first, count) = alphabet(byte);
        number * u128::from(count) + u128::from(byte - first)
    });
    let layout: Vec<_> = text.bytes().map(|byte| alphabet(byte).0.to_ascii_lowercase()).collect();
    let mut rest = successor(key.with("layout").with(layout), number, size);
    let next = |(first, count): (u8, u8)| {
        let digit = rest % u128::from(count);
        rest /= u128::from(count);
        char::from(first + digit as u8)
    };
    text.bytes().map(alphabet).map(next).collect()
}

/// Letters that tell a text from every other. `draws` come from the text in lower case, and the
/// case of the letters from the text's own, so a collation treats two tags as it did the two texts.
pub(super) fn tag(draws: &mut makers::Draws, text: &str, length: usize) -> String {
    // Each bit of the pattern needs a letter.
    let prime: u32 = if length < TAG_LENGTH { 4093 } else { 65_521 };
    let pattern =
        text.chars().rev().fold(0, |bits, it| (bits * 2 + u32::from(it.is_uppercase())) % prime);
    let mut letters = String::with_capacity(TAG_LENGTH);
    while letters.len() < TAG_LENGTH {
        let mut drawn = draws.next();
        for _ in 0..TAG_LENGTH / 2 {
            let first = if pattern >> letters.len() & 1 == 1 { b'A' } else { b'a' };
            letters.push(char::from(first + (drawn % 26) as u8));
            drawn /= 26;
        }
    }
    letters.truncate(length);
    letters
}
