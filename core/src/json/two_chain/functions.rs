use alloc::{sync::Arc, vec, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KernelRecord, KernelRequest, SchemeName};
use crate::{
    bytes::{Bytes, Hash},
    json::Error,
    two_chain::{
        Block, BlockId, Chain, Equivocation, Extension, FinalityError, Header, Judge, Message,
        Name, Position, ProofFile, Qc, Refusal, Rejection, Rules, Scheme, Statement, Timeout,
        Timeouts, Validator, Vote, Votes, Wire, accept,
    },
};

/// A pure function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "function", content = "input", rename_all = "snake_case", deny_unknown_fields)]
pub enum Function {
    /// TC-1. Gives `round` and `leader`.
    RoundOf { chain: Chain, time: u32 },
    /// TC-2. Gives `quorum`.
    Quorum { validators: u16 },
    /// TC-3. Gives `names`.
    SortNames { names: Vec<Name> },
    /// TC-3. Gives `bytes`.
    EncodeExtension { extension: Extension },
    /// TC-3. Gives `extension`.
    DecodeExtension { scheme: SchemeName, bytes: Bytes },
    /// TC-4. Gives `bytes` and `digest`.
    EncodeHeader { header: Header },
    /// TC-4. Gives `header` and `block`.
    DecodeHeader { scheme: SchemeName, bytes: Bytes },
    /// TC-5. Gives `bytes` and `digest`.
    Digest { chain: Chain, statement: Statement },
    /// TC-7. Gives `message_type` and `bytes`.
    EncodeMessage { message: MessageView },
    /// TC-7. Gives `message`.
    DecodeMessage { scheme: SchemeName, message_type: u32, bytes: Bytes },
    /// TC-6 and TC-19. Gives `refused`.
    CheckVote { chain: Chain, scheme: SchemeName, at: Standing, vote: Vote },
    /// TC-23. Gives `refused`.
    CheckTimeout { chain: Chain, scheme: SchemeName, at: Standing, bound: bool, timeout: Timeout },
    /// TC-8 to TC-13. Gives `rejected`.
    AcceptBlock { chain: Chain, scheme: SchemeName, parent: Bytes, block: Bytes },
    /// TC-21. Gives `signers`.
    CheckQc { chain: Chain, scheme: SchemeName, qc: Qc },
    /// TC-13. Gives `valid`.
    CheckEquivocation { chain: Chain, scheme: SchemeName, proof: Equivocation },
    /// TC-26. Gives `final` and `rejected`.
    CheckFinality { chain: Chain, scheme: SchemeName, proof: ProofFile },
    /// TC-14 to TC-18, TC-27 and TO-8. Gives `signs`, `record` and `claim`.
    Decide { record: KernelRecord, request: KernelRequest },
}

/// Where the receiver of a vote or a timeout stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    pub clock_round: u32,
    pub head_round: u32,
    pub head_height: u32,
    pub final_height: u32,
}

/// A message, field by field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum MessageView {
    Vote(Vote),
    Timeout(Timeout),
    Qc(Qc),
    /// Each is a header, its signature and its payload.
    Blocks(Vec<(Header, Bytes, Bytes)>),
    Request {
        block: BlockId,
        final_height: u32,
    },
}

/// What a function gives. `null` stands for bytes that are refused, or for no objection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Answer {
    Round {
        round: u32,
        leader: Name,
    },
    Quorum {
        quorum: usize,
    },
    Names {
        names: Vec<Name>,
    },
    Bytes {
        bytes: Bytes,
    },
    Hashed {
        bytes: Bytes,
        digest: Hash,
    },
    Extension {
        extension: Option<Extension>,
    },
    Header {
        header: Option<Header>,
        block: Option<BlockId>,
    },
    Encoded {
        message_type: u32,
        bytes: Bytes,
    },
    Message {
        message: Option<MessageView>,
    },
    Refused {
        refused: Option<Refusal>,
    },
    Rejected {
        rejected: Option<Rejection>,
    },
    /// Whether each validator's signature is kept, in the chain's order.
    Signers {
        signers: Option<Vec<bool>>,
    },
    Valid {
        valid: bool,
    },
    Final {
        r#final: Vec<BlockId>,
        rejected: Option<FinalityError>,
    },
    Decision {
        signs: bool,
        record: KernelRecord,
        /// The round that a timeout claims.
        #[serde(skip_serializing_if = "Option::is_none")]
        claim: Option<u32>,
    },
}

impl From<Standing> for Position {
    fn from(Standing { clock_round, head_round, head_height, final_height }: Standing) -> Self {
        Self { clock_round, head_round, head_height, final_height }
    }
}

impl From<Message> for MessageView {
    fn from(message: Message) -> Self {
        let parts = |block: Arc<Block>| {
            (block.header().clone(), block.signature().clone(), block.payload().clone())
        };
        match message {
            Message::Vote(vote) => Self::Vote(vote),
            Message::Timeout(timeout) => Self::Timeout(timeout),
            Message::Qc(qc) => Self::Qc(qc),
            Message::Blocks(blocks) => Self::Blocks(blocks.into_iter().map(parts).collect()),
            Message::Request { block, final_height } => Self::Request { block, final_height },
        }
    }
}

