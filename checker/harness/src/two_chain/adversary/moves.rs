//! What the Byzantine nodes can send, by type of message.

use std::sync::Arc;

use quorate_core::{
    bytes::Bytes,
    two_chain::{Block, Claim, Extension, Message, Wire},
};
use quorate_spec::{NodeSet, is_default, names};
use serde::{Deserialize, Serialize};

use crate::two_chain::{BAD_PAYLOAD, Keys, Label, World, fixture::RESPELLING, world::FRAME};

/// How far ahead of its round a leader may build.
const MOST_AHEAD: i32 = 8;

/// Names a block from the present: how many rounds ago its round was, and which of that round's it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ago(pub i32, pub u8);

impl Ago {
    pub fn of(label: Label, now: u32) -> Self {
        Self(now.wrapping_sub(label.round).cast_signed(), label.twin)
    }

    fn label(self, now: u32) -> Option<Label> {
        Some(Label { round: now.checked_sub_signed(self.0)?, twin: self.1 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub send: Trick,
    pub to: NodeSet,
}

/// Rounds are counted back from the present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Trick {
    NewBlock(Draft),
    /// Every Byzantine node's vote.
    Votes(Ago),
    /// Every Byzantine node's timeouts for that round and the `more` before it, claiming a QC or none.
    Timeouts {
        round: i32,
        more: u8,
        claim: Option<Ago>,
    },
    /// A block, after this many of its ancestors.
    Branch(Ago, u8),
    /// A block with its signature respelled, which gives it another id.
    Respelled(Ago),
    Qc(Ago),
    /// This many requests for a block and the whole chain below it.
    Requests(Ago, u8),
    /// Every Byzantine node's votes for two blocks that do not exist, in each of this many rounds around the present.
    EmptyVotes(u8),
    /// The block that has closed this one's epoch, sealed with this one, its parent and what votes
    /// it has. That need not be a 2-chain.
    Seal(Ago),
}

/// The set that a Byzantine leader names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The one that the hosts want next, whether or not that is due.
    Wanted,
    /// The Byzantine members alone.
    Usurpers,
}

/// A Byzantine leader's block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub round: i32,
    pub parent: Ago,
    pub qc: Option<Ago>,
    /// The round of its TC.
    pub tc: Option<i32>,
    /// Blocks that differ only in this are twins.
    pub variant: u8,
    /// How many twins follow it, with the next variants.
    pub more: u8,
    /// Every host rejects its payload.
    pub is_bad: bool,
    /// The message that brings it is just within the frame limit.
    pub fills_frame: bool,
    /// It bears the mark of a quiet child.
    #[serde(default)]
    pub is_quiet: bool,
    /// It is the first block of the epoch whose set its parent names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub opens: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Option<Change>,
    /// Who gets the Byzantine votes for it.
    pub votes_to: NodeSet,
}

type Messages = Vec<(NodeSet, Message)>;

impl Move {
    /// The messages and a clause that tells of them, unless the move cannot be made in this round.
    pub(in crate::two_chain) fn realise(
        self,
        world: &mut World<impl Keys>,
        now: u32,
    ) -> Option<(Messages, String)> {
        let pool = &world.pool;
        let block = |ago: Ago| Some(Arc::clone(&pool.labelled(ago.label(now)?)?.block));
        let testnet = Arc::clone(match self.send {
            Trick::Votes(ago)
            | Trick::Qc(ago)
            | Trick::Seal(ago)
            | Trick::Timeouts { claim: Some(ago), .. } => world.epoch(block(ago)?.header().epoch()),
            _ => world.latest_epoch(),
        });
        let (byzantine, name) = (testnet.byzantine(), |block: &Block| pool.name(block.id()));
        let (messages, what): (Vec<_>, _) = match self.send {
            Trick::NewBlock(draft) => return draft.realise(world, now, self.to),
            Trick::Votes(ago) => {
                let block = block(ago)?;
                let votes =
                    byzantine.iter().map(|voter| Message::Vote(testnet.vote(voter, &block)));
                (votes.collect(), format!("their votes for {}", name(&block)))
            }
            Trick::Timeouts { round, more, claim } => {
                let last =
                    now.checked_sub_signed(round).filter(|_| round >= -i32::from(u8::MAX))?;
                let claim =
                    claim.map_or(Some(Claim::NONE), |ago| Some(testnet.claim(&*block(ago)?)))?;
                let of_round = |round| byzantine.iter().map(move |voter| (voter, round));
                let timeouts = (last.saturating_sub(more.into())..=last).flat_map(of_round);
                let timeouts = timeouts
                    .map(|(voter, round)| Message::Timeout(testnet.timeout(voter, round, claim)));
                let rounds = if more == 0 { "round" } else { "the rounds up to" };
                (timeouts.collect(), format!("their timeouts for {rounds} {last}"))
            }
            Trick::Branch(ago, ancestors) => {
                let tip = block(ago)?;
                let branch = pool
                    .branch(tip.id(), tip.id().height().saturating_sub(u32::from(ancestors) + 1));
                let what = if ancestors == 0 { "" } else { " and its ancestors" };
                (vec![Message::Blocks(branch)], format!("{}{what}", name(&tip)))
            }
            Trick::Respelled(ago) => {
                let original = block(ago)?;
                let (mut signature, what) =
                    (original.signature().clone(), format!("{} respelled", name(&original)));
                signature.0[0] = signature.0[0].wrapping_sub(RESPELLING);
                let twin = Arc::new(Block::new(
                    original.header().clone(),
                    signature,
                    original.payload().clone(),
                ));
                world.add(&twin).then_some(())?;
                (vec![Message::Blocks(vec![twin])], what)
            }
            Trick::Qc(ago) => {
                let label = ago.label(now)?;
                (vec![Message::Qc(pool.qc(&testnet, label)?)], format!("the QC of {label}"))
            }
            Trick::Seal(ago) => {
                let child = pool.labelled(ago.label(now)?)?;
                let closing = &pool.get(child.block.header().closing()?)?.block;
                let mut sealing: Vec<_> = (pool.ancestry(child.block.id()).take(2))
                    .take_while(|known| known.block.id() != closing.id())
                    .map(|known| known.block.encode())
                    .collect();
                sealing.reverse();
                // A block without a seal ends with a count of 0 headers.
                let mut bytes = closing.to_bytes();
                *bytes.last_mut()? = sealing.len() as u8;
                bytes.extend(sealing.concat());
                bytes.extend(testnet.qc(&child.block, child.voters | byzantine).encode());
                let sealed = Arc::new(Block::from_bytes(&bytes, &testnet.keys)?);
                (
                    vec![Message::Blocks(vec![sealed])],
                    format!("{} sealed with {}", name(closing), child.label),
                )
            }
            Trick::Requests(ago, count) => {
                let request = Message::Request { block: block(ago)?.id(), final_height: 0 };
                (vec![request; count.into()], format!("{count} requests"))
            }
            Trick::EmptyVotes(count) => {
                let (first, parent) =
                    (now.saturating_sub(u32::from(count) / 2), pool.newest().next()?.block.id());
                let twins =
                    |round| [1, 2].map(|variant| testnet.block(round, parent, Vec::new(), variant));
                let blocks = (first..first + u32::from(count)).flat_map(twins);
                let votes = |block: Arc<Block>| {
                    byzantine
                        .iter()
                        .map(|voter| Message::Vote(testnet.vote(voter, &block)))
                        .collect::<Vec<_>>()
                };
                (
                    blocks.flat_map(votes).collect(),
                    format!("votes for {count} rounds' blocks that do not exist"),
                )
            }
        };
        let clause = format!("the Byzantine nodes sent {} {what}", names::nodes(self.to));
        Some((messages.into_iter().map(|message| (self.to, message)).collect(), clause))
    }
}

