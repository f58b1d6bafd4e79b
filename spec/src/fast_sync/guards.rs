//! The rules as functions.

use quorate_core::fast_sync::Reason;

use super::{Answer, Rules, SEATS};
use crate::spine;

/// What follows from a poll's answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Tally {
    Pass,
    Widen,
    Refuse,
}

/// SP-7, `FullBar`.
pub fn is_full_bar(signatures: u8) -> bool {
    usize::from(signatures) >= spine::guards::full_bar(spine::Rules::DOCUMENTED, SEATS.into(), 5)
}

/// FS-6, `Publishes`: whether a late block with these signatures is stored.
pub fn publishes(rules: Rules, signatures: u8) -> bool {
    usize::from(signatures) >= spine::guards::bar(rules.spine(), SEATS.into(), 5, true)
}

/// FS-6: why a joiner may use no manifest. `is_fresh` is `None` if its release has no pin.
pub fn pin_refusal(rules: Rules, is_anchored: bool, is_fresh: Option<bool>) -> Option<Reason> {
    match is_fresh {
        _ if !is_anchored => Some(Reason::PinNotReached),
        None if rules.pin_required => Some(Reason::NoPin),
        Some(false) if rules.pin_required => Some(Reason::StalePin),
        _ => None,
    }
}

/// FS-12, `Counts`: whether an answer agrees, or `None` if it counts as silence.
pub fn counts(rules: Rules, answer: Answer) -> Option<bool> {
    match answer {
        Answer::Same => Some(true),
        Answer::OtherRows => Some(false),
        Answer::OtherFile => Some(!rules.whole_file_poll),
        Answer::NoFile => (!rules.whole_file_poll).then_some(true),
    }
}

/// FS-13, `Asked`.
pub fn poll_size(widened: bool) -> u8 {
    if widened { 7 } else { 3 }
}

/// FS-13, `Tally`.
pub fn tally(rules: Rules, widened: bool, agreeing: usize, contradicting: usize) -> Tally {
    let answered = agreeing + contradicting;
    if contradicting == 0 {
        if agreeing >= 2 || !rules.silence_waits { Tally::Pass } else { Tally::Widen }
    } else if widened {
        if agreeing >= 2 && 3 * agreeing >= 2 * answered { Tally::Pass } else { Tally::Refuse }
    } else if rules.literal_table && 2 * contradicting < answered {
        Tally::Refuse
    } else {
        Tally::Widen
    }
}
