---------------------------- MODULE CommitReveal ----------------------------
(***************************************************************************)
(* A user and a host each commit to a secret, and reveal it once they hold *)
(* the other's commitment. The value drawn is the XOR of the two. This     *)
(* module asks whether one side can steer that value, and who is blamed    *)
(* for silence. With Rotation it asks how often the host that draws with   *)
(* the user is honest.                                                     *)
(*                                                                         *)
(* CR-n is a rule in spec/src/commit_reveal/rules.md. The Rust model       *)
(* beside that file has the same variables, actions and properties, and    *)
(* `quorate tla mirror` checks that the two have the same state graph.     *)
(*                                                                         *)
(* The hash is ideal: a commitment is the terms that went into it. What    *)
(* was once sent can be delivered at any time. A value that may be absent  *)
(* is a set with at most one member.                                       *)
(***************************************************************************)
EXTENDS Integers, FiniteSets, Sequences

CONSTANTS
    Rotation,        \* explore a host's partners, and not one draw
    NodeCount,       \* hosts in the rotation
    ByzantineCount,  \* colluding hosts; with any, a party may be Byzantine
    Nonces,          \* the parties first exchange nonces
    Restarts,        \* of honest parties, in all
    Timely           \* no deadline passes while an honest peer is only slow

\* The switches. With all of them FALSE, the rules are as documented.
CONSTANTS
    bound_commitments,  \* a commitment names its author
    silence_forfeits,   \* a deadline ends the draw
    durable_draw,       \* a restart forgets nothing that was acted on
    coprime_shift       \* the shift shares no factor with NodeCount

VARIABLES
    byzantine,  \* the Byzantine role, if any
    party,      \* party[r]: what r knows, and its history
    shift,      \* of the rotation, or 0 before it starts
    host,       \* whose inferences are drawn for
    partners    \* its partner in each cycle so far

vars == <<byzantine, party, shift, host, partners>>

Roles   == {"user", "host"}
Peer(r) == IF r = "user" THEN "host" ELSE "user"
Honest  == Roles \ byzantine
Hosts   == 0..(NodeCount - 1)

\* A random secret or nonce.
Token(r, n) == [owner |-> r, number |-> n]

Message(kind, author, nonce, secret) ==
    [kind |-> kind, author |-> author, nonce |-> nonce, secret |-> secret]

Nonce(t)  == Message("nonce", {}, {t}, {})
Reveal(t) == Message("reveal", {}, {}, {t})

\* CR-2
Commit(r, nonce, secret) ==
    Message("commitment", IF bound_commitments THEN {r} ELSE {}, nonce, secret)

\* CR-3. A value is the set of secrets that are left in it, so {} is zero.
Xor(a, b) == (a \ b) \cup (b \ a)

Verdict(kind, value) == [kind |-> kind, value |-> value]

\* A party's own secret, the peer's nonce and commitment, and the verdict.
Blank == [secret |-> {}, nonce |-> {}, commitment |-> {}, verdict |-> {}]

Newborn ==
    [record   |-> Blank,
     restarts |-> 0,
     running  |-> FALSE,  \* it has begun since its last restart
     overdue  |-> FALSE,  \* the peer's time for the next message is up
     sent     |-> {},
     reported |-> {},
     sealed   |-> {}]     \* the value that was fixed when it first revealed

-----------------------------------------------------------------------------
(* The rules, for a party r whose record is k.                             *)

\* CR-5
MayCommit(k) == ~Nonces \/ k.nonce # {}

\* CR-6
MayReveal(k) == k.commitment # {}

Says(r, k) ==
    (IF Nonces THEN {Nonce(t) : t \in k.secret} ELSE {})
    \cup (IF MayCommit(k) THEN {Commit(r, k.nonce, k.secret)} ELSE {})
    \cup (IF MayReveal(k) THEN {Reveal(t) : t \in k.secret} ELSE {})

\* CR-7. A party's nonce has the same token as its secret.
Opens(r, k, secret) ==
    k.commitment = {Commit(Peer(r), IF Nonces THEN k.secret ELSE {}, secret)}

\* CR-8
Accepts(r, k, m) ==
    /\ k.secret # {}
    /\ k.verdict = {}
    /\ IF m.kind = "nonce" THEN ~MayCommit(k)
       ELSE IF m.kind = "commitment" THEN MayCommit(k) /\ k.commitment = {}
       ELSE Opens(r, k, m.secret)

Heard(k, m) ==
    IF m.kind = "nonce" THEN [k EXCEPT !.nonce = m.nonce]
    ELSE IF m.kind = "commitment" THEN [k EXCEPT !.commitment = {m}]
    ELSE [k EXCEPT !.verdict = {Verdict("drawn", Xor(k.secret, m.secret))}]

\* CR-10
AtDeadline(k) ==
    LET kind == IF MayReveal(k) THEN "forfeit" ELSE "absent"
    IN  IF silence_forfeits THEN [k EXCEPT !.verdict = {Verdict(kind, {})}]
        ELSE k

\* CR-12
ShiftAllowed(k) ==
    /\ k % NodeCount # 0
    /\ coprime_shift => \A d \in 2..NodeCount : NodeCount % d # 0 \/ k % d # 0

\* CR-13
Partner(cycle) == (host + cycle * shift) % NodeCount

-----------------------------------------------------------------------------
(* The environment.                                                        *)

\* Every message that can be made of two values of one's own and those seen.
Forgeable(r, seen) ==
    LET own     == {Token(r, 0), Token(r, 1)}
        secrets == own \cup UNION {m.secret : m \in {s \in seen : s.kind = "reveal"}}
        nonces  == (IF Nonces THEN own ELSE {})
                   \cup UNION {m.nonce : m \in {s \in seen : s.kind = "nonce"}}
    IN  seen
        \cup {Nonce(t) : t \in nonces}
        \cup {Reveal(t) : t \in secrets}
        \cup {Message("commitment", a, n, {t}) :
                 a \in {{}, {"user"}, {"host"}},
                 n \in {{}} \cup {{one} : one \in nonces},
                 t \in secrets}

Offered(r) ==
    IF Peer(r) \in byzantine THEN Forgeable(Peer(r), party[r].sent)
    ELSE party[Peer(r)].sent

CaughtUp(r) ==
    /\ party[r].running
    /\ \A m \in party[Peer(r)].sent : ~Accepts(r, party[r].record, m)

\* With the timing assumption of CR-9.
MayExpire(r) ==
    /\ party[r].running
    /\ ~party[r].overdue
    /\ party[r].record.verdict = {}
    /\ (Timely /\ byzantine = {}) => \A one \in Roles : CaughtUp(one)

-----------------------------------------------------------------------------
(* The actions.                                                            *)

Init ==
    /\ byzantine = {}
    /\ party = [user |-> Newborn, host |-> Newborn]
    /\ shift = 0
    /\ host = 0
    /\ partners = <<>>

\* Party r comes to know k, writes it down and acts on it, all in one step.
Learn(r, k, running, overdue) ==
    LET p == party[r]
        q == [record   |-> k,
              restarts |-> p.restarts,
              running  |-> running,
              overdue  |-> overdue,
              sent     |-> p.sent \cup Says(r, k),
              reported |-> p.reported \cup k.verdict,
              sealed   |-> IF p.sealed # {} THEN p.sealed
                           ELSE {Xor(k.secret, c.secret) : c \in k.commitment}]
    IN  /\ party' = [party EXCEPT ![r] = q]
        /\ UNCHANGED <<byzantine, shift, host, partners>>

Corrupt ==
    /\ ~Rotation
    /\ ByzantineCount > 0
    /\ byzantine = {}
    /\ \A r \in Roles : party[r] = Newborn
    /\ \E r \in Roles : byzantine' = {r}
    /\ UNCHANGED <<party, shift, host, partners>>

\* CR-4. The driver offers a fresh secret after each restart.
Begin ==
    /\ ~Rotation
    /\ \E r \in Honest :
        LET k     == party[r].record
            fresh == [k EXCEPT !.secret = {Token(r, party[r].restarts)}]
        IN  /\ ~party[r].running
            /\ Learn(r, IF k.secret = {} THEN fresh ELSE k, TRUE, FALSE)

Receive ==
    \E r \in Honest : \E m \in Offered(r) :
        /\ Accepts(r, party[r].record, m)
        /\ Learn(r, Heard(party[r].record, m), party[r].running, FALSE)

Expire ==
    \E r \in Honest :
        /\ MayExpire(r)
        /\ Learn(r, AtDeadline(party[r].record), TRUE, TRUE)

\* CR-11
Restart ==
    \E r \in Honest :
        /\ party[r].running
        /\ party["user"].restarts + party["host"].restarts < Restarts
        /\ party' = [party EXCEPT ![r] =
               [party[r] EXCEPT
                   !.record   = IF durable_draw THEN party[r].record ELSE Blank,
                   !.restarts = party[r].restarts + 1,
                   !.running  = FALSE,
                   !.overdue  = FALSE]]
        /\ UNCHANGED <<byzantine, shift, host, partners>>

