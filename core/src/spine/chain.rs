//! The stored spine: the checks on storing, fork choice, the pin and the finality floor.

use alloc::{boxed::Box, vec::Vec};

use super::{
    Block, Judge, Link, Network, Phase, Refusal, Rules, Seconds, Standing, main_chain::MainChain,
    refusal::require,
};
use crate::ed25519::Verifier;

/// A block of a node's spine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    /// As it came.
    pub block: Block,
    /// What its children are judged by.
    pub link: Link,
    /// How far it has been checked.
    pub standing: Standing,
}

/// Why a node has halted. Only its operator can decide what happens next.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Alarm {
    /// SP-22: a block that was stored ahead differs from the main chain.
    Mismatch {
        /// The block's spine height.
        height: u32,
        /// What differs.
        reason: Refusal,
    },
    /// SP-23: two headers with one parent have each been co-signed by a bar of seats.
    Conflict {
        /// The one that came first.
        stored: Box<Block>,
        /// The other.
        rival: Box<Block>,
    },
}

pub(crate) enum Change {
    Nothing,
    /// The blocks from this height on are new.
    From(u32),
    Halt(Alarm),
}

/// A node's spine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Chain {
    pub(crate) network: Network,
    pub(crate) rules: Rules,
    genesis: Link,
    stored: Vec<Stored>,
}

impl Chain {
    pub(crate) fn new(network: Network, rules: Rules) -> Self {
        Self { genesis: Link::genesis(&network), network, rules, stored: Vec::new() }
    }

    /// Its blocks, from height 1.
    pub fn stored(&self) -> &[Stored] {
        &self.stored
    }

    /// Its newest block.
    pub fn tip(&self) -> &Link {
        self.stored.last().map_or(&self.genesis, |stored| &stored.link)
    }

    /// Its block at a height.
    pub fn link(&self, height: u32) -> Option<&Link> {
        match height.checked_sub(1) {
            None => Some(&self.genesis),
            Some(index) => self.stored.get(index as usize).map(|stored| &stored.link),
        }
    }

    /// SP-24: whether it has reached the pin, if there is one.
    pub fn is_anchored(&self) -> bool {
        let reached = |pin: super::Pin| self.link(pin.height).is_some_and(|at| at.hash == pin.hash);
        self.network.pin.is_none_or(reached)
    }

    /// SP-25: the main chain may not change at or below this height.
    pub fn floor(&self) -> u32 {
        let newest = self.stored.iter().rfind(|stored| stored.standing == Standing::Checked);
        newest.filter(|_| self.is_anchored()).map_or(0, |stored| stored.link.reference)
    }

    pub(crate) fn judge<'a>(&'a self, parent: &'a Link) -> Judge<'a> {
        Judge { network: &self.network, rules: self.rules, parent }
    }

    /// SP-23. A rival is checked on the side, so one that fails leaves nothing to restore.
    pub(crate) fn receive(
        &mut self,
        now: Seconds,
        blocks: &[Block],
        main: &MainChain,
        verifier: &impl Verifier,
    ) -> Result<Change, Refusal> {
        let is_known = |block: &&Block| {
            self.link(block.candidate.height).is_some_and(|at| at.hash == block.hash(self.rules))
        };
        let branch = &blocks[blocks.iter().take_while(is_known).count()..];
        let Some(first) = branch.first() else { return Ok(Change::Nothing) };
        let parent = first.candidate.height.checked_sub(1).and_then(|height| self.link(height));
        let parent = parent.filter(|parent| self.judge(parent).is_child(&first.candidate));
        let parent = parent.ok_or(Refusal::UnknownParent)?;
        let fork = parent.height as usize;
        let is_rival = fork < self.stored.len();
        if is_rival && let Some(alarm) = self.weigh(parent, branch, verifier)? {
            return Ok(Change::Halt(alarm));
        }
        let mut grown: Vec<Stored> = Vec::new();
        for block in branch {
            let judge = self.judge(grown.last().map_or(parent, |stored| &stored.link));
            match admit(&judge, now, block, main, verifier) {
                Ok(stored) => grown.push(stored),
                Err(_) if !is_rival && !grown.is_empty() => break,
                Err(reason) => return Err(reason),
            }
        }
        self.stored.truncate(fork);
        self.stored.extend(grown);
        Ok(Change::From(first.candidate.height))
    }

