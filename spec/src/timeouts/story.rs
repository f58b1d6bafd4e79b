//! The abstract model in the protocol's words.

use quorate_checker::{Move, Narrated, Standing};
use serde_json::{Value, json};

use super::{Action, Block, Place, Role, State, System, Tcs, Timeouts, View, Votes, property};
use crate::{NodeSet, names};

fn describe(state: &State, block: Block) -> String {
    let base = if state.head.is_some() {
        "in place of the uncertified head"
    } else {
        "on the newest certified block"
    };
    match block {
        Block::Plain if state.base == 1 => base.into(),
        Block::Plain => format!("{base}, with no TC"),
        Block::FreshTc => format!("{base}, with the TC of the round before"),
        Block::OlderTc => format!("{base}, with an older TC"),
        Block::Late => "on the uncertified head, with a late QC".into(),
        Block::Bare => "on the head, with no QC, to unstick the chain".into(),
    }
}

impl System {
    fn holders(&self, holders: NodeSet) -> String {
        match holders.len() {
            0 => "the Byzantine nodes".into(),
            count if self.counts_holders() => format!("{count} of the honest nodes"),
            _ => names::nodes(holders),
        }
    }

    fn tally(&self, votes: Votes) -> String {
        match votes {
            Votes::Short => "It gets no QC.".into(),
            Votes::Private(holders) => format!("Its QC forms only at {}.", self.holders(holders)),
            Votes::Public => "Everyone gets its QC.".into(),
        }
    }
}

impl Narrated for System {
    fn introduce(&self, state: &State) -> String {
        let Self { settings, .. } = self;
        let schedule = state.schedule;
        let faulty = if settings.reshuffle {
            let (byzantine, crashed) = (settings.byzantine, settings.crashed);
            format!("{byzantine} Byzantine and {crashed} down, in any slots of each lap")
        } else {
            let (byzantine, crashed) = (schedule.byzantine, schedule.crashed);
            format!("Byzantine: {}. Down: {}", names::nodes(byzantine), names::nodes(crashed))
        };
        format!(
            "{} validators lead in turn, from {}; the quorum is {}. {faulty}. The block of the round before is certified, and messages are being lost.",
            settings.nodes,
            names::node(schedule.leader),
            settings.quorum(),
        )
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let leader = names::node(to.schedule.leader);
        let step = match *action {
            Action::Tick { timeouts, .. } => {
                let tc = match timeouts {
                    Timeouts::Short if to.base <= 1 => "",
                    Timeouts::Short => " No TC forms.",
                    Timeouts::High => " A TC forms, but it is usable only with the private QC.",
                    Timeouts::Usable => " A TC forms for the round before.",
                };
                format!("{leader}'s round begins.{tc}")
            }
            Action::Produce { view, votes } => {
                let block = self.built(from, view).map(|(met, block)| describe(&met, block));
                let view = match view {
                    View::Common => "",
                    View::Holder => ", which holds the private QC,",
                    View::Unaware => ", which never got the head,",
                };
                format!(
                    "{leader}{view} builds {}. {}",
                    block.unwrap_or_default(),
                    self.tally(votes)
                )
            }
            Action::Propose { block, partial, votes } => {
                let audience = if partial { "some nodes" } else { "everyone" };
                let (block, tally) = (describe(from, block), self.tally(votes));
                format!("Byzantine {leader} sends {audience} a block {block}. {tally}")
            }
            Action::Pass => match from.schedule.role(from.schedule.leader) {
                Role::Byzantine => format!("Byzantine {leader} stays silent."),
                Role::Crashed => format!("{leader} is down."),
                Role::Honest => format!("{leader} builds nothing that the others would follow."),
            },
            Action::Spread => "The private QC reaches everyone.".into(),
            Action::Lose => "The private QC is sent, and lost.".into(),
            Action::Reveal { holders } => {
                format!("A Byzantine node shows its secret QC to {}.", self.holders(holders))
            }
            Action::SendEarly { ahead } => format!(
                "A Byzantine node sends its block {ahead} round(s) early. It becomes the head, and gets no QC."
            ),
            Action::Heal => "The network heals.".into(),
        };
        let finality = if to.finalised && !from.finalised { " A new block is final." } else { "" };
        format!("{step}{finality}")
    }

    fn explain(&self, state: &State, name: &str) -> Option<String> {
        let fault = match name {
            _ if !state.healed => return None,
            property::FINALITY_ADVANCES if !state.finalised => "no new block is ever final".into(),
            property::USABLE_TC_FORMS if !self.can_go_on(state) => {
                "no leader ever has a recent QC, or a TC that it can use".into()
            }
            property::CERTIFIED_HEAD_SPREADS => {
                format!("the highest QC stays with {}", self.holders(state.held()?.holders))
            }
            _ => return None,
        };
        Some(format!("The network has healed, yet {fault}."))
    }

    fn moves(&self, _: &State, action: &Action, to: &State) -> Vec<Move> {
        let (leader, others) = (names::node(to.schedule.leader), "the others");
        let block = |votes| match votes {
            Votes::Short => "block, no QC",
            Votes::Private(_) => "block, private QC",
            Votes::Public => "block, certified",
        };
        match *action {
            Action::Produce { votes, .. } | Action::Propose { votes, .. } => {
                vec![Move::arrow(leader, others, block(votes))]
            }
            Action::Pass => vec![Move::note(leader, "no block")],
            _ => Vec::new(),
        }
    }

    fn show(&self, state: &State) -> Value {
        let tcs = |tcs: Tcs| json!({"fresh": tcs.fresh, "older": tcs.older});
        json!({
            "leader": names::node(state.schedule.leader),
            "led": state.led,
            "healed": state.healed,
            "finalised": state.finalised,
            "lap": state.lap,
            "base": {"age": state.base, "tcs": tcs(state.tcs)},
            "head": state.head.map(|head| json!({
                "age": head.age,
                "ahead": head.ahead,
                "lag": head.lag,
                "outranked": head.outranked,
                "partial": head.partial,
            })),
            "private_qc": state.private.map(|qc| json!({
                "age": qc.age,
                "holders": self.holders(qc.holders),
                "place": names::word(qc.place),
                "finalises": qc.finalises,
                "sent": qc.sent,
                "tcs": tcs(qc.tcs),
            })),
        })
    }

    fn blocks(&self, state: &State) -> Vec<quorate_checker::Block> {
        let place = state.private.map(|qc| qc.place);
        let below = if place == Some(Place::Below) { "private" } else { "base" };
        let head =
            if place == Some(Place::Head) { Standing::Certified } else { Standing::Proposed };
        let all = [
            Some(("base", None, Standing::Certified)),
            place
                .filter(|place| *place != Place::Head)
                .map(|_| ("private", Some("base"), Standing::Certified)),
            state.head.map(|_| ("head", Some(below), head)),
        ];
        let block = |(name, parent, standing): (&str, Option<&str>, _)| quorate_checker::Block {
            name: name.into(),
            parent: parent.map(String::from),
            standing,
        };
        all.into_iter().flatten().map(block).collect()
    }
}
