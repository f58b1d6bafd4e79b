//! The properties that speak of all nodes together.

use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{Candidate, Committee, Height, Roles},
};

use super::{action::Block, station::Summary};

/// Every honest node's summary. `summary` is asked only about those.
pub(super) struct Overview<'a, F: Fn(Node) -> &'a Summary> {
    pub(super) committee: &'a Committee,
    pub(super) roles: &'a Roles,
    pub(super) summary: F,
}

impl<'a, F: Fn(Node) -> &'a Summary> Overview<'a, F> {
    fn honest_with(&self, has: impl Fn(&Summary) -> bool) -> NodeSet {
        self.committee.honest(self.roles).iter().filter(|&node| has((self.summary)(node))).collect()
    }

    pub(super) fn signed(&self, height: Height, candidate: Candidate) -> NodeSet {
        self.honest_with(|node| node.signed.contains(&(height, candidate)))
    }

    fn signers(&self, height: Height, candidate: Candidate) -> NodeSet {
        self.signed(height, candidate) | self.roles.byzantine
    }

    pub(super) fn certified(&self, height: Height) -> impl Iterator<Item = Candidate> {
        let candidates = self.committee.settings.candidate_range();
        candidates.filter(move |&one| self.committee.is_quorum(self.signers(height, one)))
    }

    /// A height with two certified candidates.
    pub(super) fn conflict(&self) -> Option<(Height, [Candidate; 2])> {
        self.committee.settings.height_range().find_map(|height| {
            let mut certified = self.certified(height);
            Some((height, [certified.next()?, certified.next()?]))
        })
    }

    pub(super) fn explain_conflict(&self) -> Option<String> {
        let (height, candidates) = self.conflict()?;
        Some(
            self.committee.conflict(height, candidates.map(|one| (one, self.signers(height, one)))),
        )
    }

    /// An observer's waiting call whose candidate honest nodes of threshold weight hold.
    pub(super) fn due(&self) -> Option<(Node, Block, Candidate, NodeSet)> {
        self.roles.observers.iter().find_map(|node| {
            let waiting = (self.summary)(node).held.iter().filter(|(.., waiting)| *waiting);
            let with_holders = |&(at, candidate, _): &(Block, Candidate, bool)| {
                let holds =
                    |one: &Summary| one.held.iter().any(|held| (held.0, held.1) == (at, candidate));
                (node, at, candidate, self.honest_with(holds))
            };
            waiting.map(with_holders).find(|(.., holders)| self.committee.is_quorum(*holders))
        })
    }

    pub(super) fn explain_stall(&self) -> Option<String> {
        let (node, at, candidate, holders) = self.due()?;
        let (node, candidate) = (names::node(node), names::candidate(candidate));
        let (block, holders) = (self.committee.block(at.session, at.height), names::nodes(holders));
        Some(format!("{node} never completes {candidate} at {block}, though {holders} hold it."))
    }
}
