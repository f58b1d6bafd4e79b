//! The properties that speak of all nodes together.

use quorate_checker::{Facts, Frame};
use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{Candidate, Committee, Height, Roles},
};
use serde_json::{Value, json};

use super::Block;

/// What those properties need to know of a node.
#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    pub(super) signed: Vec<(Height, Candidate)>,
    /// Each record, with whether its call is still waiting.
    pub(super) held: Vec<(Block, Candidate, bool)>,
}

/// An observer's waiting call whose candidate honest nodes of threshold weight hold.
pub(super) struct Due {
    node: Node,
    pub(super) at: Block,
    candidate: Candidate,
    holders: NodeSet,
}

pub(super) struct Overview<'a> {
    pub(super) committee: &'a Committee,
    pub(super) roles: &'a Roles,
    /// By node. Only those of honest nodes are read.
    pub(super) summaries: smallvec::SmallVec<[&'a Summary; 6]>,
}

impl<'a> Overview<'a> {
    pub(super) fn of(
        committee: &'a Committee,
        roles: &'a Roles,
        summaries: impl IntoIterator<Item = &'a Summary>,
    ) -> Self {
        Self { committee, roles, summaries: summaries.into_iter().collect() }
    }

    fn summary(&self, node: Node) -> &Summary {
        self.summaries[usize::from(node)]
    }

    fn honest_with(&self, has: impl Fn(&Summary) -> bool) -> NodeSet {
        self.committee.honest(self.roles).iter().filter(|&node| has(self.summary(node))).collect()
    }

    pub(super) fn signed(&self, height: Height, candidate: Candidate) -> NodeSet {
        self.honest_with(|node| node.signed.contains(&(height, candidate)))
    }

    fn signers(&self, height: Height, candidate: Candidate) -> NodeSet {
        self.signed(height, candidate) | self.roles.byzantine
    }

    /// The candidates that have signatures of threshold weight, whoever has collected them.
    pub(super) fn certified(&self) -> Facts<Height, Candidate, ()> {
        let settings = &self.committee.settings;
        let at = |height| settings.candidate_range().map(move |one| (height, one, ()));
        let all = settings.height_range().flat_map(at);
        all.filter(|&(height, one, ())| self.committee.is_quorum(self.signers(height, one)))
            .collect()
    }

    pub(super) fn explain_conflict(&self) -> Option<String> {
        let certified = self.certified();
        let (&height, candidates) = certified.conflict()?;
        let with_signers = candidates.map(|(one, ())| (one, self.signers(height, one)));
        Some(self.committee.conflict(height, with_signers))
    }

    pub(super) fn due(&self) -> impl Iterator<Item = Due> {
        let of = move |node| {
            let waiting = self.summary(node).held.iter().filter(|(.., waiting)| *waiting);
            waiting.map(move |&(at, candidate, _)| {
                let holds =
                    |one: &Summary| one.held.iter().any(|held| (held.0, held.1) == (at, candidate));
                Due { node, at, candidate, holders: self.honest_with(holds) }
            })
        };
        self.roles.observers.iter().flat_map(of).filter(|due| self.committee.is_quorum(due.holders))
    }

    /// A clause that says that the call stalls.
    pub(super) fn wait(&self, Due { node, at, candidate, holders }: Due) -> String {
        let (node, candidate) = (names::node(node), names::candidate(candidate));
        let (block, holders) = (self.committee.block(at.session, at.height), names::nodes(holders));
        format!("{node} never completes {candidate} at {block}, though {holders} hold it")
    }

    pub(super) fn frame(&self) -> Frame {
        let (committee, signed) = (self.committee, |height, one| self.signed(height, one));
        let label = |&(at, candidate, waiting): &(Block, _, bool)| {
            committee.label(at.height, candidate) + if waiting { " (collecting)" } else { "" }
        };
        let held =
            |node| (names::node(node), names::all(self.summary(node).held.iter().map(label)));
        let records: Value = committee.honest(self.roles).iter().map(held).collect();
        Frame {
            moves: Vec::new(),
            variables: json!({"signed": committee.show_signed(signed), "records": records}),
            blocks: committee.blocks(self.roles, signed),
        }
    }
}
