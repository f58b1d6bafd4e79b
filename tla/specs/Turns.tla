-------------------------------- MODULE Turns --------------------------------
(***************************************************************************)
(* A spine block's producer chooses its reference in the main chain. This  *)
(* module asks whether a Byzantine seat can use that choice to hold the    *)
(* checkpoint back, or to produce for ever.                                *)
(*                                                                         *)
(* SP-n is a rule in spec/src/spine/rules.md. The Rust model in turns.rs,  *)
(* beside that file, has the same variables and actions, and lists what    *)
(* both abstract. `quorate tla mirror` compares the two.                   *)
(***************************************************************************)
EXTENDS Integers

CONSTANTS NodeCount, ByzantineCount, take_turns, recent_reference

VARIABLES
    producer,  \* the seat whose round it is
    again,     \* it also produced the last block, and this is the first round since
    lag        \* how far the last block's reference was below the main tip

vars == <<producer, again, lag>>

Depth   == 2
Period  == 3
MostLag == 2 * Depth + 1

IsByzantine == producer < ByzantineCount

\* SP-29
InTurn == (producer + 1) % NodeCount

\* SP-30
IsRecent(l) == recent_reference => l <= 2 * Depth

Init == producer = 0 /\ again = FALSE /\ lag = Depth

\* By the lottery any seat may come up, since the reference decides the seed.
Produce ==
    /\ lag' \in {l \in Depth..MostLag :
                    IsRecent(l) /\ l <= IF IsByzantine THEN lag + Period ELSE Depth}
    /\ producer' \in IF take_turns THEN {InTurn} ELSE 0..(NodeCount - 1)
    /\ again' = (producer' = producer)

Miss == IsByzantine /\ producer' = InTurn /\ again' = FALSE /\ UNCHANGED lag

Next == Produce \/ Miss

Idle == UNCHANGED vars

Spec == Init /\ [][Next]_vars /\ WF_vars(Next)

checkpoint_keeps_up == lag <= 2 * Depth

no_capture == ~(again /\ IsByzantine)

honest_turn_premise == IsByzantine
honest_turn_goal    == ~IsByzantine
honest_turn         == honest_turn_premise ~> honest_turn_goal
=============================================================================
