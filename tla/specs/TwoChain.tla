------------------------------ MODULE TwoChain ------------------------------
(***************************************************************************)
(* A block with a quorum of votes has a QC. It is final once a child in    *)
(* the very next round, which carries that QC, has one too. This module    *)
(* says which blocks honest nodes may vote for, and asks whether two       *)
(* conflicting blocks can both become final.                               *)
(*                                                                         *)
(* TC-n is a rule in spec/src/two_chain/rules.md. The Rust model beside    *)
(* that file has the same variables, actions and properties, and           *)
(* `quorate tla mirror` checks that the two have the same state graph.     *)
(*                                                                         *)
(* Any block may be proposed in any round, so there are no leaders and no  *)
(* fork choice. What a node signs depends only on earlier rounds, so runs  *)
(* are in order of round. Only certified blocks are kept. Byzantine nodes  *)
(* sign everything, and so appear only as a smaller quorum.                *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, TLC

CONSTANTS
    NodeCount,       \* validators
    Weight,          \* a sequence of their weights, such as EqualWeights
    ByzantineCount,  \* validators that sign every vote and timeout
    ByzantineWeight, \* the most that they weigh together
    CrashedCount,    \* validators that are down throughout
    OutdatedCount,   \* honest validators that run the old rules
    GivenQuorum,     \* the weight of a certificate, or 0 for that of TC-2
    Rounds,          \* after the common block
    UnstickGap       \* rounds after which a block needs no QC

\* The switches. With all of them FALSE, the rules are as documented.
CONSTANTS
    durable_lock,        \* never go back on the highest QC voted on
    quiet_child,         \* a marked child of any later round finalises its parent
    no_unstick,          \* never accept a block without a QC
    exact_timeout_round  \* a TC must be for the round just before the block's

\* The same switches, in the old rules.
CONSTANTS old_durable_lock, old_quiet_child, old_no_unstick, old_exact_timeout_round

VARIABLES
    roles,      \* who is Byzantine, crashed and outdated; it never changes
    round,      \* in which votes are being cast
    certified,  \* the blocks that have a QC
    lock,       \* lock[n]: the round of the highest QC in a block n voted for
    signed,     \* signed[n]: with quiet_child, the last round in which n signed
    voted       \* the honest nodes that have voted in this round

vars == <<roles, round, certified, lock, signed, voted>>

Max(a, b) == IF a > b THEN a ELSE b

Nodes        == 1..NodeCount
EqualWeights == [n \in Nodes |-> 1]

RECURSIVE WeightOf(_)
WeightOf(nodes) ==
    IF nodes = {} THEN 0
    ELSE LET one == CHOOSE n \in nodes : TRUE
         IN  Weight[one] + WeightOf(nodes \ {one})

RECURSIVE Divisor(_, _)
Divisor(a, b) == IF b = 0 THEN a ELSE Divisor(b, a % b)

RECURSIVE UnitUpTo(_)
UnitUpTo(n) == IF n = 0 THEN 0 ELSE Divisor(Weight[n], UnitUpTo(n - 1))

\* TC-2: weights are counted in their greatest common divisor.
Threshold ==
    LET unit  == UnitUpTo(NodeCount)
        units == WeightOf(Nodes) \div unit
    IN  unit * Max((2 * units) \div 3 + 1, (3 * units) \div 4)

Quorum == IF GivenQuorum > 0 THEN GivenQuorum ELSE Threshold

\* Of nodes with equal weights, the last ones are chosen.
LastOf(nodes, count) ==
    {chosen \in SUBSET nodes :
        /\ Cardinality(chosen) = count
        /\ \A a \in chosen, b \in nodes \ chosen : Weight[a] = Weight[b] => a > b}

Honest == Nodes \ (roles.byzantine \cup roles.crashed)

\* The honest weight that a certificate needs, beside the Byzantine signatures.
Needed == Max(0, Quorum - WeightOf(roles.byzantine))

\* A switch, as node n has it.
Has(n, switch, old) == IF n \in roles.outdated THEN old ELSE switch

HasLock(n)       == Has(n, durable_lock, old_durable_lock)
HasQuietChildren == quiet_child \/ old_quiet_child

\* Two certified blocks in one round are enough to show a conflict.
Twins == 2

Common == [round |-> 0, twin |-> 1]

(***************************************************************************)
(* A proposal names its newest certified ancestor, and says which QC it    *)
(* carries: that ancestor's ("direct", with the newest usable TC), the one *)
(* that the ancestor carries ("late"), or none ("bare"). A "quiet" child   *)
(* carries that ancestor's, and the mark. A certified block also has a     *)
(* name, and in timed_out the newest round with a TC that a child of it    *)
(* can use. For a QC or a TC that is absent, the round is None.            *)
(***************************************************************************)
Links == {"direct", "late", "bare", "quiet"}
None  == -1

Block(name) == CHOOSE b \in certified : b.name = name

QcRound(p) ==
    CASE p.link = "direct" -> p.parent.round
      [] p.link = "quiet"  -> p.parent.round
      [] p.link = "late"   -> Block(p.parent).parent.round
      [] p.link = "bare"   -> None

TcRound(p) ==
    IF p.link = "direct" /\ Block(p.parent).timed_out > 0
    THEN Block(p.parent).timed_out
    ELSE None

-----------------------------------------------------------------------------
(* The rules.                                                              *)

\* TC-9
MayUnstick(n, parent) ==
    ~Has(n, no_unstick, old_no_unstick) /\ round >= parent + UnstickGap

\* TC-10
MayBeLate(parent, qc) == round = parent + 1 /\ parent = qc + 1

\* Under either rules.
IsValid(p) ==
    /\ p.parent.round < round
    /\ p.link = "quiet" => HasQuietChildren
    /\ p.link = "bare" => ~(no_unstick /\ old_no_unstick) /\ round >= p.parent.round + UnstickGap
    /\ p.link = "late" =>
           Block(p.parent).link \in {"direct", "quiet"} /\ MayBeLate(p.parent.round, QcRound(p))

IsValidFor(n, p) ==
    /\ p.link = "quiet" => Has(n, quiet_child, old_quiet_child)
    /\ p.link = "bare" => MayUnstick(n, p.parent.round)

\* TC-15: the rounds between a block and its QC are accounted for.
IsJustified(n, qc, tc) ==
    \/ round <= qc + 2
    \/ tc # None /\ (Has(n, exact_timeout_round, old_exact_timeout_round) => tc + 1 = round)

\* TC-17
RespectsLock(n, qc, tc) == HasLock(n) => (qc >= lock[n] \/ tc > lock[n])
LockAfter(n, qc)        == IF HasLock(n) THEN Max(lock[n], qc) ELSE lock[n]

\* TC-27
IsQuiet(n, parent) == signed[n] <= parent

MayVote(n, p) ==
    /\ n \notin voted
    /\ IsValidFor(n, p)
    /\ IF p.link = "bare"
       THEN RespectsLock(n, p.parent.round, None)
       ELSE /\ IF p.link = "quiet" THEN IsQuiet(n, QcRound(p))
               ELSE IsJustified(n, QcRound(p), TcRound(p))
            /\ RespectsLock(n, QcRound(p), TcRound(p))

\* TC-25
Finalises(child) ==
    \/ child.link = "direct" /\ child.name.round = child.parent.round + 1
    \/ child.link = "quiet"

-----------------------------------------------------------------------------
(* The actions.                                                            *)

Init ==
    /\ \E byzantine \in LastOf(Nodes, ByzantineCount) :
       \E crashed \in LastOf(Nodes \ byzantine, CrashedCount) :
       \E outdated \in LastOf(Nodes \ (byzantine \cup crashed), OutdatedCount) :
           /\ WeightOf(byzantine) <= ByzantineWeight
           /\ roles = [byzantine |-> byzantine, crashed |-> crashed, outdated |-> outdated]
    /\ round = 1
    /\ certified = {[name |-> Common, parent |-> Common, link |-> "bare", timed_out |-> 0]}
    /\ lock = [n \in Nodes |-> 0]
    /\ signed = [n \in Nodes |-> 0]
    /\ voted = {}

Proposals ==
    {p \in [parent : {b.name : b \in certified}, link : Links] : IsValid(p)}

Willing(p) == {n \in Honest : MayVote(n, p)}

CertifiedThisRound == Cardinality({b \in certified : b.name.round = round})

Sign(signers) ==
    signed' = [n \in Nodes |-> IF HasQuietChildren /\ n \in signers THEN round ELSE signed[n]]

Cast(p, voters) ==
    /\ Sign(voters)
    /\ lock' = [n \in Nodes |-> IF n \in voters THEN LockAfter(n, QcRound(p)) ELSE lock[n]]
    /\ voted' = voted \cup voters

\* Honest nodes vote for a block, and with the Byzantine votes it has a QC.
Certify ==
    /\ CertifiedThisRound < Twins
    /\ \E p \in Proposals : \E voters \in SUBSET Willing(p) :
           /\ WeightOf(voters) >= Needed
           /\ Cast(p, voters)
           /\ certified' = certified \cup
                  {[name      |-> [round |-> round, twin |-> CertifiedThisRound + 1],
                    parent    |-> p.parent,
                    link      |-> p.link,
                    timed_out |-> 0]}
    /\ UNCHANGED <<roles, round>>

\* An honest node votes for a block that never gets a QC.
Vote ==
    /\ \E p \in Proposals : \E n \in Willing(p) : Cast(p, {n})
    /\ UNCHANGED <<roles, round, certified>>

\* TC-12 and TC-18: enough nodes can claim no more than this block's QC.
MaySkip(b, timed) ==
    /\ b.name.round < round
    /\ WeightOf({n \in timed : lock[n] <= b.name.round}) >= Needed

\* These nodes time the round out, each with the lowest claim that it may make.
EndRound(timed) ==
    /\ round < Rounds
    /\ certified' =
           {IF MaySkip(b, timed) THEN [b EXCEPT !.timed_out = round] ELSE b : b \in certified}
    /\ Sign(timed)
    /\ round' = round + 1
    /\ voted' = {}
    /\ UNCHANGED <<roles, lock>>

TimeOut == round < Rounds /\ EndRound(Honest)

\* Without quiet children, a timeout never costs the adversary anything.
Wait == HasQuietChildren /\ \E timed \in (SUBSET Honest) \ {Honest} : EndRound(timed)

Next == Certify \/ Vote \/ TimeOut \/ Wait

\* The model is bounded, so runs end. Naming the step that changes nothing
\* keeps TLC from calling that a deadlock, and adds no state or behaviour.
Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars

-----------------------------------------------------------------------------
(* The properties.                                                         *)

RECURSIVE Extends(_, _)
Extends(name, ancestor) ==
    IF name.round > ancestor.round
    THEN Extends(Block(name).parent, ancestor)
    ELSE name = ancestor

\* The blocks that a certified child makes final. Their ancestors are too.
Final == {child.parent : child \in {b \in certified : Finalises(b)}}

\* No two conflicting blocks are both final.
agreement == \A a \in Final, b \in Final : Extends(a, b) \/ Extends(b, a)

\* No two blocks of one round both have a QC.
one_qc_per_round == \A b \in certified : b.name.twin = 1
=============================================================================
