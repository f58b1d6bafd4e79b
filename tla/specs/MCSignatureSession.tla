------------------------- MODULE MCSignatureSession -------------------------
(***************************************************************************)
(* A model of SignatureSession to open in TLC or an editor. The other      *)
(* constants are in the cfg. `quorate tla export` writes one like it for   *)
(* any settings.                                                           *)
(***************************************************************************)
EXTENDS SignatureSession

MCWeight == [A |-> 1, B |-> 1, C |-> 1, D |-> 1]
=============================================================================
