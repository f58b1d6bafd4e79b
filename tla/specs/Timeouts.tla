------------------------------ MODULE Timeouts ------------------------------
(***************************************************************************)
(* When a block gets no QC, nodes time its round out, and a leader uses    *)
(* the TC to go on. This module asks whether finality then advances, once  *)
(* the network has healed and while Byzantine leaders keep acting.         *)
(*                                                                         *)
(* TO-n is a rule in spec/src/timeouts/rules.md. The Rust model beside     *)
(* that file has the same variables, actions and properties, and lists     *)
(* what both abstract. `quorate tla mirror` compares the two.              *)
(*                                                                         *)
(* Rounds are ages before now, so a stall is a cycle. Honest nodes share a *)
(* base (the newest block whose QC they all hold), at most one uncertified *)
(* head above it, and their TCs. One higher QC may be private.             *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, TLC

CONSTANTS
    NodeCount, ByzantineCount, CrashedCount,
    GivenQuorum,     \* signatures in a certificate, or 0 for those of TC-2
    BackoffCap,      \* the longest wait, from 1 to 64
    UnstickGap,      \* rounds after which a block needs no QC
    HoldersProduce,  \* whether a leader builds on a head that only some know to be certified
    RoundsInBlocks   \* whether the timers count blocks, and so stand still

\* The switches. With all of them FALSE, the rules are as documented.
CONSTANTS
    producer_votes, patient_producer, backed_claims, hold_early_blocks, steady_backoff,
    follow_highest_qc, no_unstick, exact_timeout_round, frozen_timeouts, no_regossip

VARIABLES
    schedule,  \* who is Byzantine or crashed, and who leads this round
    healed,    \* whether messages have stopped being lost
    led,       \* whether this round's leader has had its turn
    base,      \* the age of the base
    tcs,       \* usable on the base: one of the round before? the age of an older one, or 0
    head,      \* the uncertified head
    private,   \* a QC above the base, which some honest nodes lack
    lap,       \* with steady_backoff, the backoff's step in this lap of the schedule
    finalised  \* whether every honest node has finalised a new block in this round

vars == <<schedule, healed, led, base, tcs, head, private, lap, finalised>>

Min(a, b) == IF a < b THEN a ELSE b
Max(a, b) == IF a > b THEN a ELSE b
Bit(p)    == IF p THEN 1 ELSE 0
Log(n)    == Cardinality({power \in {2, 4, 8, 16, 32, 64} : power <= n})

Nodes       == 0..(NodeCount - 1)
HonestCount == NodeCount - ByzantineCount - CrashedCount
Honest      == Nodes \ (schedule.byzantine \cup schedule.crashed)

Quorum ==
    IF GivenQuorum > 0 THEN GivenQuorum
    ELSE Max((2 * NodeCount) \div 3 + 1, (3 * NodeCount) \div 4)

\* The honest signatures that a certificate needs, if the Byzantine nodes help.
Needed == Max(0, Quorum - ByzantineCount)

NoTcs == [fresh |-> FALSE, older |-> 0]

\* ahead: rounds until its own. lag: rounds from its QC to itself, or 0 with no QC.
\* outranked: how many TCs are above its rank. partial: only some nodes have it.
NoHead == [exists |-> FALSE, age |-> 0, ahead |-> 0, lag |-> 0, outranked |-> 0, partial |-> FALSE]

\* place: whether its block is the others' "head", "below" that, or dropped ("aside").
\* holders: the honest nodes that have it. sent: it is on its way to everyone.
NoPrivate ==
    [exists |-> FALSE, age |-> 0, finalises |-> FALSE, place |-> "head", holders |-> {},
     tcs |-> NoTcs, sent |-> FALSE]

\* A step is made of several changes to the chain, so they are operators on a record.
Chain == [base |-> base, tcs |-> tcs, head |-> head, private |-> private, finalised |-> finalised]

Become(c) ==
    /\ base' = c.base /\ tcs' = c.tcs /\ head' = c.head
    /\ private' = c.private /\ finalised' = c.finalised

\* The chain once everyone holds the private QC.
Shared(c) ==
    [base      |-> c.private.age,
     tcs       |-> c.private.tcs,
     head      |-> IF c.private.place = "below" THEN c.head ELSE NoHead,
     private   |-> NoPrivate,
     finalised |-> c.finalised \/ c.private.finalises]

\* Then holders are just a number, and any honest leader may be one.
CountsHolders == backed_claims

HolderSets ==
    IF CountsHolders THEN {0..(count - 1) : count \in 1..(HonestCount - 1)}
    ELSE (SUBSET Honest) \ {{}, Honest}

-----------------------------------------------------------------------------
(* Ages.                                                                   *)

Steps == Log(BackoffCap) + 1

Horizon ==
    Max(3, Max(IF no_unstick THEN 0 ELSE UnstickGap, IF steady_backoff THEN 0 ELSE BackoffCap + 1))

\* A QC's age one round on.
Older(age) == Min(Horizon, age + 1)

AgedHead ==
    IF ~head.exists THEN head
    ELSE IF head.ahead > 0 THEN [head EXCEPT !.ahead = head.ahead - 1]
    ELSE [head EXCEPT !.age = Min(Horizon, head.age + 1)]

\* Of an older TC's age, only its order against the head's is kept.
AgedTcs(t) ==
    LET newest == IF t.fresh THEN 1 ELSE t.older
    IN [fresh |-> FALSE,
        older |-> IF newest = 0 THEN 0
                  ELSE IF head.exists /\ newest > head.age THEN Max(2, AgedHead.age + 1)
                  ELSE 2]

Aged ==
    [base      |-> Older(base),
     tcs       |-> AgedTcs(tcs),
     head      |-> AgedHead,
     private   |-> IF private.exists
                   THEN [private EXCEPT !.age = Older(private.age), !.tcs = AgedTcs(private.tcs)]
                   ELSE private,
     finalised |-> FALSE]

NextLap == (lap + Bit(steady_backoff /\ schedule.leader = NodeCount - 1)) % Steps

-----------------------------------------------------------------------------
(* Timers. They fire on a chain c that has just aged.                      *)

\* TO-1
Reading(age) == IF RoundsInBlocks THEN Min(age, 1) ELSE age

\* TO-2, for a node whose highest QC has age qc, and whose head is h.
IsDue(qc, h) == Reading(IF h.exists THEN h.age ELSE qc) > 2 ^ Log(Min(h.lag, BackoffCap))

\* TO-3: by the clock, a timeout is sure just after a QC and in laps whose wait is 1.
IsDueByClock(qc) == Reading(qc) = 2 \/ (Reading(qc) > 2 /\ NextLap = 0)

\* How many of these nodes time out: surely, and at most.
Due(count, qc, h) ==
    LET cases == IF steady_backoff THEN {IsDueByClock(qc), Reading(qc) > 1}
                 ELSE {IsDue(qc, h), IsDue(qc, IF h.partial THEN NoHead ELSE h)}
    IN [least |-> IF FALSE \in cases THEN 0 ELSE count, most |-> IF TRUE \in cases THEN count ELSE 0]

OthersDue(c) == Due(HonestCount - Cardinality(c.private.holders), c.base, c.head)

HoldersDue(c) ==
    Due(Cardinality(c.private.holders), c.private.age,
        IF c.private.place = "below" THEN c.head ELSE NoHead)

\* TO-4: the holders' timeouts claim the private QC.
ClaimsIt(p) == backed_claims \/ (p.place # "below" /\ (no_unstick \/ p.age < UnstickGap))

\* One high claim among the first quorum spoils a frozen TC.
IsSpoilt(qc, high) == frozen_timeouts /\ (high > 0 \/ (ByzantineCount > 0 /\ qc > 2))

\* No TC; one that is usable only with the private QC; or one that is usable on the base.
Outcomes(c, others, holders) ==
    LET low          == IF ClaimsIt(c.private) THEN 0 ELSE 1
        above        == c.private.age > 1
        mustBeUsable == /\ healed
                        /\ others.least + low * holders.least >= Quorum
                        /\ ~IsSpoilt(c.base, (1 - low) * holders.most)
        mustForm     == /\ healed /\ above
                        /\ others.least + holders.least >= Quorum
                        /\ ~IsSpoilt(c.private.age, 0)
    IN {outcome \in {"short", "high", "usable"} :
          CASE outcome = "short"  -> ~mustBeUsable /\ ~mustForm
            [] outcome = "high"   -> above /\ ~mustBeUsable /\ others.most + holders.most >= Needed
            [] outcome = "usable" -> c.base > 1 /\ others.most + low * holders.most >= Needed}

\* TO-7
Regossips(p) == ~no_regossip /\ p.place # "below" /\ Reading(p.age) >= 2

\* TO-5 and TO-7: the holders send the private QC, and the others would take it.
Gossips(c, others, holders) ==
    IF backed_claims THEN Regossips(c.private) \/ holders.least > 0 \/ others.least > 0
    ELSE Regossips(c.private) /\ c.private.place = "head" /\ c.head.exists /\ ~c.head.partial

WithFresh(t) ==
    [fresh |-> TRUE, older |-> IF patient_producer /\ follow_highest_qc THEN 0 ELSE t.older]

-----------------------------------------------------------------------------
(* Blocks. Three kinds are children of the base, and replace any head. A   *)
(* "late" or "bare" one extends the head, with its QC or with none.        *)

OnBase == {"plain", "fresh_tc", "older_tc"}
Blocks == OnBase \cup {"late", "bare"}

\* TC-9, TC-10 and TC-24
IsValid(c, b) ==
    CASE b = "plain"    -> TRUE
      [] b = "fresh_tc" -> c.tcs.fresh
      [] b = "older_tc" -> c.tcs.older > 0 /\ ~exact_timeout_round
      [] b = "late"     -> c.head.age = 1 /\ c.head.lag = 1
      [] b = "bare"     -> ~no_unstick /\ (IF c.head.exists THEN c.head.age ELSE c.base) >= UnstickGap

\* TO-10
MayDrop(h, tc) == (h.lag > 0 \/ follow_highest_qc) /\ (patient_producer => tc <= h.age)

CanSkip(c, b) ==
    IsValid(c, b) /\ (c.head.exists => MayDrop(c.head, IF b = "fresh_tc" THEN 1 ELSE c.tcs.older))

\* TO-9 to TO-11. An impatient leader builds before the fresh TC arrives, if it can.
Plan(c) ==
    IF c.head.exists /\ c.head.age = 0 THEN "none"
    ELSE IF patient_producer /\ CanSkip(c, "fresh_tc") THEN "fresh_tc"
    ELSE IF CanSkip(c, "older_tc") THEN "older_tc"
    ELSE IF ~c.head.exists THEN "plain"
    ELSE IF CanSkip(c, "fresh_tc") THEN "fresh_tc"
    ELSE IF IsValid(c, "late") THEN "late"
    ELSE IF IsValid(c, "bare") THEN "bare"
    ELSE "none"

\* TO-13 and TO-14
IsFollowed(c, b) ==
    IF ~c.head.exists THEN TRUE
    ELSE IF follow_highest_qc THEN c.head.age > 0
    ELSE CASE b = "plain"    -> FALSE
           [] b = "fresh_tc" -> c.head.outranked > 0
           [] b = "older_tc" -> c.head.outranked > Bit(c.tcs.fresh)
           [] OTHER          -> TRUE

\* What an honest leader may know: the private QC too, or not even the head.
Views ==
    LET holds   == schedule.leader \in private.holders
        mayHold == IF CountsHolders THEN private.holders # {} ELSE holds
        mayLack == CountsHolders \/ ~holds
    IN {view \in {"common", "holder", "unaware"} :
          IF view = "holder" THEN mayHold ELSE mayLack /\ (view = "unaware" => head.partial)}

\* The chain that its block meets. A block on the private QC brings that QC to everyone.
Met(view) ==
    IF view = "holder" /\ (follow_highest_qc \/ private.place # "below") THEN Shared(Chain) ELSE Chain

\* Its block, if the others follow it.
Built(c, view) ==
    LET b == Plan(IF view = "unaware" THEN [c EXCEPT !.head = NoHead] ELSE c)
    IN IF view = "holder" /\ private.place = "head" /\ ~HoldersProduce THEN "none"
       ELSE IF b # "none" /\ IsFollowed(c, b) THEN b ELSE "none"

\* TC-15, TC-16 and TO-13. A node stays with its certified block against a rival.
Voters(c, b, view) ==
    LET stay     == IF b \in OnBase THEN ~follow_highest_qc ELSE c.private.place = "aside"
        absent   == IF stay THEN Cardinality(c.private.holders) ELSE 0
        abstains == view # "byzantine" /\ ~producer_votes /\ ~(view = "holder" /\ absent > 0)
    IN IF b = "plain" /\ c.base > 2 THEN 0 ELSE HonestCount - absent - Bit(abstains)

Short  == [qc |-> "none", holders |-> {}]
Public == [qc |-> "public", holders |-> {}]

\* What the votes can come to. If sure, every honest vote arrives.
Tallies(c, voters, sure) ==
    IF sure /\ voters >= Quorum THEN {Public}
    ELSE IF voters < Needed THEN {Short}
    ELSE IF c.private.holders # {} THEN {Short, Public}
    ELSE {Short, Public} \cup
         {[qc |-> "private", holders |-> some] :
              some \in HolderSets \cup (IF ByzantineCount > 0 THEN {{}} ELSE {})}

LongestLag == IF steady_backoff THEN 2 ELSE Max(BackoffCap, 2)

\* The chain with the block, of a round this far ahead, as its head.
Followed(c, b, ahead, partial) ==
    LET aside == b \in OnBase \/ c.private.place = "aside"
    IN [c EXCEPT
        !.head = [exists |-> TRUE, age |-> 0, ahead |-> ahead, partial |-> partial,
                  lag |-> IF b \in OnBase THEN 2 ^ Log(Min(c.base + ahead, LongestLag))
                          ELSE IF b = "late" THEN 2 ELSE 0,
                  outranked |-> IF follow_highest_qc \/ b = "fresh_tc" THEN 0
                                ELSE Bit(c.tcs.fresh) + Bit(b # "older_tc" /\ c.tcs.older > 0)],
        !.private = IF ~c.private.exists THEN NoPrivate
                    ELSE [c.private EXCEPT !.place = IF aside THEN "aside" ELSE "below",
                                           !.sent = c.private.sent /\ (backed_claims \/ ~aside)]]

\* The chain after this round's block and its votes. TC-25 says what a QC finalises.
Voted(c, b, partial, votes) ==
    LET qc == [NoPrivate EXCEPT !.exists = TRUE, !.holders = votes.holders,
                                !.finalises = (b \in OnBase /\ c.base = 1)]
    IN CASE votes.qc = "none"    -> Followed(c, b, 0, partial)
         [] votes.qc = "private" -> [Followed(c, b, 0, partial) EXCEPT !.private = qc]
         [] votes.qc = "public"  -> Shared([c EXCEPT !.private = qc])

-----------------------------------------------------------------------------
(* The actions.                                                            *)

Init ==
    /\ schedule \in {s \in [byzantine : {set \in SUBSET Nodes : Cardinality(set) = ByzantineCount},
                            crashed   : {set \in SUBSET Nodes : Cardinality(set) = CrashedCount},
                            leader    : {0}] : s.byzantine \cap s.crashed = {}}
    /\ healed = FALSE /\ led = FALSE /\ lap = 0 /\ finalised = FALSE
    /\ base = 1 /\ tcs = NoTcs /\ head = NoHead /\ private = NoPrivate

\* A round begins, and the timers that are due fire.
Tick ==
    /\ led /\ ~private.sent
    /\ \E c \in {Aged} : \E others \in {OthersDue(c)}, holders \in {HoldersDue(c)} :
       \E outcome \in Outcomes(c, others, holders) :
           Become([c EXCEPT
               !.tcs  = IF outcome = "usable" THEN WithFresh(c.tcs) ELSE c.tcs,
               !.head = IF outcome = "usable" /\ c.head.exists /\ ~follow_highest_qc
                        THEN [c.head EXCEPT !.outranked = Min(2, c.head.outranked + 1)] ELSE c.head,
               !.private = [c.private EXCEPT
                   !.tcs  = IF outcome # "short" /\ c.private.age > 1
                            THEN WithFresh(c.private.tcs) ELSE c.private.tcs,
                   !.sent = (c.private.holders # {} /\ Gossips(c, others, holders))]])
    /\ schedule' = [schedule EXCEPT !.leader = (schedule.leader + 1) % NodeCount]
    /\ led' = FALSE /\ lap' = NextLap /\ UNCHANGED healed

EndTurn == led' = TRUE /\ UNCHANGED <<schedule, healed, lap>>

\* An honest leader builds. Unless it is prompt, a QC that was sent has arrived by then.
Produce ==
    /\ ~led /\ schedule.leader \in Honest
    /\ \E view \in Views : \E c \in {Met(view)} : \E b \in {Built(c, view)} \ {"none"} :
           /\ private.sent => (b = "fresh_tc" \/ (b \in OnBase /\ ~patient_producer))
           /\ \E votes \in Tallies(c, Voters(c, b, view), healed) :
              \E next \in {Voted(c, b, FALSE, votes)} : Become(next)
    /\ EndTurn

\* A Byzantine leader sends a valid block, to all or to some.
Propose ==
    /\ ~led /\ schedule.leader \in schedule.byzantine
    /\ \E c \in {Chain} : \E b \in {b \in Blocks : IsValid(c, b) /\ IsFollowed(c, b)} :
       \E votes \in Tallies(c, Voters(c, b, "byzantine"), FALSE), partial \in BOOLEAN :
       \E next \in {Voted(c, b, partial, votes)} : Become(next)
    /\ EndTurn

\* The leader builds nothing that the others follow.
Pass ==
    /\ ~led
    /\ schedule.leader \in Honest =>
           (~private.sent /\ \E view \in Views : Built(Met(view), view) = "none")
    /\ Become(Chain) /\ EndTurn

OutOfTurn == UNCHANGED <<schedule, healed, led, lap>>

\* The private QC reaches everyone, from its holders or from a Byzantine node.
Spread ==
    /\ private.exists /\ (private.sent \/ ByzantineCount > 0)
    /\ Become(Shared(Chain)) /\ OutOfTurn

Lose ==
    /\ private.sent /\ ~healed
    /\ private' = [private EXCEPT !.sent = FALSE]
    /\ UNCHANGED <<base, tcs, head, finalised>> /\ OutOfTurn

\* A Byzantine node shows its secret QC to some honest nodes.
Reveal ==
    /\ private.exists /\ private.holders = {}
    /\ \E some \in HolderSets : private' = [private EXCEPT !.holders = some]
    /\ UNCHANGED <<base, tcs, head, finalised>> /\ OutOfTurn

\* TO-12: a block that can become the head before its round.
EarlyBlock(c, ahead) ==
    IF ~c.head.exists THEN "plain"
    ELSE IF follow_highest_qc THEN (IF c.head.ahead < ahead THEN "plain" ELSE "none")
    ELSE IF IsValid(c, "fresh_tc") /\ IsFollowed(c, "fresh_tc") THEN "fresh_tc"
    ELSE IF IsValid(c, "older_tc") /\ IsFollowed(c, "older_tc") THEN "older_tc"
    ELSE "none"

SendEarly ==
    /\ led /\ ~hold_early_blocks
    /\ \E ahead \in 1..5 :
           /\ ((schedule.leader + ahead) % NodeCount) \in schedule.byzantine
           /\ \E b \in {EarlyBlock(Chain, ahead)} \ {"none"} :
              \E next \in {Followed(Chain, b, ahead, FALSE)} : Become(next)
    /\ OutOfTurn

Heal ==
    /\ led /\ ~private.sent /\ ~healed
    /\ healed' = TRUE
    /\ UNCHANGED <<schedule, led, base, tcs, head, private, lap, finalised>>

Next == Tick \/ Produce \/ Propose \/ Pass \/ Spread \/ Lose \/ Reveal \/ SendEarly \/ Heal

\* Time passes. Nothing obliges the network to heal, or a Byzantine node to help.
Fairness == WF_vars(Next)

Idle == UNCHANGED vars

Spec == Init /\ [][Next]_vars /\ Fairness

-----------------------------------------------------------------------------
(* The properties. Once the network has healed, each goal keeps recurring. *)

finality_advances_premise == healed
finality_advances_goal    == finalised
finality_advances         == finality_advances_premise ~> finality_advances_goal

CanGoOn == base <= 1 \/ CanSkip(Chain, "fresh_tc") \/ CanSkip(Chain, "older_tc")

usable_tc_forms_premise == healed
usable_tc_forms_goal    == CanGoOn
usable_tc_forms         == usable_tc_forms_premise ~> usable_tc_forms_goal

certified_head_spreads_premise == healed
certified_head_spreads_goal    == private.holders = {}
certified_head_spreads         == certified_head_spreads_premise ~> certified_head_spreads_goal
=============================================================================
