use quorate_checker::{Marks, Witness};

macro_rules! events {
    ($($event:ident [$($rule:literal)*] $meaning:literal,)*) => {
        /// A kind of thing that the monitor sees a node do. Searches use them as witnesses, and
        /// the vectors are chosen to cover them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Event { $($event,)* }

        impl Event {
            pub const ALL: &[Self] = &[$(Self::$event,)*];

            /// The numbers of the rules that it exercises.
            pub fn rules(self) -> &'static [u8] {
                match self { $(Self::$event => &[$($rule),*],)* }
            }

            /// What happens, as a clause.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$event => $meaning,)* }
            }
        }
    };
}

events! {
    Opened [1 6] "a session opens",
    RepeatedKey [4] "a list repeats a key",
    SessionExists [1] "an id is opened twice",
    InvalidKey [2] "a list has a key that is no point",
    WeakKey [2] "a list has a weak key",
    NotAMember [3] "the node is not in the list",
    OverlayTaken [6] "an overlay id is taken",
    UnknownSession [1] "a call names no session",
    SkippedAtStart [15] "a cancelled block is started",
    AlreadyStarted [16] "a seqno is started twice",
    BelowFloor [19] "a call is below the signing floor",
    SignedAnother [17] "a second candidate is refused",
    Started [14 15] "a block starts",
    Persisted [18] "a write is confirmed",
    StorageFailed [18] "a write fails",
    Signed [7] "the node signs",
    SignedAgain [17] "the node signs a seqno again",
    CachedReused [8 20] "a cached signature is counted",
    CachedInvalid [8 20] "a cached signature proves invalid",
    CachedWhileStarting [20] "a request overtakes a start",
    CachedLate [20] "a signature that overtook verification is counted",
    SkippedAfterStart [21] "a cancellation overtakes a start",
    Malformed [9 10] "a request does not decode",
    UnknownOverlay [10] "a request names no overlay",
    UnknownPeer [10] "a stranger sends a request",
    NoPlace [12 14] "a request has no place",
    Cached [9 12 14] "a request is cached",
    Overwritten [12] "a cached signature is replaced",
    AnsweredValidated [11] "a validated record answers",
    AnsweredCancelled [11 30] "a cancelled record answers",
    Accepted [8 13] "a signature is accepted",
    Repeated [13] "a signature is repeated",
    Changed [13] "a peer changes its signature",
    Invalid [8 13] "an invalid signature is refused",
    Asked [9 22] "a peer is asked",
    AwaitedPermit [22] "a task waits for a permit",
    Polled [22] "a response brings a signature",
    Fruitless [23] "a response brings nothing",
    TimedOut [23] "a request times out",
    Retried [23] "a pause ends",
    Paused [24] "a response brings an invalid signature",
    FilledInPause [24] "a signature arrives during the long pause",
    PauseOver [24] "the long pause ends",
    Completed [3 5 25] "a call completes",
    Exhausted [26] "every peer has signed, and the weight falls short",
    NoTarget [27] "a cancellation finds no target",
    TargetByName [27 28] "a cancellation names its target",
    TargetBySeqno [27 28] "a cancellation finds its target by seqno",
    Skipped [28] "a cancellation ends a call",
    OlderPending [29] "a cancellation passes an older session's call",
    Expired [30] "a record expires",
    Retired [31] "a session is retired",
    Pruned [19] "the durable record is pruned",
    Restarted [32] "the node restarts",
    Unspecified [] "what is seen depends on an order that the rules leave free",
}

impl Event {
    pub const fn mark(self) -> Marks {
        1 << self as u8
    }

    pub fn witness(self) -> Witness {
        Witness { mark: self.mark(), meaning: self.meaning() }
    }

    /// The events among these marks.
    pub fn among(marks: Marks) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |event| marks & event.mark() != 0)
    }
}
