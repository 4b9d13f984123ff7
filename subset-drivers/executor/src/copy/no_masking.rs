//! Stands in for `masking` where the feature `masks` is off, and refuses a spec that has any.

use std::marker::PhantomData;

use subset_core::{Dialect, Plan, Rows, mask::Masks};

use super::layout::Layout;
use crate::{CopyOptions, Error, Result, pairing::ColumnPairs};

pub(super) struct Masking<'a> {
    plan: PhantomData<&'a Plan>,
    pub masks: Masks,
}

impl<'a> Masking<'a> {
    pub fn new(plan: &'a Plan, _: &CopyOptions, _: Option<Dialect>) -> Result<Self> {
        if plan.masks().is_empty() {
            return Ok(Self { plan: PhantomData, masks: Masks::default() });
        }
        Err(Error::unsupported(
            "the spec has masks, and this build cannot apply them",
            "turn on the cargo feature `masks`",
        ))
    }

    pub fn fit(&mut self, _: &Layout) -> Result<()> {
        Ok(())
    }

    pub fn covers(&self, _: usize, _: &ColumnPairs) -> bool {
        false
    }

    pub fn apply(&self, _: usize, _: &ColumnPairs, rows: Rows, _: bool) -> Result<Rows> {
        Ok(rows)
    }
}
