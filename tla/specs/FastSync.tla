------------------------------ MODULE FastSync ------------------------------
(***************************************************************************)
(* A new node downloads a snapshot that a spine block names, loads it,     *)
(* polls its peers, and adopts it or falls back to blocks. There are two   *)
(* snapshots, the true one and a forger's, and hashes are ideal.           *)
(*                                                                         *)
(* FS-n is a rule in spec/src/fast_sync/rules.md. The Rust model beside    *)
(* that file has the same variables, actions and properties, and `quorate  *)
(* tla mirror` checks that the two have the same state graph.              *)
(*                                                                         *)
(* Peers are numbered in the joiner's random order. The signer list has 11 *)
(* seats, so the full bar is 8 and the fallback bar 6.                     *)
(***************************************************************************)
EXTENDS Integers, FiniteSets

CONSTANTS
    NodeCount,       \* connected peers
    ByzantineCount,  \* of those, the ones that lie
    StolenKeys,      \* the signatures on the forger's late block
    Chunks,
    Slices,
    Faults,          \* timeouts of honest peers and failures of the disk
    Restarts,
    Atomic           \* the host loads beside its live state

\* The switches that bear on this model. With all FALSE, the rules are as documented.
CONSTANTS hardened_spine, whole_file_poll, silence_waits, literal_table

VARIABLES
    byzantine,
    forged,    \* the joiner has taken the forger's spine
    work,      \* what the joiner is waiting for, and how far it has come
    live,      \* "old", "torn", "true" or "forged"
    faults,
    restarts

vars == <<byzantine, forged, work, live, faults, restarts>>

Min(a, b) == IF a < b THEN a ELSE b

Peers  == 0..(NodeCount - 1)
Target == IF forged THEN "forged" ELSE "true"

\* `cleared`: the snapshot has passed every check. `abandoned`: it was given up.
Work(phase, cleared, abandoned) ==
    [phase |-> phase, slices |-> {}, widened |-> FALSE, agreeing |-> {}, contradicting |-> {},
     cleared |-> cleared, abandoned |-> abandoned]

Enter(phase) == Work(phase, work.cleared, work.abandoned)
Abandon      == Work("follow", work.cleared, TRUE)

Init ==
    /\ byzantine = {}
    /\ forged = FALSE
    /\ work = Work("setup", FALSE, FALSE)
    /\ live = "old"
    /\ faults = 0
    /\ restarts = 0

-----------------------------------------------------------------------------
(* The rules.                                                              *)

FullBar == 8

\* FS-6
Publishes == StolenKeys >= (IF hardened_spine THEN FullBar ELSE 6)

\* FS-8
FirstSlices ==
    LET count == Min(Slices, Chunks)
    IN  {[next |-> (i * Chunks) \div count, end |-> ((i + 1) * Chunks) \div count,
          peer |-> i % NodeCount, misses |-> 0] : i \in 0..(count - 1)}

\* FS-8
Took(slice, isTrue) ==
    LET after == IF isTrue THEN [slice EXCEPT !.next = slice.next + 1, !.misses = 0]
                 ELSE [slice EXCEPT !.peer = (slice.peer + 1) % NodeCount,
                                    !.misses = slice.misses + 1]
        all == (work.slices \ {slice}) \cup {after}
    IN  IF after.misses = NodeCount THEN Abandon
        ELSE IF \A s \in all : s.next = s.end THEN Enter("hash")
        ELSE [work EXCEPT !.slices = all]

\* FS-13
Asked(w)  == {p \in Peers : p < (IF w.widened THEN 7 ELSE 3)}
Silent(w) == (Asked(w) \ w.agreeing) \ w.contradicting

\* FS-13
Tally(w) ==
    LET a == Cardinality(w.agreeing)
        d == Cardinality(w.contradicting)
    IN  IF d = 0 THEN (IF a >= 2 \/ ~silence_waits THEN "pass" ELSE "widen")
        ELSE IF w.widened THEN (IF a >= 2 * d THEN "pass" ELSE "refuse")
        ELSE IF literal_table /\ d < a THEN "refuse" ELSE "widen"

Judged(w) ==
    IF Tally(w) = "pass" THEN Work("adopt", TRUE, w.abandoned)
    ELSE IF Tally(w) = "widen" /\ Silent(w) # {} THEN w
    ELSE Abandon

Closed(w) ==
    LET wide == [w EXCEPT !.widened = TRUE]
    IN  IF w.widened \/ Tally(w) # "widen" THEN Judged(w)
        ELSE IF Silent(wide) = {} THEN Judged(wide) ELSE wide

\* FS-12. An answer that counts as silence changes nothing, so it is left out.
Counted(p, agrees) ==
    LET w == IF agrees THEN [work EXCEPT !.agreeing = work.agreeing \cup {p}]
             ELSE [work EXCEPT !.contradicting = work.contradicting \cup {p}]
    IN  IF Silent(w) = {} THEN Closed(w) ELSE w

-----------------------------------------------------------------------------
(* The actions.                                                            *)

Spend(isFault) == IF isFault THEN faults < Faults /\ faults' = faults + 1 ELSE faults' = faults

Corrupt ==
    /\ work.phase = "setup"
    /\ \E liars \in SUBSET Peers : Cardinality(liars) = ByzantineCount /\ byzantine' = liars
    /\ work' = Enter("idle")
    /\ UNCHANGED <<forged, live, faults, restarts>>

Start ==
    /\ work.phase = "idle"
    /\ \E lured \in {FALSE, Publishes} : forged' = lured
    /\ work' = [work EXCEPT !.phase = "fetch", !.slices = FirstSlices]
    /\ UNCHANGED <<byzantine, live, faults, restarts>>

\* Only Byzantine peers have the forger's chunks.
Chunk ==
    /\ work.phase = "fetch"
    /\ \E slice \in work.slices : \E isTrue \in BOOLEAN :
        /\ slice.next < slice.end
        /\ (isTrue /\ forged) => slice.peer \in byzantine
        /\ Spend(~isTrue /\ ~forged /\ slice.peer \notin byzantine)
        /\ work' = Took(slice, isTrue)
    /\ UNCHANGED <<byzantine, forged, live, restarts>>

\* FS-9 and FS-10
Host ==
    /\ work.phase \in {"hash", "stage", "adopt"}
    /\ \E succeeds \in BOOLEAN :
        /\ Spend(~succeeds)
        /\ work' = IF ~succeeds THEN Abandon
                   ELSE Enter(IF work.phase = "hash" THEN "stage"
                              ELSE IF work.phase = "stage" THEN "poll" ELSE "follow")
        /\ live' = IF ~succeeds \/ (Atomic /\ work.phase # "adopt") THEN live
                   ELSE IF work.phase = "hash" THEN "torn" ELSE Target
    /\ UNCHANGED <<byzantine, forged, restarts>>

\* The forger has varied its file until the sample misses its lie.
Attest ==
    /\ work.phase = "poll"
    /\ \E p \in Silent(work) \ byzantine : work' = Counted(p, ~(forged /\ whole_file_poll))
    /\ UNCHANGED <<byzantine, forged, live, faults, restarts>>

Lie ==
    /\ work.phase = "poll"
    /\ \E p \in Silent(work) \cap byzantine : \E agrees \in BOOLEAN : work' = Counted(p, agrees)
    /\ UNCHANGED <<byzantine, forged, live, faults, restarts>>

Timeout ==
    /\ work.phase = "poll"
    /\ Closed(work) # work \/ ~(Silent(work) \subseteq byzantine)
    /\ Spend(~(Silent(work) \subseteq byzantine))
    /\ work' = Closed(work)
    /\ UNCHANGED <<byzantine, forged, live, restarts>>

\* FS-14
Follow ==
    /\ work.phase = "follow"
    /\ work' = Enter("done")
    /\ UNCHANGED <<byzantine, forged, live, faults, restarts>>

\* With a snapshot adopted, the node's ordinary sync takes over.
Restart ==
    /\ work.phase \notin {"setup", "idle", "done"}
    /\ restarts < Restarts
    /\ restarts' = restarts + 1
    /\ \E left \in {live, IF work.phase = "adopt" THEN Target ELSE live} :
        /\ live' = left
        /\ work' = IF work.cleared /\ left # "old" THEN Work("done", TRUE, FALSE)
                   ELSE Work("idle", FALSE, FALSE)
    /\ UNCHANGED <<byzantine, forged, faults>>

Owed == Corrupt \/ Start \/ Chunk \/ Host \/ Attest \/ Timeout \/ Follow

Next == Corrupt \/ Start \/ Chunk \/ Host \/ Attest \/ Timeout \/ Follow \/ Lie \/ Restart

\* Runs end. Naming the step that changes nothing keeps TLC from calling that
\* a deadlock.
Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars /\ WF_vars(Owed)

-----------------------------------------------------------------------------
(* The properties.                                                         *)

named_state == live = "forged" => StolenKeys >= FullBar

true_state == live # "forged"

old_state_whole == live = "old" \/ (work.cleared /\ live # "torn")

no_needless_replay == work.abandoned => (forged \/ faults > 0)

finishes_premise == work.phase = "idle"
finishes_goal    == work.phase = "done"
finishes         == finishes_premise ~> finishes_goal
=============================================================================
