-------------------------- MODULE SignatureSession --------------------------
(***************************************************************************)
(* A node builds a block candidate on its own, and may commit it only once *)
(* validators with more than two thirds of the weight have signed that     *)
(* same candidate. This module says how nodes collect those signatures,    *)
(* across sessions, changes of the set, cancellations and restarts.        *)
(*                                                                         *)
(* SS-n is a rule in spec/src/signature_session/rules.md. The Rust model   *)
(* beside that file has the same variables, actions and properties, and    *)
(* `quorate tla mirror` checks that the two have the same state graph.     *)
(*                                                                         *)
(* There are no messages. A signature that was ever released may arrive at *)
(* any time, so the cache is only a delay, and an invalid signature only a *)
(* request that came to nothing. Byzantine nodes have signed everything    *)
(* from the start, and owe nobody an answer.                               *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, TLC

CONSTANTS
    Weight,          \* a function from validators to their weights
    ByzantineCount,  \* validators that sign everything
    ByzantineWeight, \* the most that they weigh together
    CrashedCount,    \* validators that are down throughout
    ObserverCount,   \* honest validators that collect; the rest sign and answer
    CandidateCount,  \* competing blocks at each height
    HeightCount,     \* seqnos that are validated
    SessionCount,    \* sessions, all open from the start
    Leavers,         \* validators that only the first session has
    Joiners,         \* validators that only the later sessions have
    Exclusive,       \* whether hosts validate a seqno in one session only
    MaxRestarts,     \* in all
    MaxCancels,      \* in all
    Keep,            \* blocks for which cancelled records and sessions are kept
    Retries,         \* whether a fruitless request is ever repeated
    max_weight       \* where the documented threshold's arithmetic saturates

\* The switches. With all of them FALSE, the rules are as documented.
CONSTANTS
    durable_record,         \* sign one candidate for a seqno, come what may
    exact_threshold,        \* compute the threshold without saturation
    cancel_older_sessions,  \* a cancellation also reaches earlier sessions
    expire_at_keep          \* drop records at Keep blocks, not one later

VARIABLES
    roles,     \* who is Byzantine, crashed or an observer; it never changes
    signed,    \* signed[h][c]: the honest nodes that have ever signed c at h
    records,   \* records[at]: a block that a node has signed and still holds
    progress,  \* progress[n][s]: how far n's session s has been cancelled
    restarts,  \* so far
    cancels,   \* so far
    healed     \* whether the network has stopped losing messages

vars == <<roles, signed, records, progress, restarts, cancels, healed>>

-----------------------------------------------------------------------------
Min(a, b) == IF a < b THEN a ELSE b
Max(a, b) == IF a > b THEN a ELSE b
SubsetsOfSize(set, size) == {sub \in SUBSET set : Cardinality(sub) = size}

Nodes      == DOMAIN Weight
Candidates == 1..CandidateCount
Heights    == 1..HeightCount
Sessions   == 1..SessionCount   \* in the order of opening

\* Cancellations go far enough to expire every record.
CancelHeights == 1..(HeightCount + Keep + 1)

FirstHeight(session) == Min(session, HeightCount)

Members(session) == Nodes \ (IF session = 1 THEN Joiners ELSE Leavers)

\* SS-36: whether a host may validate the height in the session.
Covers(session, height) ==
    Exclusive =>
        /\ FirstHeight(session) <= height
        /\ \A later \in Sessions : later > session => FirstHeight(later) > height

\* Where a record can be kept, and where one is.
Places == [node : Nodes, session : Sessions, height : Heights]
Held   == DOMAIN records

Honest == Nodes \ (roles.byzantine \cup roles.crashed)

(***************************************************************************)
(* `boundary` is what the session knows: heights up to it are cancelled.   *)
(* `cancelled` is what the host meant: the highest height that it has      *)
(* cancelled in this session or a later one. It is a history variable,     *)
(* there to tell a late completion from a timely one.                      *)
(***************************************************************************)
FreshSessions ==
    [s \in Sessions |-> [boundary |-> 0, cancelled |-> 0, retired |-> FALSE]]

ProgressAt(at) == progress[at.node][at.session]

TypeOK ==
    /\ roles.byzantine \cup roles.crashed \subseteq Nodes
    /\ roles.observers \subseteq Honest
    /\ \A h \in Heights, c \in Candidates : signed[h][c] \subseteq Honest
    /\ Held \subseteq Places
    /\ \A at \in Held :
          /\ records[at].candidate \in Candidates
          /\ records[at].status \in {"collecting", "complete", "late", "skipped"}
          /\ records[at].signers \subseteq Nodes
          \* The peers whose last request came to nothing, now in their pause.
          /\ records[at].waiting \subseteq Honest \ records[at].signers
    /\ \A n \in Nodes, s \in Sessions :
          /\ progress[n][s].cancelled \in {0} \cup CancelHeights
          /\ progress[n][s].boundary \in 0..progress[n][s].cancelled
          /\ progress[n][s].retired \in BOOLEAN
    /\ restarts \in 0..MaxRestarts
    /\ cancels \in 0..MaxCancels
    /\ healed \in BOOLEAN

-----------------------------------------------------------------------------
(* The rules, as guards.                                                   *)

RECURSIVE WeightOf(_)
WeightOf(nodes) ==
    IF nodes = {} THEN 0
    ELSE LET one == CHOOSE any \in nodes : TRUE
         IN  Weight[one] + WeightOf(nodes \ {one})

\* SS-5
Threshold(session) ==
    LET doubled == 2 * WeightOf(Members(session))
    IN  ((IF exact_threshold THEN doubled ELSE Min(doubled, max_weight)) \div 3) + 1

IsQuorum(session, nodes) == WeightOf(nodes \cap Members(session)) >= Threshold(session)

\* SS-15, SS-21 and SS-28
IsCancelled(height, boundary) == height <= boundary

\* SS-15 and SS-16
MayStart(at) == at \notin Held /\ ~IsCancelled(at.height, ProgressAt(at).boundary)

\* SS-17. `signed` outlives restarts, so it stands for the durable record too.
MaySign(at, candidate) ==
    durable_record =>
        \A rival \in Candidates \ {candidate} : at.node \notin signed[at.height][rival]

\* Everyone whose signature of the candidate exists.
Signers(height, candidate) == signed[height][candidate] \cup roles.byzantine

\* SS-13
MayAccept(at, peer) ==
    /\ peer \in Members(at.session) \ records[at].signers
    /\ peer \in Signers(at.height, records[at].candidate)

\* SS-28 and SS-29: the sessions in which a cancellation takes effect.
Reaches(target, session) ==
    session = target \/ (cancel_older_sessions /\ session < target)

\* SS-30
IsExpired(height, boundary) ==
    IF expire_at_keep THEN boundary - height >= Keep ELSE boundary - height > Keep

\* SS-31
RetiresOlder(target, boundary) == IsExpired(FirstHeight(target), boundary)

\* An observer's call that has no outcome yet.
IsCollecting(at) ==
    /\ at \in Held
    /\ at.node \in roles.observers
    /\ records[at].status = "collecting"

\* The nodes that would answer for this record's block. A cancelled record
\* still answers (SS-11).
Holders(at) ==
    {held.node : held \in {other \in Held :
        /\ other.session = at.session
        /\ other.height = at.height
        /\ records[other].candidate = records[at].candidate}}

\* SS-22: a request to this honest peer is open.
IsAsking(at, peer) ==
    /\ IsCollecting(at)
    /\ peer \in (Honest \cap Members(at.session)) \ (records[at].signers \cup records[at].waiting)

-----------------------------------------------------------------------------
Init ==
    /\ \E byzantine \in SubsetsOfSize(Nodes, ByzantineCount) :
       \E crashed \in SubsetsOfSize(Nodes \ byzantine, CrashedCount) :
          LET honest == Nodes \ (byzantine \cup crashed)
              watching == Min(ObserverCount, Cardinality(honest))
          IN  \E observers \in SubsetsOfSize(honest, watching) :
                 /\ WeightOf(byzantine) <= ByzantineWeight
                 /\ roles = [byzantine |-> byzantine,
                             crashed   |-> crashed,
                             observers |-> observers]
    /\ signed = [h \in Heights |-> [c \in Candidates |-> {}]]
    /\ records = <<>>
    /\ progress = [n \in Nodes |-> FreshSessions]
    /\ restarts = 0
    /\ cancels = 0
    /\ healed = FALSE

(* The host validates a candidate: the node signs it and opens a record.   *)
Sign(at, candidate) ==
    /\ at.node \in Honest \cap Members(at.session)
    /\ Covers(at.session, at.height)
    /\ ~ProgressAt(at).retired
    /\ MayStart(at)
    /\ MaySign(at, candidate)
    /\ signed' = [signed EXCEPT ![at.height][candidate] = @ \cup {at.node}]
    /\ records' = (at :> [candidate |-> candidate,
                          status    |-> "collecting",
                          signers   |-> {at.node},
                          waiting   |-> {}]) @@ records
    /\ UNCHANGED <<roles, progress, restarts, cancels, healed>>

