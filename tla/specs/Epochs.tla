------------------------------- MODULE Epochs -------------------------------
(***************************************************************************)
(* 2-chain finality while the validators change. A block names the next    *)
(* set, and once it is final that set starts afresh from it. This module   *)
(* asks whether the old set and the new can finalise conflicting blocks.   *)
(*                                                                         *)
(* TwoChain.tla explains the abstraction, and what holds within one set.   *)
(* Here a block without a QC is kept if it bears on a change of the set,   *)
(* and there are no quiet children and no votes in vain. The Rust model is *)
(* in spec/src/two_chain/epochs.                                           *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, Sequences, TLC

CONSTANTS
    SetSize,     \* the honest, running validators of each set
    Needed,      \* how many of them a certificate needs, beside the Byzantine ones
    Changes,     \* how often the set may change
    Rounds,      \* after the common block
    UnstickGap   \* rounds after which a block needs no QC

\* The switches, as in TwoChain.tla.
CONSTANTS durable_lock, no_unstick, exact_timeout_round

\* Weaker rules. With all of them FALSE, the rules are TC-28 to TC-31.
CONSTANTS
    set_from_parent,   \* no epochs: the new set votes from the naming block's child on
    set_two_later,     \* no epochs: it votes from that block's grandchild on
    start_on_qc,       \* a QC of the closing block opens the next epoch
    final_past_close,  \* the old set finalises marked blocks too
    untagged_timeouts  \* a timeout counts in every epoch

VARIABLES
    round,    \* in which votes are being cast
    blocks,   \* each has a name, a header, whether it is certified, and its usable TC
    epochs,   \* epochs[e + 1]: the anchor and the members of epoch e
    records   \* records[n]: n's epoch, its lock, and whether it has voted in this round

vars == <<round, blocks, epochs, records>>

IsOneInstance == set_from_parent \/ set_two_later

Common == [round |-> 0, twin |-> 1]
None   == -1

Nodes      == 1..Len(records)
Opened     == 0..(Len(epochs) - 1)
Members(e) == epochs[e + 1].members

AnchoredAt(name) == {e \in Opened : epochs[e + 1].anchor = name}

Block(name) == CHOOSE b \in blocks : b.name = name
ThisRound   == {b \in blocks : b.name.round = round}

\* The names of a block and its ancestors.
RECURSIVE Branch(_)
Branch(name) ==
    IF name = Common THEN {Common} ELSE {name} \cup Branch(Block(name).header.parent)

Newest(names) == CHOOSE a \in names : \A b \in names : b.round <= a.round

Base(name) == Newest({a \in Branch(name) : Block(a).certified}).round

QcRound(p) ==
    IF p.link = "bare" THEN None
    ELSE IF p.link = "late" THEN Block(p.parent).header.parent.round
    ELSE p.parent.round

TcRound(p) ==
    LET newest == Block(p.parent).timed_out
    IN  IF p.link = "direct" /\ newest > 0 THEN newest ELSE None

-----------------------------------------------------------------------------
(* Finality.                                                               *)

\* TC-25
Finalises(child) ==
    /\ child.certified
    /\ child.header.link = "direct"
    /\ child.name.round = child.header.parent.round + 1

\* TC-29
MayBeFinal(b) == ~b.header.marked \/ final_past_close \/ IsOneInstance

\* The newest block that each 2-chain makes final.
Final ==
    {Newest({a \in Branch(child.header.parent) : MayBeFinal(Block(a))}) :
        child \in {b \in blocks : Finalises(b)}}

IsFinal(b) == \E newest \in Final : b.name \in Branch(newest)

-----------------------------------------------------------------------------
(* The rules.                                                              *)

\* The epoch of a child that goes on in b's instance, as a set of at most one.
Heir(b) ==
    IF set_from_parent /\ b.header.names_set THEN AnchoredAt(b.name)
    ELSE IF set_two_later /\ b.header.marked THEN AnchoredAt(b.header.parent)
    ELSE {b.header.epoch}

\* TC-9 and TC-10
MayLink(b, link) ==
    \/ link = "direct" /\ b.certified
    \/ /\ link = "late"
       /\ b.header.link = "direct"
       /\ round = b.name.round + 1
       /\ b.name.round = b.header.parent.round + 1
    \/ link = "bare" /\ ~no_unstick /\ round >= b.name.round + UnstickGap

\* TC-30
IsFirst(b, link, e) == ~IsOneInstance /\ e > 0 /\ e \in AnchoredAt(b.name) /\ link = "bare"

\* TC-28
IsMarked(b, e) == e = b.header.epoch /\ (b.header.names_set \/ b.header.marked)

IsValid(p) ==
    LET b == Block(p.parent)
    IN  /\ \/ p.epoch \in Heir(b) /\ MayLink(b, p.link)
           \/ IsFirst(b, p.link, p.epoch)
        /\ p.marked = IsMarked(b, p.epoch)
        /\ p.names_set => ~p.marked /\ p.epoch < Changes

Proposals ==
    {p \in [parent    : {b.name : b \in blocks \ ThisRound},
            link      : {"direct", "late", "bare"},
            epoch     : Opened,
            marked    : BOOLEAN,
            names_set : BOOLEAN] : IsValid(p)}

\* TC-14, TC-15, TC-17 and TC-31
MayVote(n, p) ==
    LET own  == records[n]
        qc   == QcRound(p)
        tc   == TcRound(p)
        base == IF qc = None THEN Base(p.parent) ELSE qc
    IN  /\ ~own.voted
        /\ own.epoch = p.epoch \/ IsOneInstance
        /\ \/ qc = None
           \/ round <= qc + 2
           \/ tc # None /\ (exact_timeout_round => tc = round - 1)
        /\ durable_lock => (own.lock <= base \/ own.lock < tc)

MayBuild(p) ==
    /\ p.names_set \/ (set_two_later /\ p.marked)
    /\ \A b \in ThisRound : b.certified

\* TC-30
MayOpen(b) == IsFinal(b) \/ (start_on_qc /\ b.certified) \/ IsOneInstance

MayTakeOver(b) ==
    b.header.names_set /\ Len(epochs) <= Changes /\ AnchoredAt(b.name) = {} /\ MayOpen(b)

\* TC-31
MayEnter(n, e) == ~IsOneInstance /\ records[n].epoch < e
CountsIn(n, e) == records[n].epoch = e \/ untagged_timeouts \/ IsOneInstance

\* TC-12 and TC-18
MaySkip(b) ==
    /\ b.certified
    /\ b.name.round < round
    /\ \E e \in Heir(b) :
           Needed <= Cardinality(
               {n \in Members(e) : CountsIn(n, e) /\ records[n].lock <= b.name.round})

-----------------------------------------------------------------------------
(* The actions.                                                            *)

Newcomer(e) == [epoch |-> e, lock |-> 0, voted |-> FALSE]

Init ==
    /\ round = 1
    /\ blocks = {[name      |-> Common,
                  header    |-> [parent |-> Common, link |-> "bare", epoch |-> 0,
                                 marked |-> FALSE, names_set |-> FALSE],
                  certified |-> TRUE,
                  timed_out |-> 0]}
    /\ epochs = <<[anchor |-> Common, members |-> 1..SetSize]>>
    /\ records = [n \in 1..SetSize |-> Newcomer(0)]

With(p, hasQc) ==
    blocks \cup {[name      |-> [round |-> round, twin |-> Cardinality(ThisRound) + 1],
                  header    |-> p,
                  certified |-> hasQc,
                  timed_out |-> 0]}

AfterVote(own, qc) ==
    [epoch |-> own.epoch,
     lock  |-> IF durable_lock /\ qc > own.lock THEN qc ELSE own.lock,
     voted |-> TRUE]

\* Two QCs of one set in a round are enough to show a conflict.
Certify ==
    /\ \E p \in Proposals :
           /\ Cardinality({b \in ThisRound : b.certified /\ b.header.epoch = p.epoch}) < 2
           /\ \E voters \in SUBSET {n \in Members(p.epoch) : MayVote(n, p)} :
                  /\ Cardinality(voters) >= Needed
                  /\ blocks' = With(p, TRUE)
                  /\ records' = [n \in Nodes |->
                         IF n \in voters THEN AfterVote(records[n], QcRound(p)) ELSE records[n]]
    /\ UNCHANGED <<round, epochs>>