impl Draft {
    fn realise(
        self,
        world: &mut World<impl Keys>,
        now: u32,
        to: NodeSet,
    ) -> Option<(Messages, String)> {
        let (pool, parent) =
            (&world.pool, Arc::clone(&world.pool.labelled(self.parent.label(now)?)?.block));
        let testnet = &Arc::clone(world.epoch(if self.opens {
            Some(parent.id())
        } else {
            parent.header().epoch()
        }));
        let round = now.checked_sub_signed(self.round).filter(|_| self.round >= -MOST_AHEAD)?;
        let leader =
            Some(testnet.leader(round)).filter(|node| testnet.roles.byzantine.contains(*node))?;
        let closing = testnet.chain.closed_by(&parent);
        let set = self.names.filter(|_| closing.is_none()).and_then(|change| match change {
            Change::Wanted => testnet.next_set(),
            Change::Usurpers => Some(testnet.usurpers()),
        });
        let qc = self.qc.map_or(Some(None), |ago| pool.qc(testnet, ago.label(now)?).map(Some))?;
        let timed_out =
            self.tc.and_then(|ago| now.checked_sub_signed(ago)).filter(|one| *one < round);
        let tc = timed_out.map_or(Some(None), |one| {
            pool.usable_tc(testnet, one, qc.as_ref()?.claim()).map(Some)
        })?;
        let parts = [
            qc.map(Extension::Qc),
            tc.map(Extension::Tc),
            self.is_quiet.then_some(Extension::Quiet),
            set.map(Extension::NextSet),
            closing.map(Extension::Closing),
        ];
        let extensions: Vec<_> = parts.into_iter().flatten().collect();
        let (mut messages, mut first) = (Vec::new(), None);
        for variant in self.variant..=self.variant.saturating_add(self.more) {
            let mut header = testnet.header(round, parent.id(), extensions.clone(), variant);
            header.payload_root.0[0] = if self.is_bad { BAD_PAYLOAD.0[0] } else { variant };
            let mut block = testnet.signed(header);
            if self.fills_frame && first.is_none() {
                // The payload's length takes up to three more bytes.
                let room = FRAME - Message::Blocks(vec![Arc::clone(&block)]).to_bytes().len() - 3;
                block = Arc::new(Block::new(
                    block.header().clone(),
                    block.signature().clone(),
                    Bytes(vec![0; room]),
                ));
            }
            if world.add(&block) {
                first.get_or_insert_with(|| world.pool.describe(testnet, &block));
                messages.push((to, Message::Blocks(vec![Arc::clone(&block)])));
                let voters = testnet.byzantine().iter().filter(|_| !self.votes_to.is_empty());
                messages.extend(
                    voters.map(|voter| (self.votes_to, Message::Vote(testnet.vote(voter, &block)))),
                );
            }
        }
        let details = [
            (self.is_bad, " with a bad payload".into()),
            (self.fills_frame, " that fills a frame".into()),
            (self.more > 0, format!(" and {} twins of it", self.more)),
            (true, format!(", sent it to {}", names::nodes(to))),
            (
                !self.votes_to.is_empty(),
                format!(" and the Byzantine votes to {}", names::nodes(self.votes_to)),
            ),
        ];
        let details: String = details.into_iter().filter(|one| one.0).map(|one| one.1).collect();
        Some((messages, format!("{} built {}{details}", names::node(leader), first?)))
    }
}
