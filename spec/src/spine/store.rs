//! SP-22 to SP-25: what one node stores of the blocks that it is sent, whoever has signed them.
//!
//! Searches hold real nodes and joiners against this. Blocks are named by their kinds, from
//! height 1 on, and the true block of height h refers to main block 2 h.

use serde::{Deserialize, Serialize};

use super::Rules;

/// One of the blocks that a parent can be sent as its child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Child {
    /// With just the bar of signatures. A pin is on a branch of these.
    True,
    /// A copy of that with a spare signature.
    Fuller,
    /// A copy with a signature too few.
    Thin,
    /// A copy whose unsigned Merkle root a relay has changed.
    Misrooted,
    /// Another true header, with a spare signature. It refers to the main block before.
    Rival,
    /// A header with the bar and a false checkpoint.
    False,
}

impl Child {
    /// Every kind.
    pub const ALL: [Self; 6] =
        [Self::True, Self::Fuller, Self::Thin, Self::Misrooted, Self::Rival, Self::False];

    /// The main height that it refers to, at this spine height.
    pub fn reference(self, height: usize) -> u32 {
        2 * height as u32 - u32::from(self == Self::Rival)
    }

    fn header(self) -> Self {
        if matches!(self, Self::Rival | Self::False) { self } else { Self::True }
    }
}

/// What decides which blocks a node stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Terms {
    pub rules: Rules,
    pub seats: usize,
    pub bar: usize,
    /// The pinned height. 0 is the genesis, which is as good as no pin.
    pub pin: usize,
}

impl Terms {
    /// How many signatures the block has.
    pub fn signatures(&self, child: Child) -> usize {
        match child {
            Child::Thin => self.bar - 1,
            Child::Fuller | Child::Rival => self.seats.min(self.bar + 1),
            _ => self.bar,
        }
    }

    /// SP-2: whether two children of one parent have the same hash.
    fn is_same(&self, one: Child, other: Child) -> bool {
        one.header() == other.header()
            && (self.rules.header_identity || self.signatures(one) == self.signatures(other))
    }

    fn holds_pin(&self, branch: &[Child]) -> bool {
        let to_pin = branch.get(..self.pin);
        to_pin.is_some_and(|blocks| blocks.iter().all(|&one| self.is_same(one, Child::True)))
    }
}

/// What came of some blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    /// They are all stored already.
    Known,
    /// The first new one is invalid, or the pin forbids it.
    Refused,
    /// The blocks from this height on are new, and none is undone.
    Extended(usize),
    /// A rival branch has replaced the blocks from this height on.
    Replaced(usize),
    /// A rival branch has too few signatures to win.
    Lighter,
    /// A rival branch would have won, but one of its blocks fails.
    Broken,
    /// A rival branch would undo the pinned block.
    BelowPin,
    /// The node has halted on a sibling.
    Conflict,
}

/// One node's spine, and how far its main chain is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Store {
    /// From height 1.
    pub blocks: Vec<Child>,
    /// For each: whether it has been compared with the main chain.
    pub checked: Vec<bool>,
    /// The main chain's tip.
    pub main_tip: u32,
    /// It has raised an alarm, and takes no more input.
    pub has_halted: bool,
}

impl Store {
    /// SP-24: whether it has reached the pin.
    pub fn is_anchored(&self, terms: &Terms) -> bool {
        terms.holds_pin(&self.blocks)
    }

    /// SP-25.
    pub fn floor(&self, terms: &Terms) -> u32 {
        let newest = self.checked.iter().rposition(|&is_checked| is_checked);
        let anchored = newest.filter(|_| self.is_anchored(terms));
        anchored.map_or(0, |place| self.blocks[place].reference(place + 1))
    }

    /// Takes a branch that begins above its block of the height `above`.
    pub fn receive(&mut self, terms: &Terms, above: usize, sent: &[Child]) -> Receipt {
        let Some(own) = self.blocks.get(above..).filter(|_| !self.has_halted) else {
            return Receipt::Refused;
        };
        let known = own.iter().zip(sent).take_while(|(own, one)| terms.is_same(**own, **one));
        let known = known.count();
        let (fork, own, new) = (above + known, &own[known..], &sent[known..]);
        if new.is_empty() {
            return Receipt::Known;
        }
        let branch = [&self.blocks[..fork], new].concat();
        let ends = fork + 1..=branch.len();
        let valid = ends.take_while(|&end| self.admits(terms, &branch[..end])).count();
        let receipt = match own {
            [] if valid == 0 => Receipt::Refused,
            [] => Receipt::Extended(fork + 1),
            _ => match self.choose(terms, fork, new) {
                Receipt::Replaced(_) if valid < new.len() => Receipt::Broken,
                choice => choice,
            },
        };
        self.has_halted = receipt == Receipt::Conflict;
        if let Receipt::Extended(_) | Receipt::Replaced(_) = receipt {
            self.blocks = branch[..fork + valid].into();
            self.checked.truncate(fork);
            let heights = fork + 1..=self.blocks.len();
            let is_checked = |height: usize| branch[height - 1].reference(height) <= self.main_tip;
            self.checked.extend(heights.map(is_checked));
            self.settle(terms);
        }
        receipt
    }

    /// SP-20, SP-22 and SP-24, for the last block of a branch.
    fn admits(&self, terms: &Terms, branch: &[Child]) -> bool {
        let (height, last) = (branch.len(), branch[branch.len() - 1]);
        let is_ahead = last.reference(height) > self.main_tip;
        last != Child::Thin
            && (is_ahead || !matches!(last, Child::False | Child::Misrooted))
            && (height != terms.pin || terms.holds_pin(branch))
    }

    /// SP-23 and SP-24, for a rival of the blocks above the height `fork`.
    fn choose(&self, terms: &Terms, fork: usize, rival: &[Child]) -> Receipt {
        let (own, is_final) = (&self.blocks[fork..], terms.rules.final_checkpoints);
        let weight = |blocks: &[Child]| blocks.iter().map(|&one| terms.signatures(one)).sum();
        let [own_weight, rival_weight]: [usize; 2] = [own, rival].map(weight);
        let is_sibling = rival[0].header() != own[0].header() && rival[0] != Child::Thin;
        match self.is_anchored(terms) {
            false if is_final || fork + rival.len() >= terms.pin => Receipt::Replaced(fork + 1),
            true if fork < terms.pin => Receipt::BelowPin,
            true if is_final && is_sibling => Receipt::Conflict,
            true if is_final => Receipt::Refused,
            _ if rival_weight > own_weight => Receipt::Replaced(fork + 1),
            _ => Receipt::Lighter,
        }
    }

    /// The main chain gains a block.
    pub fn grow(&mut self, terms: &Terms) {
        if !self.has_halted {
            self.main_tip += 1;
            self.settle(terms);
        }
    }

    /// The host gives back the stored blocks, with their roots mended, after the main chain.
    pub fn restart(&mut self, terms: &Terms) {
        if !self.has_halted {
            let mend = |one| if one == Child::Misrooted { Child::True } else { one };
            let blocks: Vec<_> = self.blocks.drain(..).map(mend).collect();
            self.checked.clear();
            self.receive(terms, 0, &blocks);
        }
    }

    /// SP-22: checks the blocks stored ahead that the main chain has reached.
    fn settle(&mut self, terms: &Terms) {
        if terms.rules.final_checkpoints && !self.is_anchored(terms) {
            return;
        }
        for (place, block) in self.blocks.iter().enumerate() {
            if block.reference(place + 1) <= self.main_tip {
                self.has_halted |= *block == Child::False;
                self.checked[place] |= !self.has_halted;
            }
        }
    }
}
