//! Nodes that change in place, for telling what a list of actions does.

use quorate_checker::Frame;
use quorate_core::signature_session::Output;
use quorate_spec::{
    Node,
    signature_session::{Committee, Roles, property},
};

use super::{
    action::{Action, Signed, Step},
    stepping::Stepped,
};
use crate::{
    Spelling,
    signature_session::{
        fixture,
        overview::{Overview, Summary},
    },
};

pub(in crate::signature_session) struct InPlace<'a> {
    pub(in crate::signature_session) committee: &'a Committee,
    pub(super) roles: Roles,
    /// By node. Those of faulty nodes never move.
    pub(super) nodes: Vec<Stepped>,
    pub(super) restarts: u8,
}

impl<'a> InPlace<'a> {
    pub(super) fn new(committee: &'a Committee, roles: Roles) -> Self {
        let start = |node| Stepped::new(committee, node, roles.observers.contains(node));
        let nodes = committee.everyone().iter().map(start).collect();
        Self { committee, roles, nodes, restarts: 0 }
    }

    pub(super) fn node(&self, node: Node) -> &Stepped {
        &self.nodes[usize::from(node)]
    }

    fn summaries(&self) -> Vec<Summary> {
        self.nodes.iter().map(|node| node.application().summary()).collect()
    }

    pub(in crate::signature_session) fn frame(&self) -> Frame {
        let summaries = self.summaries();
        let mut frame = Overview::of(self.committee, &self.roles, &summaries).frame();
        frame.variables["restarts"] = self.restarts.into();
        frame
    }

    /// Whether the action can happen now. An honest node's signature cannot be forged.
    fn permits(&self, &Action { node, step }: &Action) -> bool {
        let settings = &self.committee.settings;
        let honest = self.committee.honest(&self.roles);
        let exists = |Signed { signer, height, candidate, spelling }| {
            let block = fixture::block(height.into(), candidate);
            let released = || {
                spelling == Spelling::Plain
                    && self.node(signer).application().signed.contains(&block)
            };
            !self.roles.crashed.contains(signer) && (!honest.contains(signer) || released())
        };
        let within_settings = match step {
            Step::Restart { .. } => self.restarts < settings.restarts,
            Step::Validate { at, candidate } => {
                settings.height_range().contains(&at.height)
                    && settings.candidate_range().contains(&candidate)
            }
            Step::Deliver { peer, .. } => honest.contains(peer),
            _ => step.signature().is_none_or(exists),
        };
        honest.contains(node) && within_settings && self.node(node).awaits(settings, &step)
    }

    /// Takes the action if it can happen. Returns what it came to, and its outputs.
    pub(in crate::signature_session) fn apply(
        &mut self,
        action: &Action,
    ) -> Option<(Action, Vec<Output>)> {
        let settings = &self.committee.settings;
        let step = match self.permits(action).then_some(action.step)? {
            Step::Deliver { at, peer } => {
                let signature = self.node(action.node).own_signature(at)?;
                let answer = self.node(peer).would_answer(settings, at, signature);
                Step::Respond { at, peer, answer }
            }
            step => step,
        };
        self.restarts += u8::from(matches!(step, Step::Restart { .. }));
        let outputs = self.nodes[usize::from(action.node)].outputs_of(settings, step);
        Some((Action { step, ..*action }, outputs))
    }

    /// What is wrong now, if the property is broken or its promise is open.
    pub(in crate::signature_session) fn explain(&self, name: &str) -> Option<String> {
        let summaries = self.summaries();
        let overview = Overview::of(self.committee, &self.roles, &summaries);
        match name {
            property::AGREEMENT => overview.explain_conflict(),
            property::COMPLETION => overview.due().next().map(|due| overview.wait(due) + "."),
            _ => self.nodes.iter().map(Stepped::application).find_map(|application| {
                application.monitor.breaches.explain(application.node, name)
            }),
        }
    }
}