impl From<MessageView> for Message {
    fn from(view: MessageView) -> Self {
        let block = |(header, signature, payload)| Arc::new(Block::new(header, signature, payload));
        match view {
            MessageView::Vote(vote) => Self::Vote(vote),
            MessageView::Timeout(timeout) => Self::Timeout(timeout),
            MessageView::Qc(qc) => Self::Qc(qc),
            MessageView::Blocks(blocks) => Self::Blocks(blocks.into_iter().map(block).collect()),
            MessageView::Request { block, final_height } => Self::Request { block, final_height },
        }
    }
}

fn checked(chain: &Chain) -> Result<&Chain, Error> {
    chain.check().map(|()| chain).map_err(Error::new)
}

fn judge<'a>(chain: &'a Chain, rules: Rules, scheme: &'a SchemeName) -> Result<Judge<'a>, Error> {
    Ok(Judge { chain: checked(chain)?, rules, scheme })
}

pub fn signed_header(bytes: &Bytes, scheme: SchemeName) -> Result<Arc<Block>, Error> {
    let block = Block::decode(&bytes.0, scheme.signature_length());
    block.map(Arc::new).ok_or_else(|| Error::new("these bytes are not one signed header"))
}

/// Only the size of the set matters, so its members can be all alike.
fn usual_quorum(validators: u16) -> Option<usize> {
    let anyone = Validator { name: Name::new("")?, key: Bytes::default() };
    Some(Chain::viz(vec![anyone; validators.into()], 0, 0).quorum())
}

impl Function {
    /// Calls it. It is an error if the arguments make no chain, or no block to judge.
    pub fn call(&self, rules: Rules) -> Result<Answer, Error> {
        Ok(match self {
            Self::RoundOf { chain, time } => {
                let round = checked(chain)?.round_of(*time);
                Answer::Round { round, leader: chain.leader(round) }
            }
            Self::Quorum { validators } => {
                Answer::Quorum { quorum: usual_quorum(*validators).unwrap_or_default() }
            }
            Self::SortNames { names } => {
                let mut names = names.clone();
                names.sort();
                Answer::Names { names }
            }
            Self::EncodeExtension { extension } => {
                Answer::Bytes { bytes: Bytes(extension.encode()) }
            }
            Self::DecodeExtension { scheme, bytes } => Answer::Extension {
                extension: Extension::decode(&bytes.0, scheme.signature_length()),
            },
            Self::EncodeHeader { header } => {
                let header = header.clone().normalised();
                Answer::Hashed { bytes: Bytes(header.encode()), digest: header.digest() }
            }
            Self::DecodeHeader { scheme, bytes } => {
                let block = signed_header(bytes, *scheme).ok();
                let header = block.as_ref().map(|block| block.header().clone());
                Answer::Header { header, block: block.map(|block| block.id()) }
            }
            Self::Digest { chain, statement } => Answer::Hashed {
                bytes: Bytes(statement.preimage(chain)),
                digest: statement.digest(chain),
            },
            Self::EncodeMessage { message } => {
                let (message_type, body) = Message::from(message.clone()).encode();
                Answer::Encoded { message_type, bytes: Bytes(body) }
            }
            Self::DecodeMessage { scheme, message_type, bytes } => {
                let message = Message::decode(*message_type, &bytes.0, scheme.signature_length());
                Answer::Message { message: message.map(MessageView::from) }
            }
            Self::CheckVote { chain, scheme, at, vote } => {
                let judge = judge(chain, rules, scheme)?;
                let taken = Votes::default().add(&judge, (*at).into(), vote.clone());
                Answer::Refused { refused: taken.err() }
            }
            Self::CheckTimeout { chain, scheme, at, bound, timeout } => {
                let judge = judge(chain, rules, scheme)?;
                let taken = Timeouts::new(*bound).add(&judge, (*at).into(), timeout.clone());
                Answer::Refused { refused: taken.err() }
            }
            Self::AcceptBlock { chain, scheme, parent, block } => {
                let (parent, block) =
                    (signed_header(parent, *scheme)?, signed_header(block, *scheme)?);
                let accepted = accept(&judge(chain, rules, scheme)?, &block, &parent);
                Answer::Rejected { rejected: accepted.err() }
            }
            Self::CheckQc { chain, scheme, qc } => {
                let signers = |kept: Qc| {
                    let signed = |name| kept.signatures.iter().any(|(signer, _)| *signer == name);
                    chain.validators.iter().map(|validator| signed(validator.name)).collect()
                };
                let kept = qc.clone().cleaned(&judge(chain, rules, scheme)?);
                Answer::Signers { signers: kept.ok().map(signers) }
            }
            Self::CheckEquivocation { chain, scheme, proof } => {
                Answer::Valid { valid: proof.is_valid(&judge(chain, rules, scheme)?) }
            }
            Self::Decide { record, request } => {
                let after = record.decide(rules, *request);
                let (signs, (record, claim)) = (after.is_ok(), after.unwrap_or((*record, None)));
                Answer::Decision { signs, record, claim }
            }
            Self::CheckFinality { chain, scheme, proof } => {
                let proof = proof.decode(scheme).map_err(Error::new)?;
                let proven = proof.verify(&judge(chain, rules, scheme)?);
                let ids = proven.unwrap_or_default().iter().map(|block| block.id());
                Answer::Final { r#final: ids.collect(), rejected: proven.err() }
            }
        })
    }
}
