//! A storing node's runs, in the protocol's words.

use quorate_checker::{Move, Narrated};
use quorate_spec::{
    names,
    spine::{Child, Terms},
};
use serde_json::{Value, json};

use super::{Action, Storing, World};

const NODE: &str = "the node";

impl Storing {
    fn name(&self, child: Child, height: usize) -> String {
        let kind = match child {
            Child::True | Child::Fuller | Child::Thin => "the true block",
            Child::Misrooted => "a wrong Merkle root on the true block",
            Child::Rival => "a rival block",
            Child::False => "a false block",
        };
        format!("{kind} {height} ({} signatures)", self.terms.signatures(child))
    }

    /// Who acts, and what they do.
    fn deed(&self, from: &World, action: &Action) -> (&'static str, String) {
        match action {
            Action::Send { above, branch } => {
                let blocks = branch.iter().zip(above + 1..).map(|(&one, at)| self.name(one, at));
                ("A peer", format!("sends {}", names::all(blocks).join(", then ")))
            }
            Action::Grow => {
                let height = from.member.application.main.next();
                ("The host", format!("brings main block {height}"))
            }
            Action::Reorganise { height } => {
                ("The host", format!("tries a fork of the main chain at block {height}"))
            }
            Action::Restart => ("The host", format!("restarts {NODE}")),
        }
    }
}

impl Narrated for Storing {
    fn introduce(&self, _: &World) -> String {
        let Terms { seats, bar, pin, .. } = self.terms;
        let pinned = if pin > 0 { format!("the true block {pin}") } else { "no block".into() };
        format!(
            "One node stores what it is sent. The adversary has the keys of all {seats} seats, the \
             bar is {bar}, and the release pins {pinned}."
        )
    }

    fn tell(&self, from: &World, action: &Action, to: &World) -> String {
        let ((who, deed), seat) = (self.deed(from, action), &to.member.application);
        let outcome = match seat.monitor.has_halted() {
            true => "has halted".into(),
            false => {
                format!(
                    "is at height {}, with its floor at {}",
                    seat.monitor.tip().height,
                    seat.floor
                )
            }
        };
        format!("{who} {deed}. The node {outcome}.")
    }

    fn explain(&self, world: &World, property: &str) -> Option<String> {
        let breach = world.member.application.monitor.breaches.of(property)?;
        Some(format!("The node {breach}."))
    }

    fn moves(&self, from: &World, action: &Action, _: &World) -> Vec<Move> {
        let (who, deed) = self.deed(from, action);
        vec![Move::arrow(who.to_lowercase(), NODE, deed)]
    }

    fn show(&self, World { member, store, .. }: &World) -> Value {
        let (seat, blocks) = (&member.application, store.blocks.iter().zip(1..));
        json!({
            "expected": names::all(blocks.map(|(&one, height)| self.name(one, height))),
            "tip": seat.monitor.tip().height,
            "main_tip": seat.main.next() - 1,
            "floor": seat.floor,
            "halted": seat.monitor.has_halted(),
        })
    }
}
