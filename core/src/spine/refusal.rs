use crate::reasons::reasons;

reasons! {
    /// Why a node does not sign, store or take something.
    pub enum Refusal {
        /// the bytes are not a message
        Malformed,
        /// these rules have no such message, or nothing is waiting for it
        Unexpected,
        /// the node has halted
        Halted,
        /// it does not extend a block that it may extend
        UnknownParent,
        /// the payload is not the one that the header names
        WrongPayload,
        /// the header's totals are not zero
        HasTransactions,
        /// it comes too soon after its parent
        TooSoon,
        /// it is dated too far ahead to be stored yet
        FromTheFuture,
        /// its reference is below its parent's
        ReferenceGoesBack,
        /// a record has the wrong spine height, or a manifest the wrong id or place
        Misframed,
        /// the lottery did not draw its producer
        NotDrawn,
        /// its difficulty is not the one that the lottery gives
        WrongDifficulty,
        /// the key is not on the signer list
        Outsider,
        /// the key has signed twice
        RepeatedSigner,
        /// the signature does not verify
        BadSignature,
        /// there are too few signatures
        BelowBar,
        /// the producer is not among the signers
        ProducerMissing,
        /// it is provisional, but the fallback is not due
        NotLate,
        /// the checkpoint is not a block of this main chain
        WrongCheckpoint,
        /// the copied Merkle root is not the reference block's
        WrongMerkleRoot,
        /// the seed is not that of the parent's reference block
        WrongSeed,
        /// the key changes are not the registry's
        WrongKeyChanges,
        /// a manifest differs from this node's snapshot
        WrongManifest,
        /// a manifest is for another chain
        ForeignManifest,
        /// the node abstains: it lacks a main block that it needs
        LacksMainBlock,
        /// the node abstains: the reference is not deep enough in its main chain
        TooShallow,
        /// the node abstains: it lacks a snapshot
        LacksSnapshot,
        /// its reference is more than twice the depth below the main tip
        OldReference,
        /// the node's clock has jumped, and no bar of seats has borne it out
        DoubtedClock,
        /// the proposal is too old, or dated too far ahead
        Stale,
        /// it is not for the current round
        WrongRound,
        /// this node has no seat
        NoSeat,
        /// the seat has voted at a greater height
        OldHeight,
        /// the seat has promised itself to another header
        Promised,
        /// the seat has refused this header
        AlreadyRefused,
        /// the seat has voted otherwise in this round, or in a later one
        AlreadyVoted,
        /// the seat is locked on another header
        Locked,
        /// too many signatures are waiting for the disk or the signer
        Busy,
        /// it is not the pinned block, or it would undo that block
        AgainstPin,
        /// the rival branch has no more signatures than this one
        Lighter,
        /// it is a stored header under other signatures
        OtherCopy,
        /// it would change the main chain at or below the finality floor
        BelowFloor,
        /// the main block leaves a gap
        MainGap,
    }
}

/// `Ok` if the condition is met.
pub(super) fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}
