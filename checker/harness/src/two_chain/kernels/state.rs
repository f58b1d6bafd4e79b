//! What a search of kernels remembers, and how its rounds begin and end.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use quorate_checker::Marks;
use quorate_core::two_chain::{Claim, Kernel, KernelInput, Statement};
use quorate_spec::{Node, NodeSet, two_chain::property::*};

use super::{
    candidates::{self, Acceptance, Candidate, Proposal},
    signer::Signer,
};
use crate::{
    SymbolicKeys,
    two_chain::{
        Pool, Roles, Testnet,
        monitor::{Monitor, RESTARTED},
        name,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub testnet: Derived<Arc<Testnet<SymbolicKeys>>>,
    pub roles: Roles,
    pub(super) round: u32,
    pub(super) signers: Vec<Arc<Signer>>,
    pub(super) pool: Arc<Pool>,
    /// Judges what belongs to no one node: acceptance, tallies and proofs.
    pub(super) shared: Monitor,
    pub(super) offered: bool,
    /// Who signed the first QC of this round, or if no second one can form, the Byzantine nodes.
    pub(super) first_signers: NodeSet,
    pub(super) restarts: u32,
    /// The accepted blocks of this round, and of the one before.
    menus: Derived<[Arc<Menu>; 2]>,
    /// The witnesses that the last step reached.
    pub(super) marks: Derived<Marks>,
}

/// A round's accepted blocks, and the verdict on that acceptance. Many steps lead to the start
/// of one round, so this is worked out only for a state that is kept.
#[derive(Debug, Default)]
struct Menu(OnceLock<Acceptance>);

/// Follows from the rest of a state or from how it was reached, so it does not tell states apart.
#[derive(Clone, Debug)]
pub struct Derived<T>(pub T);

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Derived<T> {}

impl<T> Hash for Derived<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl State {
    pub(super) fn new(testnet: Testnet<SymbolicKeys>) -> Self {
        let signer = |node| Arc::new(Signer::new(node, testnet.rules));
        let mut state = Self {
            signers: testnet.honest().iter().map(signer).collect(),
            pool: Arc::new(Pool::new(&testnet)),
            roles: testnet.roles,
            testnet: Derived(Arc::new(testnet)),
            round: 0,
            shared: Monitor::default(),
            offered: false,
            first_signers: NodeSet::EMPTY,
            restarts: 0,
            menus: Derived([Arc::default(), Arc::default()]),
            marks: Derived(0),
        };
        state.begin_round();
        state
    }

    /// A copy that has reached no witness yet.
    pub(super) fn successor(&self) -> Self {
        Self { marks: Derived(0), ..self.clone() }
    }

    pub(super) fn acceptance(&self) -> &Acceptance {
        self.menus.0[0].0.get_or_init(|| candidates::judge(&self.testnet.0, &self.pool, self.round))
    }

    pub(super) fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        let stale = self.menus.0[1].0.get();
        [self.acceptance()].into_iter().chain(stale).flat_map(|round| &round.accepted)
    }

    pub(super) fn candidate(&self, proposal: Proposal) -> Option<&Candidate> {
        self.candidates().find(|candidate| candidate.proposal == proposal)
    }

    pub fn explain(&self, property: &str) -> Option<String> {
        match property {
            AGREEMENT => self.pool.explain_conflict(),
            ONE_QC_PER_ROUND => self.pool.explain_two_qcs(),
            _ => {
                let own = |one: &Arc<Signer>| one.monitor.breaches.explain(one.node, property);
                let shared =
                    |one: &Monitor| Some(format!("The real code {}.", one.breaches.of(property)?));
                let explained = self.signers.iter().find_map(own);
                explained
                    .or_else(|| shared(&self.shared))
                    .or_else(|| shared(&self.acceptance().monitor))
            }
        }
    }

    pub(super) fn signer(&mut self, node: Node) -> Option<&mut Signer> {
        self.signers.iter_mut().find(|signer| signer.node == node).map(Arc::make_mut)
    }

    pub(super) fn begin_round(&mut self) {
        self.round += 1;
        (self.offered, self.first_signers) = (false, NodeSet::EMPTY);
        self.menus.0 = [Arc::default(), Arc::clone(&self.menus.0[0])];
    }

    pub(super) fn restart(&mut self, node: Node) -> Option<()> {
        let rules = self.testnet.0.rules;
        let signer = self.signer(node)?;
        signer.kernel = Kernel::new(name(node), rules, signer.disk.clone());
        self.marks.0 |= RESTARTED.when(signer.disk.round() > 0);
        self.restarts += 1;
        Some(())
    }

    pub(super) fn time_out(&mut self) {
        let testnet = Arc::clone(&self.testnet.0);
        let (round, bound) = (testnet.absolute(self.round), !testnet.rules.unbound_timeouts);
        for signer in self.signers.iter_mut().map(Arc::make_mut) {
            if let Ok(statement @ Statement::Timeout { claim, .. }) =
                signer.ask(KernelInput::Timeout { round, claim: Claim::NONE, bound }, true)
            {
                self.marks.0 |=
                    signer.monitor.judge_timeout(&testnet.chain, &signer.disk, statement);
                Arc::make_mut(&mut self.pool).add_timeout(&testnet, signer.node, self.round, claim);
            }
        }
        Arc::make_mut(&mut self.pool).forget_superseded_timeouts(&testnet);
        self.begin_round();
    }
}
