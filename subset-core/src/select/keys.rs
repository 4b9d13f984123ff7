//! Sets of keys: all that a run keeps in memory.
//!
//! Two keys are one here only if their bytes are equal. Any looser equality is the server's to judge.

use std::collections::BTreeSet;

use roaring::RoaringTreemap;

use crate::Value;

/// Keys of one column or several, in a stable order.
#[derive(Clone, Default)]
pub struct KeySet {
    /// Keys that are one integer, with the sign bit flipped so that they stay in order.
    integers: RoaringTreemap,
    encoded: BTreeSet<Box<[u8]>>,
}

const SIGN: u64 = 1 << 63;

impl KeySet {
    /// The number of keys.
    pub fn len(&self) -> u64 {
        self.integers.len() + self.encoded.len() as u64
    }

    /// Whether there is no key.
    pub fn is_empty(&self) -> bool {
        self.integers.is_empty() && self.encoded.is_empty()
    }

    /// Adds a key, and says whether it is new. A key with a NULL points at nothing, and is left out.
    pub fn insert(&mut self, key: &[Value<'_>]) -> bool {
        match key {
            [Value::Int(number)] => self.integers.insert(number.cast_unsigned() ^ SIGN),
            _ => !key.iter().any(Value::is_null) && self.encoded.insert(encode(key)),
        }
    }

    /// Whether it has this key.
    pub fn contains(&self, key: &[Value<'_>]) -> bool {
        match key {
            [Value::Int(number)] => self.integers.contains(number.cast_unsigned() ^ SIGN),
            _ => self.encoded.contains(&encode(key)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Vec<Value<'_>>> {
        self.integers()
            .map(|number| vec![Value::Int(number)])
            .chain(self.encoded.iter().map(|key| decode(key)))
    }

    pub(crate) fn integers(&self) -> impl Iterator<Item = i64> {
        self.integers.iter().map(|number| (number ^ SIGN).cast_signed())
    }

    /// The least and the greatest key, if all are integers.
    pub(crate) fn integer_range(&self) -> Option<(i64, i64)> {
        let signed = |number: u64| (number ^ SIGN).cast_signed();
        self.integers
            .min()
            .map(signed)
            .zip(self.integers.max().map(signed))
            .filter(|_| self.encoded.is_empty())
    }

    /// The keys that `other` lacks. The cost follows this set's size, however large the other is.
    pub(crate) fn without(&self, other: &Self) -> Self {
        let integers = self.integers.iter().filter(|&number| !other.integers.contains(number));
        Self {
            integers: integers.collect(),
            encoded: self
                .encoded
                .iter()
                .filter(|key| !other.encoded.contains(*key))
                .cloned()
                .collect(),
        }
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        self.integers |= &other.integers;
        self.encoded.extend(other.encoded.iter().cloned());
    }

    pub(crate) fn remove_all(&mut self, other: &Self) {
        self.integers -= &other.integers;
        other.encoded.iter().for_each(|key| _ = self.encoded.remove(key));
    }

    /// The keys in order, `size` at a time.
    pub(crate) fn batches(&self, size: usize) -> impl Iterator<Item = Self> {
        let (mut integers, mut encoded) = (self.integers.iter(), self.encoded.iter());
        std::iter::from_fn(move || {
            let integers: RoaringTreemap = integers.by_ref().take(size).collect();
            let encoded = encoded.by_ref().take(size - integers.len() as usize).cloned().collect();
            Some(Self { integers, encoded }).filter(|batch| !batch.is_empty())
        })
    }
}

impl std::fmt::Debug for KeySet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "KeySet({} keys)", self.len())
    }
}

/// Each value is a tag, eight bytes that hold a number or a length, and any text or bytes.
/// `percent` hashes this form, so a change to it would change every sample.
pub(super) fn encode(key: &[Value<'_>]) -> Box<[u8]> {
    let mut encoded = Vec::new();
    for value in key {
        let (tag, number, content): (u8, u64, &[u8]) = match value {
            Value::Null => (0, 0, &[]),
            Value::Bool(flag) => (1, u64::from(*flag), &[]),
            Value::Int(number) => (2, number.cast_unsigned() ^ SIGN, &[]),
            Value::Float(number) => (3, number.to_bits(), &[]),
            Value::Text(text) => (4, text.len() as u64, text.as_bytes()),
            Value::Bytes(bytes) => (5, bytes.len() as u64, bytes),
        };
        encoded.push(tag);
        encoded.extend(number.to_be_bytes());
        encoded.extend(content);
    }
    encoded.into()
}

fn decode(mut encoded: &[u8]) -> Vec<Value<'_>> {
    let mut key = Vec::new();
    while let Some(([tag, number @ ..], rest)) = encoded.split_first_chunk::<9>() {
        let number = u64::from_be_bytes(*number);
        let content;
        (content, encoded) = rest.split_at(if *tag >= 4 { number as usize } else { 0 });
        key.push(match tag {
            0 => Value::Null,
            1 => Value::Bool(number == 1),
            2 => Value::Int((number ^ SIGN).cast_signed()),
            3 => Value::Float(f64::from_bits(number)),
            4 => Value::Text(String::from_utf8_lossy(content)),
            _ => content.into(),
        });
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_back_whole_and_in_order() {
        let keys: [Vec<Value>; 4] = [
            vec![(-5).into()],
            vec![7.into()],
            vec![1.into(), "é".into()],
            vec![vec![0, 255].into(), true.into(), 0.5.into()],
        ];
        let mut set = KeySet::default();
        assert!(keys.iter().rev().all(|key| set.insert(key)));
        assert!(!set.insert(&keys[2]) && !set.insert(&[1.into(), Value::Null]));
        assert_eq!(set.iter().collect::<Vec<_>>(), keys);
        assert_eq!(set.batches(3).map(|batch| batch.len()).collect::<Vec<_>>(), [3, 1]);
    }
}
