//! Makes unique keys unique by counting, with nothing to remember and nothing to retry.

/// One choice that a row makes: the value of a column, or the parent of a reference.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    /// The alternatives that a row has.
    pub size: u64,
    /// The row's remainder by this shows in the outcome, whatever it chooses.
    pub period: u64,
    /// The different outcomes of all rows together.
    pub reach: u64,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Random,
    /// Row `i` has outcome `i`.
    Row,
    /// A digit of the row's number. The key's earlier digits count up to this stride.
    Digit(u64),
}

impl Choice {
    pub fn among(size: u64) -> Self {
        Self { size, period: 1, reach: size, order: Order::Random }
    }

    /// The row's outcome, unless it is to be drawn.
    pub fn counted(&self, row: u64) -> Option<u64> {
        let digit = match self.order {
            Order::Random => return None,
            Order::Row => return Some(row),
            Order::Digit(1) => row,
            // Adding the earlier digits spreads the rows over all alternatives from the start.
            Order::Digit(stride) => row / stride + row % stride + 1,
        };
        Some(self.outcome(row, digit % self.size))
    }

    pub fn outcome(&self, row: u64, alternative: u64) -> u64 {
        row % self.period + self.period * alternative
    }

    /// Makes it differ in every row, if it can.
    pub fn tell_rows_apart(&mut self, rows: u64) -> bool {
        let can = self.reach >= rows && !matches!(self.order, Order::Digit(2..));
        if can && self.order == Order::Random {
            self.order = Order::Row;
        }
        can
    }
}

/// Orders the choices so that each key, a list of their positions, differs in every row. The error
/// is a key that cannot, and the number of rows for which it can.
pub(super) fn settle(
    choices: &mut [Choice],
    keys: &[Vec<usize>],
    rows: u64,
) -> Result<(), (usize, u64)> {
    let mut shortest_first: Vec<_> = keys.iter().enumerate().collect();
    shortest_first.sort_by_key(|(_, key)| key.len());
    let mut settled: Vec<Vec<usize>> = Vec::new();
    for (position, key) in shortest_first {
        if settled.iter().any(|known| known.iter().all(|choice| key.contains(choice))) {
            continue;
        }
        if let Some(&enough) = key.iter().find(|&&choice| choices[choice].tell_rows_apart(rows)) {
            settled.push(vec![enough]);
            continue;
        }
        let lowest_digit = |choice: &Choice| match choice.order {
            Order::Digit(1) => choice.size,
            _ => choice.period,
        };
        let mut count = key.iter().map(|&choice| lowest_digit(&choices[choice])).max().unwrap_or(1);
        for &choice in key {
            let choice = &mut choices[choice];
            if count < rows && choice.order == Order::Random {
                choice.order = Order::Digit(count);
                count = count.saturating_mul(choice.size);
            }
        }
        if count < rows {
            let alone = key.iter().map(|&choice| choices[choice].reach).filter(|&it| it < rows);
            return Err((position, alone.fold(count, u64::max)));
        }
        settled.push(key.clone());
    }
    Ok(())
}