    /// `Ok(None)` if the rival wins, should its blocks all be valid.
    fn weigh(
        &self,
        parent: &Link,
        rival: &[Block],
        verifier: &impl Verifier,
    ) -> Result<Option<Alarm>, Refusal> {
        let own = &self.stored[parent.height as usize..];
        let pin = self.network.pin.map_or(0, |pin| pin.height);
        if !self.is_anchored() {
            // Until the pin is reached, what is stored may be a forgery by retired keys.
            // Such a forgery can outweigh every batch of true blocks that ends below the pin.
            let holds_pin = rival.iter().any(|block| block.candidate.height == pin);
            if holds_pin || self.rules.final_checkpoints {
                return Ok(None);
            }
        } else if parent.height < pin {
            return Err(Refusal::AgainstPin);
        } else if self.rules.final_checkpoints {
            let (judge, stored, rival) = (self.judge(parent), &own[0].block, &rival[0]);
            require(stored.candidate.header != rival.candidate.header, Refusal::OtherCopy)?;
            let ballot = judge.ballot(Phase::Cosign, 0, &rival.candidate.header);
            judge.check_signatures(&ballot, &rival.signatures, verifier)?;
            let (stored, rival) = (Box::new(stored.clone()), Box::new(rival.clone()));
            return Ok(Some(Alarm::Conflict { stored, rival }));
        }
        let weight = |block: &Block| block.signatures.0.len();
        let own: usize = own.iter().map(|stored| weight(&stored.block)).sum();
        require(rival.iter().map(weight).sum::<usize>() > own, Refusal::Lighter).map(|()| None)
    }

    /// SP-22: checks the blocks that the main chain has caught up with.
    pub(super) fn settle(&mut self, main: &MainChain) -> Result<(), Alarm> {
        if self.rules.final_checkpoints && !self.is_anchored() {
            // Otherwise retired keys could halt the node, which the pin is there to prevent.
            return Ok(());
        }
        for index in 0..self.stored.len() {
            let (before, [stored, ..]) = self.stored.split_at_mut(index) else { break };
            if stored.standing == Standing::Ahead {
                let parent = before.last().map_or(&self.genesis, |parent| &parent.link);
                let judge = Judge { network: &self.network, rules: self.rules, parent };
                // Otherwise any relay could halt the node by changing the unsigned copy.
                main.mend_root(&mut stored.block.candidate);
                let alarm = |reason| Alarm::Mismatch { height: stored.link.height, reason };
                stored.standing = main.compare(&judge, &stored.block.candidate).map_err(alarm)?;
            }
        }
        Ok(())
    }
}

fn admit(
    judge: &Judge,
    now: Seconds,
    block: &Block,
    main: &MainChain,
    verifier: &impl Verifier,
) -> Result<Stored, Refusal> {
    let standing = check_block(judge, Phase::Cosign, now, block, main, verifier)?;
    let link = judge.parent.after(judge.rules, block);
    let fits = |pin: super::Pin| pin.height != link.height || pin.hash == link.hash;
    require(judge.network.pin.is_none_or(fits), Refusal::AgainstPin)?;
    Ok(Stored { block: block.clone(), link, standing })
}

/// SP-19 to SP-22, for a block whose signatures are of this phase.
pub(super) fn check_block(
    judge: &Judge,
    phase: Phase,
    now: Seconds,
    Block { candidate, signatures }: &Block,
    main: &MainChain,
    verifier: &impl Verifier,
) -> Result<Standing, Refusal> {
    judge.check_form(candidate)?;
    let latest = now.saturating_add(judge.network.params.tolerance.into());
    require(candidate.header.timestamp <= latest, Refusal::FromTheFuture)?;
    judge.check_signatures(&judge.ballot(phase, 0, &candidate.header), signatures, verifier)?;
    main.compare(judge, candidate)
}