Start ==
    /\ Rotation
    /\ shift = 0
    /\ \E k \in Hosts, h \in Hosts : ShiftAllowed(k) /\ shift' = k /\ host' = h
    /\ UNCHANGED <<byzantine, party, partners>>

Cycle ==
    /\ shift # 0
    /\ Len(partners) < NodeCount
    /\ partners' = Append(partners, Partner(Len(partners) + 1))
    /\ UNCHANGED <<byzantine, party, shift, host>>

Next == Corrupt \/ Begin \/ Receive \/ Expire \/ Restart \/ Start \/ Cycle

\* Runs end. Naming the step that changes nothing keeps TLC from calling that
\* a deadlock.
Idle == UNCHANGED vars

Spec == Init /\ [][Next \/ Idle]_vars

-----------------------------------------------------------------------------
(* The properties.                                                         *)

Drawn(r) == {v.value : v \in {one \in party[r].reported : one.kind = "drawn"}}

\* A Byzantine peer gets the value that was fixed before it saw a secret, and
\* the honest secret has not cancelled out of it.
no_choice ==
    byzantine # {} =>
        \A r \in Roles : \A v \in Drawn(r) : v # {} /\ v \in party[r].sealed

same_outcome == \A u \in Drawn("user"), h \in Drawn("host") : u = h

one_verdict == \A r \in Roles : Cardinality(party[r].reported) <= 1

silence_attributed ==
    \A r \in Roles :
        (party[r].overdue /\ party[r].sealed # {})
            => Verdict("forfeit", {}) \in party[r].reported

no_false_blame ==
    byzantine = {} => \A r \in Roles : \A v \in party[r].reported : v.kind = "drawn"

Tolerated == (NodeCount - 1) \div 3

\* The Rust model works out the worst placement of the colluders. Here every
\* placement is tried, which suits only small sets.
AtLeast(owed, cycles) ==
    Len(partners) >= cycles =>
        \A bad \in SUBSET Hosts :
            Cardinality(bad) = ByzantineCount =>
                Cardinality({c \in 1..cycles : partners[c] \notin bad}) >= owed

honest_partner == AtLeast(1, Tolerated + 1)

honest_share == AtLeast(NodeCount - Tolerated, NodeCount)
=============================================================================
