//! The cases of a copy, by topic. Each states the rows that it expects, or takes them from the
//! naive model: none asks the planner.

mod bad_input;
mod controls;
mod cycles;
mod existing;
mod faults;
mod generating;
mod introspection;
mod keys;
mod masks;
mod modes;
mod pair;
mod samples;
mod sampling;
mod shapes;
mod sources;
mod targets;
mod tenants;
mod undeclared;
mod values;
mod verification;
mod waiting;

use super::Case;

pub(super) fn all() -> Vec<Case> {
    let topics = [
        introspection::all(),
        modes::all(),
        tenants::all(),
        controls::all(),
        undeclared::all(),
        sampling::all(),
        cycles::all(),
        keys::all(),
        values::all(),
        existing::all(),
        targets::all(),
        sources::all(),
        bad_input::all(),
        faults::all(),
        waiting::all(),
        shapes::all(),
        verification::all(),
        masks::all(),
        generating::all(),
    ];
    topics.into_iter().flatten().collect()
}
