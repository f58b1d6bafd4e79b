//! A guess at the size of a core-level search. It decides only whether one is tried unasked.

use quorate_spec::signature_session::Committee;

/// About a minute of searching.
pub(super) const LIMIT: f64 = 5e6;

/// The factors are fitted to measured searches, and are good to within about ten times.
pub(super) fn estimate(committee: &Committee, reduced: bool) -> f64 {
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
