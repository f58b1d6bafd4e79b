//! Real machines that change in place: for simulation, and for telling what a trace does.

use quorate_checker::Marks;
use quorate_core::{
    Millis,
    signature_session::{Config, Output},
};
use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{Candidate, Committee, Height, Roles, property},
};
use serde_json::{Value, json};

use super::{
    action::{Action, Block, Signed, Step},
    fixture,
    overview::Overview,
    station::Station,
};
use crate::Spelling;

#[derive(Clone)]
pub(super) struct World<'a> {
    pub(super) committee: &'a Committee,
    pub(super) roles: Roles,
    /// By node. Those of faulty nodes never move.
    stations: Vec<Station>,
    restarts: u8,
}

impl<'a> World<'a> {
    pub(super) fn new(committee: &'a Committee, config: Config, roles: Roles) -> Self {
        let station = |node| Station::new(committee, config, node, roles.observers.contains(node));
        Self {
            committee,
            roles,
            stations: committee.everyone().iter().map(station).collect(),
            restarts: 0,
        }
    }

    /// The machines of one state of a search.
    pub(super) fn of(
        committee: &'a Committee,
        roles: Roles,
        stations: Vec<Station>,
        restarts: u8,
    ) -> Self {
        Self { committee, roles, stations, restarts }
    }

    /// Who has signed each candidate.
    fn signed(&self) -> impl Fn(Height, Candidate) -> NodeSet {
        let summaries: Vec<_> = self.stations.iter().map(Station::summary).collect();
        move |height, candidate| {
            let signers = summaries
                .iter()
                .zip(0..)
                .filter(|(own, _)| own.signed.contains(&(height, candidate)));
            signers.map(|(_, node)| node).collect()
        }
    }

    pub(super) fn show(&self) -> Value {
        let (committee, honest) = (self.committee, self.committee.honest(&self.roles));
        let held = |node| {
            let label = |(at, candidate, waiting): (Block, _, bool)| {
                committee.label(at.height, candidate) + if waiting { " (collecting)" } else { "" }
            };
            (
                names::node(node),
                names::all(self.station(node).summary().held.into_iter().map(label)),
            )
        };
        json!({
            "signed": committee.show_signed(self.signed()),
            "records": honest.iter().map(held).collect::<Value>(),
            "restarts": self.restarts,
        })
    }

    pub(super) fn blocks(&self) -> Vec<quorate_checker::Block> {
        self.committee.blocks(&self.roles, self.signed())
    }

    /// What the monitors have seen since this was last asked.
    pub(super) fn take_marks(&mut self) -> Marks {
        self.stations.iter_mut().fold(0, |marks, station| marks | station.watched.take_marks())
    }

    pub(super) fn station(&self, node: Node) -> &Station {
        &self.stations[usize::from(node)]
    }

    /// Whether the action can happen now. An honest node's signature cannot be forged.
    fn permits(&self, &Action { node, step }: &Action) -> bool {
        let settings = &self.committee.settings;
        let honest = self.committee.honest(&self.roles);
        let exists = |Signed { signer, height, candidate, spelling }| {
            let block = fixture::block(height.into(), candidate);
            let released = || {
                spelling == Spelling::Plain
                    && self.station(signer).watched.signed().contains(&block)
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
        honest.contains(node) && within_settings && self.station(node).awaits(settings, &step)
    }

    /// Takes the action if it can happen. Returns the step that it came to, and its outputs.
    pub(super) fn apply(&mut self, now: Millis, action: &Action) -> Option<(Step, Vec<Output>)> {
        let settings = &self.committee.settings;
        let step = match self.permits(action).then_some(action.step)? {
            Step::Deliver { at, peer } => {
                let signature = self.station(action.node).own_signature(at)?;
                let answer = self.station(peer).would_answer(settings, action.node, at, signature);
                Step::Respond { at, peer, answer }
            }
            step => step,
        };
        self.restarts += u8::from(matches!(step, Step::Restart { .. }));
        Some((step, self.stations[usize::from(action.node)].apply(settings, now, step)))
    }

    /// What is wrong now, if the property is broken or its promise is open.
    pub(super) fn explain(&self, name: &str) -> Option<String> {
        if name != property::AGREEMENT && name != property::COMPLETION {
            return self.stations.iter().find_map(|station| {
                let breach = station.watched.breaches().iter().find(|one| one.property == name)?;
                Some(format!("{} {} (SS-{}).", names::node(station.node), breach.what, breach.rule))
            });
        }
        let summaries: Vec<_> = self.stations.iter().map(Station::summary).collect();
        let summary = |node| &summaries[usize::from(node)];
        let overview = Overview { committee: self.committee, roles: &self.roles, summary };
        if name == property::AGREEMENT {
            overview.explain_conflict()
        } else {
            overview.explain_stall()
        }
    }
}