OnlyRecordsChange == UNCHANGED <<roles, signed, progress, restarts, cancels, healed>>

\* A filled place also ends the peer's pause (SS-22).
WithSignature(at, peer) ==
    [records EXCEPT ![at].signers = @ \cup {peer}, ![at].waiting = @ \ {peer}]

(* A peer's signature arrives, by whatever path. Nothing says that it must. *)
Accept(at, peer) ==
    /\ IsCollecting(at)
    /\ MayAccept(at, peer)
    /\ records' = WithSignature(at, peer)
    /\ OnlyRecordsChange

(* A peer that holds the same candidate answers an open request. Every     *)
(* such step is an Accept step too, but this one is owed: see Fairness.    *)
Answer(at, peer) ==
    /\ IsAsking(at, peer)
    /\ peer \in Holders(at)
    /\ records' = WithSignature(at, peer)
    /\ OnlyRecordsChange

(* SS-23: a request comes to nothing. Once the network has healed, that    *)
(* happens only if the peer has no signature to give.                      *)
Lose(at, peer) ==
    /\ IsAsking(at, peer)
    /\ healed => peer \notin Holders(at)
    /\ records' = [records EXCEPT ![at].waiting = @ \cup {peer}]
    /\ OnlyRecordsChange

(* SS-23: the pause after such a request ends.                             *)
Retry(at, peer) ==
    /\ Retries
    /\ IsCollecting(at)
    /\ peer \in records[at].waiting
    /\ records' = [records EXCEPT ![at].waiting = @ \ {peer}]
    /\ OnlyRecordsChange

(* SS-25: the call returns its signatures.                                 *)
Complete(at) ==
    /\ IsCollecting(at)
    /\ IsQuorum(at.session, records[at].signers)
    /\ LET late == IsCancelled(at.height, ProgressAt(at).cancelled)
       IN  records' = [records EXCEPT
                          ![at].status = IF late THEN "late" ELSE "complete",
                          ![at].waiting = {}]
    /\ OnlyRecordsChange

