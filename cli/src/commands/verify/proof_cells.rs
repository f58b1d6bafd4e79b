//! Reads a Tycho block proof from its bag of cells.

use quorate_core::{
    bytes::Hash,
    ed25519::Signature,
    signature_session::{
        BlockId, Shard,
        proof::{ProofEntry, ProofSignatures},
    },
};
use tycho_types::{
    boc::{Boc, BocTag},
    error::Error,
    merkle::MerkleProof,
    models::{Block, BlockInfo, BlockProof, BlockSignatures, GlobalCapability},
};

use super::encoded;

const MAGIC: [u8; 4] = [0xb5, 0xee, 0x9c, 0x72];
const MAGIC_IN_BASE64: &str = "te6cc";

pub struct Proof {
    pub block: BlockId,
    cells: BlockProof,
}

/// A proof's signatures, with the nonce of the subset that made them.
pub struct Signed {
    pub signatures: ProofSignatures,
    pub nonce: u32,
}

impl Proof {
    /// The error says why the bytes are no proof at all.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let root = Boc::decode(binary(bytes)?)
            .map_err(|cause| format!("the bag of cells is truncated or damaged: {cause}"))?;
        let cells: BlockProof = root
            .parse()
            .map_err(|cause| format!("the cells are not a Tycho block proof: {cause}"))?;
        let id = cells.proof_for;
        let shard = Shard::new(id.shard.workchain(), id.shard.prefix());
        let block = BlockId {
            shard,
            seqno: id.seqno,
            root_hash: Hash(id.root_hash.0),
            file_hash: Hash(id.file_hash.0),
        };
        Ok(Self { block, cells })
    }

    /// Checks everything but the signatures. The error is a reason code and its explanation.
    pub fn open(&self) -> Result<Signed, (&'static str, String)> {
        if self.block.shard != Shard::MASTERCHAIN {
            return Err((
                "not_a_master_block",
                "only a master block's proof has signatures".into(),
            ));
        }
        let header = self.header()?;
        let stored = self.cells.signatures.as_ref();
        let stored = stored.ok_or(("no_signatures", "the proof has no signatures".into()))?;
        let signatures = signatures(stored).map_err(|cause| {
            ("malformed_signatures", format!("the signatures cannot be read: {cause}"))
        })?;
        // With this capability the catchain seqno is the round in which the set changed.
        let original =
            header.gen_software.capabilities.contains(GlobalCapability::CapCreateStatsEnabled);
        let nonce = if original {
            signatures.catchain_seqno
        } else {
            stored.consensus_info.vset_switch_round
        };
        Ok(Signed { signatures, nonce })
    }

    /// Signatures cover only the two hashes, so the header is what ties the seqno to them.
    fn header(&self) -> Result<BlockInfo, (&'static str, String)> {
        let unreadable = |cause| {
            (
                "bad_merkle_proof",
                format!("the Merkle proof does not open to a block header: {cause}"),
            )
        };
        let merkle: MerkleProof = self.cells.root.parse_exotic().map_err(unreadable)?;
        let root = merkle.cell.virtualize();
        if root.repr_hash().0 != self.block.root_hash.0 {
            let cause = format!(
                "the Merkle root is {}, not the root hash of the block named",
                root.repr_hash()
            );
            return Err(("merkle_root_mismatch", cause));
        }
        let header =
            root.parse::<Block>().and_then(|block| block.load_info()).map_err(unreadable)?;
        if (header.shard, header.seqno) != (self.cells.proof_for.shard, self.block.seqno) {
            let cause =
                format!("the header is that of block {} in shard {}", header.seqno, header.shard);
            return Err(("header_mismatch", cause));
        }
        let splits = header.after_merge || header.before_split || header.after_split;
        if header.version != 0 || header.master_ref.is_some() || splits {
            return Err((
                "header_mismatch",
                "the header is not that of a master block of version 0".into(),
            ));
        }
        Ok(header)
    }
}

/// The bag of cells in a file, which may hold it in hex or base64.
fn binary(file: &[u8]) -> Result<Vec<u8>, String> {
    let has_tag =
        |bytes: &[u8]| bytes.first_chunk().copied().and_then(BocTag::from_bytes).is_some();
    if has_tag(file) || !file.is_empty() && MAGIC.starts_with(file) {
        return Ok(file.into());
    }
    // Tools wrap their lines, and a value that is cut from JSON keeps its quotes.
    let text: String = encoding_rs::UTF_8.decode(file).0.split_whitespace().collect();
    let text = text.trim_matches('"');
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let damaged = |form, cause: String| format!("the {form} is truncated or damaged: {cause}");
    if text.is_empty() {
        Err("the file is empty".into())
    } else if digits
        .get(..8)
        .is_some_and(|tag| const_hex::decode(tag).is_ok_and(|tag| has_tag(&tag)))
    {
        const_hex::decode(digits).map_err(|cause| damaged("hex", cause.to_string()))
    } else {
        match encoded::base64(text) {
            Ok(bytes) if has_tag(&bytes) => Ok(bytes),
            Err(cause) if text.starts_with(MAGIC_IN_BASE64) => {
                Err(damaged("base64", cause.to_string()))
            }
            _ => Err(format!(
                "not a bag of cells, which begins with b5ee9c72 in binary or hex, and with \
                 {MAGIC_IN_BASE64} in base64"
            )),
        }
    }
}

fn signatures(stored: &BlockSignatures) -> Result<ProofSignatures, Error> {
    let entries = stored.signatures.values().map(|entry| {
        entry.map(|one| ProofEntry {
            signer: Hash(one.node_id_short.0),
            signature: Signature(one.signature.0),
        })
    });
    Ok(ProofSignatures {
        set_hash: stored.validator_info.validator_list_hash_short,
        catchain_seqno: stored.validator_info.catchain_seqno,
        count: stored.signature_count,
        weight: stored.total_weight,
        entries: entries.collect::<Result<_, _>>()?,
    })
}
