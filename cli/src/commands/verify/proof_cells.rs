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
    boc::Boc,
    error::Error,
    merkle::MerkleProof,
    models::{Block, BlockInfo, BlockProof, BlockSignatures, GlobalCapability},
};

const MAGIC: [u8; 4] = [0xb5, 0xee, 0x9c, 0x72];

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
        let root = Boc::decode(bytes).map_err(|cause| match bytes {
            [] => "the file is empty".into(),
            _ if bytes.iter().zip(MAGIC).all(|(byte, magic)| *byte == magic) => {
                format!("the bag of cells is truncated or damaged: {cause}")
            }
            _ => "not a binary bag of cells, which begins with the bytes b5 ee 9c 72; hex or \
                  base64 text has to be decoded first"
                .into(),
        })?;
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
