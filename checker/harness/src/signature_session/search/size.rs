//! The size of a core-level search, as far as it can be told beforehand.

use quorate_spec::{SettingError, signature_session::Committee};

/// About a minute of searching.
pub(in crate::signature_session) const LIMIT: f64 = 5e6;

/// The factors are fitted to measured searches, and are good to within about ten times.
pub(in crate::signature_session) fn estimate(committee: &Committee, reduced: bool) -> f64 {
    let settings = &committee.settings;
    let Ok(placements) = committee.placements(settings.observers, reduced) else {
        return f64::INFINITY;
    };
    let candidates = f64::from(settings.candidates);
    let blocks = i32::from(settings.sessions) * i32::from(settings.heights);
    let observers = i32::from(settings.observers.min(settings.honest()));
    let signers = i32::from(settings.honest()) - observers;

    let per_peer: f64 = if settings.polling { 3.1 } else { 2.2 };
    let cache = match settings.cached {
        0 => 1.3,
        _ if reduced => 4.0,
        _ => 12.0,
    };
    let per_block = candidates * cache * per_peer.powi(i32::from(settings.nodes) - 1);
    let per_cancel: f64 = if settings.polling || !reduced { 9.0 } else { 3.0 };
    placements.len() as f64
        * per_block.powi(blocks * observers)
        * (1.0 + candidates).powi(blocks * signers)
        * 4.5_f64.powi(settings.restarts.into())
        * per_cancel.powi(settings.cancels.into())
}

/// Every node of every placement is built before a search can heed its limits.
pub(in crate::signature_session) fn refuse_if_hopeless(
    committee: &Committee,
    reduced: bool,
) -> Result<(), SettingError> {
    const MOST_PEERS: usize = 1_000_000;
    let settings = &committee.settings;
    let placements = committee.placements(settings.observers, reduced)?.len();
    if placements * usize::from(settings.nodes).pow(2) * usize::from(settings.sessions) > MOST_PEERS
    {
        let message = format!(
            "{} `nodes` in {placements} placements are too many for the core level; use `quorate simulate`",
            settings.nodes
        );
        return Err(SettingError { setting: "nodes", message });
    }
    Ok(())
}