(* SS-28 to SS-31: the host cancels up to a height, naming a session.      *)
Cancel(node, target, upTo) ==
    /\ cancels < MaxCancels
    /\ node \in Honest \cap Members(target)
    /\ ~progress[node][target].retired
    /\ ~IsCancelled(upTo, progress[node][target].boundary)
    /\ LET reached == {one \in Sessions : Reaches(target, one)}
           retired == {one \in Sessions : one < target /\ RetiresOlder(target, upTo)}
           own     == {at \in Held : at.node = node}
           hit     == {at \in own : at.session \in reached /\ IsCancelled(at.height, upTo)}
           dropped == {at \in own : at.session \in retired}
                         \cup {at \in hit : IsExpired(at.height, upTo)}
           before  == progress[node]
       IN  /\ records' = [at \in Held \ dropped |->
                 IF at \in hit /\ records[at].status = "collecting"
                 THEN [records[at] EXCEPT !.status = "skipped", !.signers = {}, !.waiting = {}]
                 ELSE records[at]]
           /\ progress' = [progress EXCEPT ![node] = [one \in Sessions |->
                 [boundary  |-> Max(before[one].boundary, IF one \in reached THEN upTo ELSE 0),
                  cancelled |-> Max(before[one].cancelled, IF one <= target THEN upTo ELSE 0),
                  retired   |-> before[one].retired \/ one \in retired]]]
    /\ cancels' = cancels + 1
    /\ UNCHANGED <<roles, signed, restarts, healed>>

