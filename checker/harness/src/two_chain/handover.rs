//! The abstract model with epochs: its limits, and the weaker rules that it refutes.

use quorate_spec::{
    Level,
    two_chain::{Rules, Settings, epochs::Epochs, property::AGREEMENT},
};
use serde_json::json;

use super::{Bounds, MAX_UNREDUCED};
use crate::{Finding, MendIs, Method, SetupError};

/// What the model of a fixed set reads, and this one does not.
pub(super) const UNREAD: &[&str] =
    &["weights", "byzantine_weight", "outdated", "old_rules", "quiet_child"];

/// Whether a search ends within seconds. Each round brings about a hundred times the states.
pub(super) fn fits(bounds: &Bounds, reduced: bool) -> bool {
    let Bounds { nodes, rounds, epochs, .. } = *bounds;
    match reduced {
        true => rounds <= 3 && nodes <= 7 || rounds <= 4 && u32::from(nodes) * epochs <= 4,
        false => rounds <= 3 && u32::from(nodes) * epochs <= 4,
    }
}

/// A new set may keep any validators of the earlier ones.
fn has_too_many_subsets(bounds: &Bounds) -> bool {
    u32::from(bounds.nodes) * bounds.epochs > MAX_UNREDUCED.into()
}

pub(super) fn model(bounds: &Bounds, rules: Rules, reduced: bool) -> Result<Epochs, SetupError> {
    // The first final block takes two rounds, and each change of the set one more.
    let (epochs, needed) = (bounds.epochs, bounds.epochs.saturating_add(2));
    if bounds.rounds < needed {
        let message = format!(
            "with `epochs` = {epochs}, the last set finalises nothing in under {needed} `rounds`"
        );
        return Err(SetupError::new("rounds", message));
    }
    if !reduced && has_too_many_subsets(bounds) {
        let message = format!(
            "without the reductions every next set is tried, so `nodes` times `epochs` must be at most {MAX_UNREDUCED}"
        );
        return Err(SetupError::new("nodes", message));
    }
    // A command lists these as unread, or refuses them if no other model reads them.
    let settings =
        Settings { weights: Vec::new(), byzantine_weight: None, outdated: 0, ..bounds.settings() };
    Ok(Epochs::new(settings, rules, reduced)?)
}

/// The model that has every step which a search of these bounds can take.
pub(super) fn for_stories(bounds: &Bounds, rules: Rules) -> Result<Epochs, SetupError> {
    model(bounds, rules, has_too_many_subsets(bounds))
}

/// Only `hardened` is tried, since the other rule sets fork with no change of the set.
pub(super) fn findings() -> Vec<Finding> {
    let finding = |id, flag: &str, byzantine: u8, rounds: u8, fault| {
        let settings = json!({"epochs": 1, "byzantine": byzantine, "rounds": rounds, flag: true});
        let method = Method::searched(Level::Spec, AGREEMENT, settings);
        Finding {
            id,
            fault,
            method,
            shows_under: &["hardened"],
            mend: None,
            mend_is: MendIs::Needed,
        }
    };
    vec![
        finding(
            "set-from-parent",
            "set_from_parent",
            0,
            3,
            "If a new set voted from the next block on, it would finalise the block that names it, and the old set a rival.",
        ),
        finding(
            "set-two-later",
            "set_two_later",
            0,
            4,
            "If it voted from two blocks later, the old set could certify two children of that block, and the new set finalise both.",
        ),
        finding(
            "start-on-qc",
            "start_on_qc",
            0,
            3,
            "If a QC of the closing block opened the next epoch, each set would finalise a branch of its own.",
        ),
        finding(
            "final-past-close",
            "final_past_close",
            0,
            3,
            "If the old set's finality went past the closing block, the two sets would finalise different children of it.",
        ),
        finding(
            "untagged-timeouts",
            "untagged_timeouts",
            1,
            4,
            "If timeouts did not sign their epoch, one from the new epoch would help to unlock the old set, with 1 of 4 Byzantine.",
        ),
    ]
}
