-------------------------------- MODULE Spine --------------------------------
(***************************************************************************)
(* The seats of a signer list co-sign a chain of headers, of which one may *)
(* change that list. This module asks whether two conflicting blocks can   *)
(* both be stored, and with Heals, whether one is stored once faults stop. *)
(*                                                                         *)
(* SP-n is a rule in spec/src/spine/rules.md. The Rust model beside that   *)
(* file has the same variables, actions and properties, and `quorate tla   *)
(* mirror` checks that the two have the same state graph.                  *)
(*                                                                         *)
(* Byzantine seats have no state: until faults stop, their signatures      *)
(* exist for everything. All seats share one clock. A value that may be    *)
(* absent is a set with at most one member.                                *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, Sequences

CONSTANTS
    NodeCount,
    ByzantineCount,
    Floor,              \* the fewest signatures that a block may have
    Heights,
    Rounds,             \* with faults, at each height
    Fallback,           \* three periods may pass without a block
    Heals,              \* faults stop, and only one height is explored
    Removed,            \* honest seats that one block may remove
    Added,              \* honest seats that the same block adds
    LeakedKeys,         \* once their removal is final, removed keys sign anything
    OwnList,            \* breaks SP-13
    ProvisionalParents  \* breaks SP-9

\* The switches that bear on votes. With all FALSE, the rules are as documented.
CONSTANTS provisional_fallback, locking, capped_bar, lapsing_promise, refusals_release

VARIABLES
    chain,         \* the ancestors of this height's headers
    round,
    late,          \* three periods have passed
    seats,         \* seats[s]: what the honest seat s has signed at this height
    certificates,  \* the bars of signatures that someone has gathered
    finals,        \* every block that nodes would store, with its ancestors
    healed,        \* faults have stopped
    helping,       \* since then, the Byzantine seats have chosen to sign
    proposal       \* since then, the round's header and its certificate's round

vars == <<chain, round, late, seats, certificates, finals, healed, helping, proposal>>

\* The honest keys of both lists. The Byzantine seats are on both.
Honest == 1..(NodeCount - ByzantineCount + Added)
Phases == {"prepare", "commit", "cosign", "provisional", "refuse"}

Max(a, b) == IF a > b THEN a ELSE b
Min(a, b) == IF a < b THEN a ELSE b

Header(r, v, l) == [round |-> r, variant |-> v, late |-> l]
Dead            == Header(0, 0, FALSE)
At(r, h)        == [round |-> r, header |-> h]
Blank           == [prepared |-> {}, lock |-> {}, signed |-> {}, refused |-> {}]

Certificate(p, h) ==
    [phase |-> p, round |-> IF p \in {"prepare", "commit"} THEN round ELSE 0, header |-> h]

Certified(p) == {c \in certificates : c.phase = p}

Init ==
    /\ chain = <<>>
    /\ round = 1
    /\ late = FALSE
    /\ seats = [s \in Honest |-> Blank]
    /\ certificates = {}
    /\ finals = {}
    /\ healed = FALSE
    /\ helping = FALSE
    /\ proposal = {}

-----------------------------------------------------------------------------
(* The rules.                                                              *)

\* A producer chooses its reference, and with it whether the block records the change.
ChangesList(h) == h.variant >= 2
Changed        == \E i \in 1..Len(chain) : ChangesList(chain[i])
Variants       == IF Removed + Added > 0 /\ ~Changed THEN 0..3 ELSE 0..1

\* SP-13: the honest seats of the list that judges h, and that list's length.
Listed(h) ==
    IF Changed \/ (OwnList /\ ChangesList(h))
    THEN {s \in Honest : s > Removed}
    ELSE {s \in Honest : s <= NodeCount - ByzantineCount}
Size(h) == Cardinality(Listed(h)) + ByzantineCount

Leaked(s) == LeakedKeys /\ s <= Removed /\ \E c \in Certified("cosign") : ChangesList(c.header)

\* SP-7
FullBar(h) ==
    LET n   == Size(h)
        bar == Max(Floor, (67 * n + 99) \div 100)
    IN  IF capped_bar THEN Min(bar, IF n >= 3 THEN n - 1 ELSE n) ELSE bar

\* SP-8
FallbackBar(h) == Min(Max(Floor, Size(h) \div 2 + 1), FullBar(h))

\* SP-8 and SP-9
Bar(h) == IF h.late /\ ~provisional_fallback THEN FallbackBar(h) ELSE FullBar(h)

Needed(p, h) ==
    CASE p = "provisional" -> FallbackBar(h)
      [] p = "refuse"      -> Max(Size(h) - Bar(h), 0) + 1
      [] OTHER             -> Bar(h)

\* SP-17
Released(h) ==
    \/ lapsing_promise /\ h.round < round
    \/ refusals_release /\ Certificate("refuse", h) \in certificates

\* SP-16
MayCosign(seat, h) == h \notin seat.refused /\ \A own \in seat.signed : Released(own)

\* SP-17
MayRefuse(seat) == seat.signed = {}

\* The rounds of the prepare certificates that may come with an offer of h.
Shown(h) ==
    IF healed THEN {p.round : p \in proposal}
    ELSE {c.round : c \in {d \in Certified("prepare") : d.header = h /\ d.round < round}}

\* SP-18
MayPrepare(seat, h) ==
    /\ seat.prepared = {}
    /\ \A lock \in seat.lock :
        lock.round < round /\ (lock.header = h \/ \E r \in Shown(h) : r > lock.round)

\* SP-18
MayCommit(seat) == \A lock \in seat.lock : lock.round < round

HasSigned(seat, p, h) ==
    CASE p = "prepare" -> At(round, h) \in seat.prepared
      [] p = "commit"  -> At(round, h) \in seat.lock
      [] p = "cosign"  -> h \in seat.signed
      [] p = "refuse"  -> h \in seat.refused
      [] OTHER         -> TRUE  \* a provisional signature binds nobody

MaySign(seat, p, h) ==
    /\ ~HasSigned(seat, p, h)
    /\ CASE p = "prepare" -> MayPrepare(seat, h)
         [] p = "commit"  -> MayCommit(seat)
         [] p = "cosign"  -> MayCosign(seat, h)
         [] OTHER         -> MayRefuse(seat)

Signing(seat, p, h) ==
    CASE p = "prepare" -> [seat EXCEPT !.prepared = {At(round, h)}]
      [] p = "commit"  -> [seat EXCEPT !.lock = {At(round, h)}]
      [] p = "cosign"  -> [seat EXCEPT !.signed = seat.signed \cup {h}]
      [] OTHER         -> [seat EXCEPT !.refused = seat.refused \cup {h}]

Support(p, h) ==
    Cardinality({s \in Listed(h) : Leaked(s) \/ HasSigned(seats[s], p, h)})
        + (IF ~healed \/ helping THEN ByzantineCount ELSE 0)

\* SP-14
Fresh == IF healed THEN {p.header : p \in proposal} ELSE {Header(round, v, late) : v \in Variants}

Ever(p) == {c.header : c \in Certified(p)}
Now(p)  == {c.header : c \in {d \in Certified(p) : d.round = round}}

\* The headers that a seat can be brought to sign in this way.
Open(p) ==
    CASE p = "prepare" /\ locking -> IF healed THEN Fresh ELSE Fresh \cup Ever("prepare")
      [] p = "commit"             -> Now("prepare")
      [] p = "cosign" /\ locking  -> IF healed THEN Now("commit") ELSE Ever("commit")
      [] p = "cosign" /\ ~locking -> Fresh
      [] p = "provisional" /\ provisional_fallback /\ ~healed /\ Certified(p) = {} ->
            {h \in Fresh : h.late}
      [] p = "refuse" /\ refusals_release /\ ~locking ->
            {h \in UNION {seats[s].signed : s \in Honest} : h.round > 0 /\ h.round < round}
      [] OTHER -> {}

MayCertify(p, h) == Certificate(p, h) \notin certificates /\ Support(p, h) >= Needed(p, h)

-----------------------------------------------------------------------------
(* The actions. With Heals, a run ends at its first block.                 *)

Running == Heals => finals = {}

Vote ==
    /\ Running
    /\ \E p \in Phases : \E h \in Open(p) : \E s \in Listed(h) :
        /\ ~Leaked(s)
        /\ MaySign(seats[s], p, h)
        /\ seats' = [t \in Honest |-> IF t = s THEN Signing(seats[t], p, h) ELSE seats[t]]
    /\ UNCHANGED <<chain, round, late, certificates, finals, healed, helping, proposal>>

Certify ==
    /\ Running
    /\ \E p \in Phases : \E h \in Open(p) :
        /\ MayCertify(p, h)
        /\ certificates' = certificates \cup {Certificate(p, h)}
        /\ finals' = IF p = "cosign" THEN finals \cup {Append(chain, h)} ELSE finals
    /\ UNCHANGED <<chain, round, late, seats, healed, helping, proposal>>

Begin(r) ==
    /\ round' = r
    /\ seats' = [s \in Honest |-> [seats[s] EXCEPT !.prepared = {}]]
    /\ certificates' = certificates \ Certified("provisional")

NextRound ==
    /\ Running /\ ~healed /\ round < Rounds
    /\ Begin(round + 1)
    /\ UNCHANGED <<chain, late, finals, healed, helping, proposal>>

Delay ==
    /\ Running /\ ~healed /\ Fallback /\ ~late
    /\ late' = TRUE
    /\ UNCHANGED <<chain, round, seats, certificates, finals, healed, helping, proposal>>

NextHeight ==
    /\ ~Heals /\ Len(chain) + 1 < Heights
    /\ \E h \in Ever("cosign") \cup (IF ProvisionalParents THEN Ever("provisional") ELSE {}) :
        chain' = Append(chain, h)
    /\ round' = 1
    /\ late' = FALSE
    /\ seats' = [s \in Honest |-> Blank]
    /\ certificates' = {}
    /\ UNCHANGED <<finals, healed, helping, proposal>>

Heal ==
    /\ Running /\ Heals /\ ~healed
    /\ healed' = TRUE
    /\ Begin(Rounds + 1)
    /\ UNCHANGED <<chain, late, finals, helping, proposal>>

\* The producer has heard of every honest lock, and may be shown a higher one.
Proposable ==
    LET locks == UNION {seats[s].lock : s \in Honest}
        highest == {c \in Certified("prepare") : \A lock \in locks : c.round >= lock.round}
    IN  {At(c.round, c.header) : c \in highest}
            \cup (IF locks = {} THEN {At(0, Header(round, 0, late))} ELSE {})

Propose ==
    /\ Running /\ healed /\ proposal = {}
    /\ \E p \in Proposable : proposal' = {p}
    /\ UNCHANGED <<chain, round, late, seats, certificates, finals, healed, helping>>

Help ==
    /\ Running /\ healed /\ ~helping /\ ByzantineCount > 0
    /\ helping' = TRUE
    /\ UNCHANGED <<chain, round, late, seats, certificates, finals, healed, proposal>>

\* With locking there is no second chance, so the first round without faults must do.
Retry ==
    /\ Running /\ healed /\ ~locking /\ proposal # {}
    /\ \A p \in Phases : \A h \in Open(p) :
        ~MayCertify(p, h) /\ \A s \in Honest : ~MaySign(seats[s], p, h)
    /\ late' = TRUE
    /\ helping' = FALSE
    /\ proposal' = {}
    /\ seats' = [s \in Honest |->
                    [seats[s] EXCEPT !.signed =
                        {IF h.round = round THEN Dead ELSE h : h \in seats[s].signed}]]
    /\ UNCHANGED <<chain, round, certificates, finals, healed>>

Owed == Vote \/ Certify \/ NextRound \/ Delay \/ NextHeight \/ Heal \/ Propose \/ Retry

Next == Vote \/ Certify \/ NextRound \/ Delay \/ NextHeight \/ Heal \/ Propose \/ Retry \/ Help

\* Runs end. Naming the step that changes nothing keeps TLC from calling that
\* a deadlock.
Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars /\ WF_vars(Owed)

-----------------------------------------------------------------------------
(* The properties.                                                         *)

agreement == \A a \in finals, b \in finals : \A i \in 1..Min(Len(a), Len(b)) : a[i] = b[i]

full_bar == \A h \in Ever("cosign") : Support("cosign", h) >= FullBar(h)

progress_premise == healed
progress_goal    == finals # {}
progress         == progress_premise ~> progress_goal
=============================================================================