(* SS-32: a node loses everything but what it has made durable.            *)
Restart(node) ==
    /\ restarts < MaxRestarts
    /\ node \in Honest
    /\ records' = [at \in {other \in Held : other.node # node} |-> records[at]]
    /\ progress' = [progress EXCEPT ![node] = FreshSessions]
    /\ restarts' = restarts + 1
    /\ UNCHANGED <<roles, signed, cancels, healed>>

Heal ==
    /\ ~healed
    /\ healed' = TRUE
    /\ UNCHANGED <<roles, signed, records, progress, restarts, cancels>>

Next ==
    \/ \E at \in Places, c \in Candidates : Sign(at, c)
    \/ \E at \in Places, p \in Nodes : Accept(at, p)
    \/ \E at \in Places, p \in Nodes : Answer(at, p)
    \/ \E at \in Places, p \in Nodes : Lose(at, p)
    \/ \E at \in Places, p \in Nodes : Retry(at, p)
    \/ \E at \in Places : Complete(at)
    \/ \E n \in Nodes, s \in Sessions, h \in CancelHeights : Cancel(n, s, h)
    \/ \E n \in Nodes : Restart(n)
    \/ Heal

(***************************************************************************)
(* Timers fire, an answer that can no longer be lost arrives, and a call   *)
(* that has its weight returns. Nothing obliges the host, the network or a *)
(* Byzantine node.                                                         *)
(***************************************************************************)
Fairness ==
    /\ \A at \in Places : \A p \in Nodes : WF_vars(Retry(at, p))
    /\ \A at \in Places : \A p \in Nodes : WF_vars(Answer(at, p))
    /\ \A at \in Places : WF_vars(Complete(at))

\* The model is bounded, so runs end. Naming the step that changes nothing
\* keeps TLC from calling that a deadlock, and adds no state or behaviour.
Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars /\ Fairness

-----------------------------------------------------------------------------
(* The properties.                                                         *)

\* Anyone can assemble a proof of this candidate, whether or not a node has.
\* A signature names no session (SS-7), so it counts in each that has its signer.
IsCertified(height, candidate) ==
    \E s \in Sessions : Covers(s, height) /\ IsQuorum(s, Signers(height, candidate))

IsGenuine(at) ==
    records[at].signers \subseteq
        (Signers(at.height, records[at].candidate) \cap Members(at.session))

\* No two candidates for one height both have signatures of threshold weight.
agreement ==
    \A h \in Heights : Cardinality({c \in Candidates : IsCertified(h, c)}) <= 1

\* No honest key signs two candidates for one seqno.
single_candidate ==
    \A h \in Heights, c \in Candidates, d \in Candidates :
        c # d => signed[h][c] \cap signed[h][d] = {}

\* A completed result has valid signatures of threshold weight.
valid_result ==
    \A at \in Held :
        records[at].status \in {"complete", "late"} =>
            IsGenuine(at) /\ IsQuorum(at.session, records[at].signers)

\* An unverified signature never counts.
verified_only == \A at \in Held : IsGenuine(at)

\* A cancelled block never completes afterwards, in any older session.
no_late_completion == \A at \in Held : records[at].status # "late"

\* No record outlasts its retention or its session.
bounded_memory ==
    \A at \in Held :
        ~ProgressAt(at).retired /\ ~IsExpired(at.height, ProgressAt(at).boundary)

\* A call that has every reason to complete: faults have stopped, and honest
\* nodes of threshold weight hold its candidate.
IsDue(at) == healed /\ IsCollecting(at) /\ IsQuorum(at.session, Holders(at))

(***************************************************************************)
(* No call stays due. It completes, or the host cancels it, or its holders *)
(* forget the block. There are finitely many calls, so one formula covers  *)
(* them all.                                                               *)
(***************************************************************************)
completion_premise == \E at \in Held : IsDue(at)
completion_goal    == \A at \in Held : ~IsDue(at)
completion         == completion_premise ~> completion_goal
=============================================================================
