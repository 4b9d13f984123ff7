//! The keyed hash, SipHash-2-4, and the random numbers drawn from it. Every input is spelled in
//! little-endian bytes, so results are the same on every machine.

use sha2::{Digest, Sha256};
use siphasher::{sip, sip128};

#[derive(Clone, Copy)]
pub(crate) struct Key([u8; 16]);

impl Key {
    pub fn new(secret: &[u8]) -> Self {
        let digest = Sha256::digest(secret);
        Self(std::array::from_fn(|position| digest[position]))
    }

    /// A key that depends on this one and on `input`, and that reveals neither.
    pub fn with(self, input: impl AsRef<[u8]>) -> Self {
        Self(sip128::SipHasher24::new_with_key(&self.0).hash(input.as_ref()).as_bytes())
    }

    /// A number below `bound`, the same for the same `input`.
    pub fn number(self, input: u64, bound: u64) -> u64 {
        ((u128::from(self.hash(input)) * u128::from(bound)) >> 64) as u64
    }

    pub fn draws(self) -> Draws {
        Draws { key: self, count: 0 }
    }

    fn hash(self, input: u64) -> u64 {
        sip::SipHasher24::new_with_key(&self.0).hash(&input.to_le_bytes())
    }
}

/// The sequence of random numbers that a key stands for.
pub(crate) struct Draws {
    key: Key,
    count: u64,
}

impl Draws {
    pub fn next(&mut self) -> u64 {
        self.count += 1;
        self.key.hash(self.count)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.count += 1;
        self.key.number(self.count, bound)
    }

    pub fn pick<'a>(&mut self, words: &[&'a str]) -> &'a str {
        words[self.below(words.len() as u64) as usize]
    }
}