Build ==
    /\ \E p \in Proposals : MayBuild(p) /\ blocks' = With(p, FALSE)
    /\ UNCHANGED <<round, epochs, records>>

\* The new set has any of the earlier validators, and newcomers for the rest.
Open ==
    /\ \E b \in {k \in blocks : MayTakeOver(k)} : \E kept \in SUBSET Nodes :
           LET all == 1..(Len(records) + SetSize - Cardinality(kept))
           IN  /\ Cardinality(kept) <= SetSize
               /\ epochs' = Append(epochs, [anchor |-> b.name, members |-> kept \cup (all \ Nodes)])
               /\ records' =
                      [n \in all |-> IF n \in Nodes THEN records[n] ELSE Newcomer(Len(epochs))]
    /\ UNCHANGED <<round, blocks>>

\* The lock is dropped. A vote of this round is not forgotten.
Enter ==
    /\ \E e \in Opened : \E n \in Members(e) :
           /\ MayEnter(n, e)
           /\ records' = [records EXCEPT ![n] = [epoch |-> e, lock |-> 0, voted |-> records[n].voted]]
    /\ UNCHANGED <<round, blocks, epochs>>

TimeOut ==
    /\ round < Rounds
    /\ round' = round + 1
    /\ blocks' = {IF MaySkip(b) THEN [b EXCEPT !.timed_out = round] ELSE b : b \in blocks}
    /\ records' = [n \in Nodes |-> [records[n] EXCEPT !.voted = FALSE]]
    /\ UNCHANGED epochs

Next == Certify \/ Build \/ Open \/ Enter \/ TimeOut

Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars

-----------------------------------------------------------------------------
(* The properties.                                                         *)

\* No two conflicting blocks are both final, in one epoch or in two.
agreement == \A a \in Final, b \in Final : a \in Branch(b) \/ b \in Branch(a)

\* No set certifies two blocks of one round.
one_qc_per_round ==
    \A a \in blocks, b \in blocks :
        (a.certified /\ b.certified /\ a.header.epoch = b.header.epoch
            /\ a.name.round = b.name.round) => a = b
=============================================================================
