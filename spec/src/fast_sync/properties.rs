//! What is claimed, and what a search must see before it may say so.

use std::borrow::Borrow;

use quorate_checker::{Checkable, Claim, Fairness, Marks, Model, Test, Witness};

use super::{Action, Live, Phase, Reply, State, System, guards};

/// The names of the properties.
#[allow(missing_docs)]
pub mod property {
    pub const NAMED_STATE: &str = "named_state";
    pub const TRUE_STATE: &str = "true_state";
    pub const OLD_STATE_WHOLE: &str = "old_state_whole";
    pub const NO_NEEDLESS_REPLAY: &str = "no_needless_replay";
    pub const FINISHES: &str = "finishes";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (NAMED_STATE, "No state is adopted that a block with the full bar does not name."),
    (TRUE_STATE, "No forged state is adopted, even one that a full bar of stolen keys names."),
    (
        OLD_STATE_WHOLE,
        "The old state stays whole until a snapshot that passed every check replaces it.",
    ),
    (NO_NEEDLESS_REPLAY, "Lying peers alone cannot make a joiner give up the true snapshot."),
    (FINISHES, "With an honest source and enough honest peers, the node reaches the tip."),
    (REFINEMENT, "The real joiner asks for just what the spec does, and refuses all else."),
];

const ADOPTED: Witness = Witness::new(0, "a snapshot is adopted");
const FALSE_CHUNK: Witness = Witness::new(1, "a peer sends a false chunk");
const WIDENED: Witness = Witness::new(2, "the poll is widened");
const FORGERY_POLLED: Witness = Witness::new(3, "a forged snapshot gets as far as the poll");
const LOAD_FAILS: Witness = Witness::new(4, "a load fails");
const LOAD_CRASHES: Witness = Witness::new(5, "the joiner crashes while it loads");

impl System {
    /// Whether the state has a safety property.
    pub fn holds(&self, state: &State, property: &str) -> bool {
        match property {
            NAMED_STATE => {
                state.live != Live::Forged || guards::is_full_bar(self.settings.stolen_keys)
            }
            TRUE_STATE => state.live != Live::Forged,
            OLD_STATE_WHOLE => state.live == Live::Old || state.cleared && state.live != Live::Torn,
            _ => !state.abandoned || state.forged || state.faults > 0,
        }
    }

    /// The claims, for any model that shows itself and its states as this one.
    pub fn claims_on<M: Model<State: Borrow<State>> + Borrow<Self>>(&self) -> Vec<Claim<M>> {
        let settings = self.settings;
        let (lies, is_lured) =
            (settings.byzantine() > 0, guards::publishes(self.rules, settings.stolen_keys));
        let owed = [
            (ADOPTED, true),
            (FALSE_CHUNK, lies),
            (WIDENED, lies),
            (FORGERY_POLLED, lies && is_lured),
            (LOAD_FAILS, settings.faults > 0),
            (LOAD_CRASHES, settings.restarts > 0),
        ];
        let witnesses = Witness::owed(owed);
        let claim = |name, test| Claim { name, test, witnesses: witnesses.clone(), excluded: None };
        // A test is a plain function, so it cannot capture the property's name.
        macro_rules! always {
            ($name:ident) => {
                claim(
                    $name,
                    Test::Always(|model: &M, at: &M::State| {
                        Borrow::<Self>::borrow(model).holds(at.borrow(), $name)
                    }),
                )
            };
        }
        let unanimous = guards::tally(self.rules, true, settings.nodes.into(), 0);
        let never_attested = (unanimous != guards::Tally::Pass)
            .then_some("one peer cannot pass the poll, even if it is honest");
        let finishes = Test::LeadsTo {
            premise: |_, at: &M::State| Borrow::<State>::borrow(at).phase == Phase::Idle,
            goal: |_, at: &M::State| Borrow::<State>::borrow(at).phase == Phase::Done,
        };
        vec![
            always!(NAMED_STATE),
            always!(TRUE_STATE),
            always!(OLD_STATE_WHOLE),
            Claim { excluded: never_attested, ..always!(NO_NEEDLESS_REPLAY) },
            claim(FINISHES, finishes),
        ]
    }
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        self.claims_on()
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        let is_loading = from.phase == Phase::Stage;
        let seen = [
            (ADOPTED, to.phase == Phase::Done && to.live == Live::True),
            (FALSE_CHUNK, matches!(action, Action::Chunk { reply: Reply::False, .. })),
            // Where the first poll has every peer, widening it leaves no trace in the state.
            (WIDENED, to.widened || self.settings.nodes <= 3 && matches!(action, Action::Lie(..))),
            (FORGERY_POLLED, to.phase == Phase::Poll && to.forged),
            (LOAD_FAILS, is_loading && to.abandoned),
            (LOAD_CRASHES, is_loading && to.restarts > from.restarts),
        ];
        Witness::seen(seen)
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        (!matches!(action, Action::Lie(..) | Action::Restart { .. })).then_some(Fairness::Weak(0))
    }
}
