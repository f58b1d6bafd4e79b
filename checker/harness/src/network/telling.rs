//! A run as a story, with a sentence for each round in which something happened.

use quorate_checker::{Frame, Move, Story};
use quorate_core::Millis;
use quorate_spec::{Node, NodeSet, names};

use super::{Run, World};

/// After this many rounds with no fault or move beginning, rounds are passed over until the next.
const AFTERMATH: u32 = 6;

impl<W: World> Run<W> {
    /// Plays the run to its end.
    pub fn tell(mut self) -> Story {
        let (shape, network) = (self.timeline.shape, self.network());
        let twin =
            |(twin, node)| format!(" {} is the twin of {}.", names::node(twin), names::node(node));
        let has_twins = self.actions.iter().any(|action| action.makes_twins());
        let twins: String = shape.twins().filter(|_| has_twins).map(twin).collect();
        let mut story = Story::new(network.world.introduce() + &twins, W::frame(network));
        let (mut last_action, mut passed_from, mut goes_on) = (0, None, true);
        let mut times = self
            .actions
            .iter()
            .map(|action| action.at_ms)
            .collect::<Vec<Millis>>()
            .into_iter()
            .peekable();
        while goes_on {
            let round = self.round;
            self.timeline.notes = Some(Vec::new());
            goes_on = self.play_round();
            while times.next_if(|at| *at < self.timeline.now).is_some() {
                last_action = round;
            }
            let (clauses, moves) = clauses(self.timeline.notes.take().unwrap_or_default());
            if goes_on && (round > last_action + AFTERMATH || clauses.is_empty()) {
                passed_from = passed_from.or((!clauses.is_empty()).then_some(round));
                continue;
            }
            let passed = passed_from
                .take()
                .map(|from| format!(" (after {} more with no new fault)", round - from));
            let clauses =
                if clauses.is_empty() { "nothing happened".into() } else { clauses.join("; ") };
            let sentence = format!("Round {round}{}: {clauses}.", passed.unwrap_or_default());
            story.push(sentence, 0, || Frame { moves, ..W::frame(self.network()) });
        }
        Story { violation: self.violation.map(|(_, how)| how), ..story }
    }
}

/// Nodes that did the same thing share a clause.
fn clauses(notes: Vec<(Option<Node>, String)>) -> (Vec<String>, Vec<Move>) {
    let (mut deeds, mut moves) = (Vec::<(NodeSet, String)>::new(), Vec::new());
    for (node, deed) in notes {
        let place = deeds.iter().position(|(_, known)| *known == deed).unwrap_or_else(|| {
            deeds.push((NodeSet::EMPTY, deed.clone()));
            deeds.len() - 1
        });
        if let Some(node) = node.filter(|node| !deeds[place].0.contains(*node)) {
            deeds[place].0 = deeds[place].0.with(node);
            moves.push(Move::note(names::node(node), deed));
        }
    }
    let clause = |(nodes, deed): (NodeSet, String)| {
        if nodes.is_empty() { deed } else { format!("{} {deed}", names::nodes(nodes)) }
    };
    (deeds.into_iter().map(clause).collect(), moves)
}
