-------------------------------- MODULE Beats --------------------------------
(***************************************************************************)
(* At the slow pace only the first round of each beat has a block, and a   *)
(* quiet child finalises its parent. This module asks whether finality     *)
(* then advances, when messages take up to two rounds.                     *)
(*                                                                         *)
(* TO-n is a rule in spec/src/timeouts/rules.md. The Rust model in         *)
(* beats.rs, beside that file, has the same variables and actions, and     *)
(* lists what both abstract. `quorate tla mirror` compares the two.        *)
(***************************************************************************)
EXTENDS Integers, FiniteSets

CONSTANTS
    NodeCount, ByzantineCount, CrashedCount,
    SilentTurns,  \* a validator that is down leads every other beat
    quiet_child

VARIABLES
    schedule,  \* who is Byzantine or crashed, and who leads this beat
    rests,     \* with SilentTurns, whether this is one of the silent beats
    stage,     \* how far this beat has come
    since,     \* since the highest QC: who is quiet; has a timeout been seen; is there a TC
    secret     \* the Byzantine nodes may hold a higher QC

vars == <<schedule, rests, stage, since, secret>>

Nodes == 0..(NodeCount - 1)

Nothing  == [quiet |-> "all", timeout |-> FALSE, tc |-> FALSE]
TimedOut == [quiet |-> "few", timeout |-> TRUE, tc |-> TRUE]
AnySince == [quiet : {"all", "quorum", "few"}, timeout : BOOLEAN, tc : {FALSE}] \cup {TimedOut}

IsFirst == rests /\ stage = "uncertified"
IsDown  == rests \/ schedule.leader \in schedule.crashed
IsUpset == IsFirst \/ (~rests /\ schedule.leader \in schedule.byzantine)

\* TO-21
IsDueOnBeat(isQuiet) ==
    /\ stage \notin {"certified", "finalised"}
    /\ ~isQuiet \/ stage # "no_block" \/ since.timeout

Init ==
    /\ schedule \in {s \in [byzantine : {set \in SUBSET Nodes : Cardinality(set) = ByzantineCount},
                            crashed   : {set \in SUBSET Nodes : Cardinality(set) = CrashedCount},
                            leader    : {0}] : s.byzantine \cap s.crashed = {}}
    /\ rests = TRUE /\ stage = "uncertified" /\ since = Nothing /\ secret = FALSE

NextBeat ==
    /\ rests' = (SilentTurns /\ ~rests)
    /\ schedule' = IF rests' THEN schedule
                   ELSE [schedule EXCEPT !.leader = (schedule.leader + 1) % NodeCount]
    /\ stage' = "open"

\* TO-20: an honest leader builds with a TC if it has one, and else a quiet child.
Lead ==
    /\ ~IsUpset /\ stage = "open"
    /\ stage' = IF IsDown THEN "no_block"
                ELSE IF since.tc THEN "certified"
                ELSE IF quiet_child /\ since.quiet # "few" THEN "finalised"
                ELSE "uncertified"
    /\ since' = CASE stage' = "no_block"    -> since
                  [] stage' = "uncertified" -> [since EXCEPT !.quiet = "few"]
                  [] OTHER                  -> Nothing
    /\ secret' = (secret /\ stage' \in {"no_block", "uncertified"})
    /\ UNCHANGED <<schedule, rests>>

\* The faults before the run, or a Byzantine leader's whole beat, leave any state.
Upset == IsUpset /\ since' \in AnySince /\ secret' = (ByzantineCount > 0) /\ NextBeat

Reveal ==
    /\ ~IsUpset /\ secret
    /\ since' \in AnySince /\ secret' = FALSE
    /\ UNCHANGED <<schedule, rests, stage>>

\* The Byzantine nodes send timeouts.
Shout ==
    /\ ~IsUpset /\ ByzantineCount > 0 /\ ~since.timeout
    /\ since' = [since EXCEPT !.timeout = TRUE]
    /\ UNCHANGED <<schedule, rests, stage, secret>>

\* A TC of all honest nodes serves for any QC that is shown later.
GiveUp ==
    /\ ~IsUpset /\ stage # "open"
    /\ since' = IF IsDueOnBeat(TRUE) THEN TimedOut
                ELSE [since EXCEPT !.timeout = since.timeout \/ (since.quiet # "all" /\ IsDueOnBeat(FALSE))]
    /\ secret' = (secret /\ ~IsDueOnBeat(TRUE))
    /\ NextBeat

Next == Lead \/ Upset \/ Reveal \/ Shout \/ GiveUp

Idle == UNCHANGED vars

Spec == Init /\ [][Next]_vars /\ WF_vars(Next)

finality_advances_premise == stage = "open"
finality_advances_goal    == stage = "finalised"
finality_advances         == finality_advances_premise ~> finality_advances_goal
=============================================================================
