//! A keyed permutation of any range of numbers: a Feistel network on a rectangle that just covers
//! the range, walked again wherever it lands outside.

use super::Key;

/// Keeps each side of the rectangle small enough to share a 64-bit input with the round's number.
pub(crate) const LARGEST_DOMAIN: u128 = 1 << 96;

const ROUNDS: u64 = 10;

/// The number after `number` when the key arranges `0..size` in one circle. So no two numbers share
/// a result, and none is its own unless it is alone.
pub(crate) fn successor(key: Key, number: u128, size: u128) -> u128 {
    let height = size.isqrt();
    let network = Network { key, size, sides: [height as u64, size.div_ceil(height) as u64] };
    let place = network.walk(number, Direction::Forward);
    network.walk((place + 1) % size, Direction::Back)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Back,
}

struct Network {
    key: Key,
    size: u128,
    sides: [u64; 2],
}

impl Network {
    fn walk(&self, number: u128, direction: Direction) -> u128 {
        let width = u128::from(self.sides[1]);
        let mut halves = [(number / width) as u64, (number % width) as u64];
        loop {
            for step in 0..ROUNDS {
                let round = if direction == Direction::Forward { step } else { ROUNDS - 1 - step };
                let changed = (round % 2) as usize;
                let side = self.sides[changed];
                let offset = self.key.number(round << 56 | halves[1 - changed], side);
                let sum = halves[changed]
                    + if direction == Direction::Forward { offset } else { side - offset };
                halves[changed] = if sum >= side { sum - side } else { sum };
            }
            let result = u128::from(halves[0]) * width + u128::from(halves[1]);
            if result < self.size {
                return result;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successors_visit_every_number_once() {
        for size in (1..70).chain([997, 1024]) {
            let key = Key::new(b"circle").with(u128::to_le_bytes(size));
            let circle = std::iter::successors(Some(0), |&at| Some(successor(key, at, size)));
            let mut visited: Vec<_> = circle.take(size as usize).collect();
            visited.sort_unstable();
            assert_eq!(visited, Vec::from_iter(0..size));
        }
    }
}
