----------------------------- MODULE HeightSync -----------------------------
(***************************************************************************)
(* Hosts sign the main chain's tip into their responses, and the user, as  *)
(* courier, carries those tips from host to host. This module asks what a  *)
(* host or the courier can be led to confirm, who gets the blame for a     *)
(* false hash, and whether everyone confirms the tip once faults stop.     *)
(*                                                                         *)
(* HS-n is a rule in spec/src/height_sync/rules.md. The Rust model beside  *)
(* that file has the same variables, actions and properties, and           *)
(* `quorate tla mirror` checks that the two have the same state graph.     *)
(*                                                                         *)
(* One honest host is watched. A host's conclusions reach nobody, so the   *)
(* others are only their signatures. There are no proofs and no forced     *)
(* turns here. A value that may be absent is a set of at most one member.  *)
(***************************************************************************)
EXTENDS Integers, FiniteSets

CONSTANTS
    NodeCount,         \* hosts, with one slot each
    ByzantineCount,
    ByzantineCourier,
    Heights,           \* blocks of the main chain
    Band,              \* D
    Ticks,             \* how often time passes
    Freshness,         \* F, in ticks
    Late,              \* a request may be in flight for one tick
    Rounds             \* periods of an honest courier before faults stop

\* The switches. With all of them FALSE, the rules are as documented.
CONSTANTS
    signed_votes, one_hash, strict_time, newest_tip, vouched_tip,
    exact_evidence, serve_omit, band_ahead_only, carry_margin, high_water,
    spread_votes, as_built_pipeline, as_built_confirmation, eager_anchors

VARIABLES
    host,      \* the watched host; it has no tip until Cast
    courier,   \* the honest courier
    now,
    round,     \* the periods that it has finished
    place,     \* its next nonce: each slot in a turn, then each outside one
    disputed,  \* the last claim of its that was found false
    history    \* what really happened

vars == <<host, courier, now, round, place, disputed, history>>

Hosts     == 0..(NodeCount - 1)
Nobody    == -1
NoTime    == -1
Quorum    == (2 * NodeCount + 2) \div 3
Tolerated == (NodeCount - 1) \div 3

Max(a, b) == IF a > b THEN a ELSE b

\* A block is fake if its hash is not the chain's.
Block(h, fake) == [height |-> h, fake |-> fake]

Section(b, n, t, signed) == [block |-> b, by |-> n, time |-> t, signed |-> signed]

\* What an honest host signs.
Anchor(n, h, t) == Section(Block(h, FALSE), n, t, TRUE)

\* HS-13
Expired(at, t)     == at - t > Freshness
Implausible(at, t) == strict_time /\ (t = NoTime \/ t > at)

\* HS-14
Answerable(s) == IF s.signed \/ ~signed_votes THEN s.by ELSE Nobody

-----------------------------------------------------------------------------
(* Confirmation. A tally is a set of votes, and the mark that they raised. *)

\* HS-24
VoteTime(at, s) == IF strict_time THEN s.time ELSE at
Vote(n, b, t)   == [voter |-> n, block |-> b, time |-> t]

\* HS-27
Pruned(tally, at) ==
    [tally EXCEPT !.votes = {v \in tally.votes : ~Expired(at, v.time)}]

\* Where no rule picks a hash, the model takes that of the last vote needed.
Before(a, b) == a.height > b.height \/ (a.height = b.height /\ (a.fake => b.fake))

\* HS-25
QuorumBlock(votes, at, byPair) ==
    LET For(b) == {v \in votes : /\ ~Expired(at, v.time)
                                 /\ IF byPair THEN v.block = b ELSE Before(v.block, b)}
        backed == {b \in {v.block : v \in votes} : Cardinality(For(b)) >= Quorum}
    IN  {b \in backed : \A other \in backed : Before(b, other)}

Higher(a, b) == IF \E y \in b : \A x \in a : y.height > x.height THEN b ELSE a

Outranks(held, v, at) ==
    /\ held.voter = v.voter
    /\ as_built_confirmation \/ ~Expired(at, held.time)
    /\ \/ held.block.height > v.block.height
       \/ held.block.height = v.block.height /\ held.time > v.time

\* HS-24. The offered votes are of different voters.
Recorded(tally, at, byPair, offered) ==
    LET taken == {v \in offered : /\ v.voter # Nobody
                                  /\ ~Expired(at, v.time)
                                  /\ \A held \in tally.votes : ~Outranks(held, v, at)}
        votes == taken \cup {held \in tally.votes : \A v \in taken : v.voter # held.voter}
    IN  [votes |-> votes,
         mark  |-> IF high_water /\ taken # {}
                   THEN Higher(tally.mark, QuorumBlock(votes, at, byPair))
                   ELSE tally.mark]

Confirmed(tally, live, byPair) ==
    IF live THEN Higher(tally.mark, QuorumBlock(tally.votes, now, byPair)) ELSE tally.mark

-----------------------------------------------------------------------------
(* The host.                                                               *)

HostByPair == one_hash /\ as_built_confirmation

\* HS-12
OutOfBand(h) == h > host.tip + Band \/ (~band_ahead_only /\ h + Band < host.tip)

\* HS-13 and HS-18
IsCarried(s) == s.by # Nobody \/ (as_built_pipeline /\ s.time # NoTime)

IsStale(at, s) ==
    /\ IsCarried(s)
    /\ \/ IF s.time = NoTime THEN ~as_built_pipeline ELSE Expired(at, s.time)
       \/ Implausible(at, s.time)

Only(set) == CHOOSE member \in set : TRUE

\* HS-10 to HS-18. The valid classes are one here.
Classify(at, inTurn, sent) ==
    IF sent = {} THEN (IF inTurn /\ ~serve_omit THEN "anchor_missing" ELSE "valid")
    ELSE LET s == Only(sent) IN
         IF ~as_built_pipeline /\ OutOfBand(s.block.height) THEN "strong_required"
         ELSE IF IsStale(at, s) THEN "stale_origin"
         ELSE IF as_built_pipeline \/ ~s.block.fake \/ s.block.height > host.tip THEN "valid"
         ELSE IF Answerable(s) = Nobody THEN "dispute_carrier"
         ELSE "dispute_originator"

Disputes == {"dispute_originator", "dispute_carrier"}
Invalid  == {"anchor_missing", "strong_required", "stale_origin"}

IsServed(class) == as_built_pipeline \/ class \notin Invalid

\* HS-17. Each voter has room for one claim, and as built there is one in all.
Queued(waiting, new) ==
    LET own == {w \in waiting : w.voter = new.voter} IN
    IF as_built_pipeline THEN {new}
    ELSE IF \A w \in own : \/ w.claim.block = new.claim.block /\ w.time <= new.time
                           \/ w.claim.block.height > new.claim.block.height
         THEN (waiting \ own) \cup {new}
    ELSE waiting

\* HS-16 to HS-18
Weighed(h, at, s) ==
    LET known == s.block.height <= h.tip
        vote  == Vote(Answerable(s), s.block, VoteTime(at, s))
    IN  [h EXCEPT
            !.tally   = IF as_built_confirmation \/ (known /\ ~s.block.fake)
                        THEN Recorded(h.tally, at, HostByPair, {vote}) ELSE h.tally,
            !.waiting = IF known THEN h.waiting
                        ELSE Queued(h.waiting, [claim |-> s, voter |-> vote.voter, time |-> vote.time])]

Ahead(h) == {w \in h.waiting : w.claim.block.height > h.tip}

\* HS-18
SettledAsBuilt == IF as_built_pipeline THEN [host EXCEPT !.waiting = Ahead(host)] ELSE host

\* HS-19. What a host signs is its own vote.
Signed(h, at) ==
    [h EXCEPT !.tally = Recorded(h.tally, at, HostByPair, {Vote(h.node, Block(h.tip, FALSE), at)})]

Response(at, inTurn, class) ==
    IF IsServed(class) /\ (inTurn \/ host.owes_first) THEN {Anchor(host.node, host.tip, at)} ELSE {}

Received(at, inTurn, sent, class) ==
    IF ~IsServed(class) THEN host
    ELSE Only({[(IF Response(at, inTurn, class) = {} THEN h ELSE Signed(h, at)) EXCEPT !.owes_first = FALSE] :
               h \in {IF sent = {} \/ class \in Invalid THEN SettledAsBuilt
                      ELSE Weighed(SettledAsBuilt, at, Only(sent))}})

\* HS-29, with the light block shown.
Convicts(shown, claim) ==
    /\ shown.signed
    /\ shown.by = claim.by
    /\ shown.block.height = claim.block.height
    /\ exact_evidence => shown.block = claim.block

Verdict(claim, evidence) ==
    IF (signed_votes /\ claim.signed) \/ \E shown \in evidence : Convicts(shown, claim)
    THEN "originator" ELSE "carrier"

-----------------------------------------------------------------------------
(* The courier.                                                            *)

\* HS-21
Admits(at, s) == s.signed /\ ~Implausible(at, s.time)

Displaces(s, held) ==
    \/ s.block.height > held.block.height
    \/ s.block.height = held.block.height /\ (newest_tip => s.time >= held.time)

Ingested(c, at, s) ==
    LET own == {held \in c.tips : held.by = s.by} IN
    [c EXCEPT
        !.tips  = IF \A held \in own : Displaces(s, held) THEN (c.tips \ own) \cup {s} ELSE c.tips,
        !.tally = Recorded(Pruned(c.tally, at), at, one_hash, {Vote(s.by, s.block, VoteTime(at, s))})]

\* HS-22
Usable(at) ==
    LET fresh == {s \in courier.tips : s.time = NoTime \/ ~Expired(at, s.time)} IN
    {s \in fresh : vouched_tip =>
        Cardinality({other \in fresh : other.block.height >= s.block.height}) > Tolerated}

\* HS-34
Carriable == Usable(IF carry_margin /\ Late THEN now + 1 ELSE now)

Highest(tips) ==
    {s \in tips : \A other \in tips :
        \/ s.block.height > other.block.height
        \/ s.block.height = other.block.height /\ s.by <= other.by}

Observed == {s.block.height : s \in Highest(Usable(now))}

\* HS-33
MarkOf(s) == IF spread_votes THEN s.by ELSE Nobody

IsNews(s) ==
    /\ spread_votes => s.by # host.node
    /\ \A p \in courier.propagated : p.by = MarkOf(s) => s.block.height > p.height

Delivered(c, sent) ==
    IF \E s \in sent : \A p \in c.propagated : p.by = MarkOf(s) => s.block.height > p.height
    THEN [c EXCEPT !.propagated = {p \in c.propagated : p.by # MarkOf(Only(sent))}
                                  \cup {[by |-> MarkOf(s), height |-> s.block.height] : s \in sent}]
    ELSE c

\* HS-32: how many slots after the last one in the rotation.
Lap(s) == IF s.by > courier.rotation THEN s.by ELSE s.by + NodeCount

Choice(inTurn) ==
    LET tips == Carriable IN
    IF ~inTurn THEN (IF spread_votes THEN Highest({s \in tips : IsNews(s)})
                     ELSE {s \in Highest(tips) : IsNews(s)})
    ELSE IF spread_votes THEN {s \in tips : \A other \in tips : Lap(s) <= Lap(other)}
    ELSE Highest(tips)

\* HS-34
Carried(inTurn) == {[s EXCEPT !.signed = signed_votes] : s \in Choice(inTurn)}

-----------------------------------------------------------------------------
(* History.                                                                *)

IsHonest(n) == n # Nobody /\ n \notin history.byzantine

\* Byzantine hosts count as having signed everything.
Attested(signed, h) ==
    Cardinality({r \in signed : r.height >= h}) + Cardinality(history.byzantine) >= Quorum

\* Takes note of an honest host's signature.
Noted(past, at, sections) ==
    IF ~\E s \in sections : s.signed /\ IsHonest(s.by) THEN past
    ELSE LET s      == Only(sections)
             old    == {r \in past.signed : r.by = s.by}
             before == IF old = {} THEN [by |-> s.by, height |-> 0, time |-> 0] ELSE Only(old)
             signed == (past.signed \ old) \cup
                       {[by |-> s.by, height |-> Max(before.height, s.block.height),
                         time |-> Max(before.time, s.time)]}
             fresh  == {r \in signed : ~Expired(at, r.time)}
             backed == {past.backed} \cup {h \in {r.height : r \in signed} : Attested(fresh, h)}
         IN  [past EXCEPT !.signed = signed,
                          !.backed = CHOOSE h \in backed : \A other \in backed : h >= other]

\* A Byzantine courier shows what the host that it named really signed.
Framed(claims) ==
    {n \in Hosts : /\ ByzantineCourier
                   /\ IsHonest(n)
                   /\ \E s \in claims : /\ s.by = n
                                        /\ Verdict(s, {Anchor(n, s.block.height, now)}) = "originator"}

Blamed(sent, class) ==
    IF class = "dispute_originator" THEN {n \in {s.by : s \in sent} : IsHonest(n)}
    ELSE IF class = "dispute_carrier" THEN Framed(sent)
    ELSE {}

-----------------------------------------------------------------------------
(* The system.                                                             *)

NoVotes == [votes |-> {}, mark |-> {}]

Init ==
    /\ host = [node |-> 0, tip |-> 0, tally |-> NoVotes, waiting |-> {}, owes_first |-> FALSE]
    /\ courier = [tips |-> {}, tally |-> NoVotes, propagated |-> {}, rotation |-> Nobody]
    /\ now = 0
    /\ round = 0
    /\ place = 0
    /\ disputed = {}
    /\ history = [byzantine |-> {}, signed |-> {}, backed |-> 0, blamed |-> {},
                  courier_blamed |-> FALSE, refused |-> FALSE]

Started == host.tip > 0
Honest  == Started /\ ~ByzantineCourier

\* From here on time stands, nothing is lost, and oracles converge.
Healed  == Honest /\ round = Rounds
HasTime == Started /\ ~Healed /\ now < Ticks

Slot   == place % NodeCount
InTurn == place < NodeCount

\* Outside a turn, the other honest hosts send nothing.
NextPlace ==
    LET later == {p \in (place + 1)..(2 * NodeCount - 1) :
                     p < NodeCount \/ (p - NodeCount) \in history.byzantine \cup {host.node}}
    IN  /\ place' = IF later = {} THEN 0 ELSE CHOOSE p \in later : \A q \in later : p <= q
        /\ round' = IF later = {} /\ round < Rounds THEN round + 1 ELSE round

CouldBeSigned(b, n, t) ==
    \/ n \in history.byzantine
    \/ n # Nobody /\ ~b.fake /\ t \in 0..now /\ (n = host.node => b.height <= host.tip)

Blocks == {Block(h, fake) : h \in 1..Heights, fake \in BOOLEAN} \cup {Block(Heights + Band + 1, TRUE)}

\* Every Anchor that the Byzantine parties can make, or could have been given.
Offered ==
    {s \in [block : Blocks, by : Hosts \cup {Nobody}, time : NoTime..(now + 1), signed : BOOLEAN] :
        s.signed => CouldBeSigned(s.block, s.by, s.time)}

Cast ==
    /\ ~Started
    /\ \E n \in Hosts : \E bad \in SUBSET (Hosts \ {n}) :
           /\ Cardinality(bad) = ByzantineCount
           /\ host' = [host EXCEPT !.node = n, !.tip = 1, !.owes_first = eager_anchors]
           /\ history' = [history EXCEPT !.byzantine = bad]
    /\ UNCHANGED <<courier, now, round, place, disputed>>

Tick ==
    /\ HasTime
    /\ now' = now + 1
    /\ UNCHANGED <<host, courier, round, place, disputed, history>>

\* HS-17
Advance ==
    /\ Started
    /\ host.tip < Heights
    /\ \E due \in {{w \in host.waiting : ~as_built_pipeline /\ w.claim.block.height <= host.tip + 1}} :
       \E failed \in {{w \in due : w.claim.block.fake}} :
           /\ host' = [host EXCEPT
                  !.tip     = host.tip + 1,
                  !.waiting = host.waiting \ due,
                  !.tally   = Recorded(Pruned(host.tally, now), now, HostByPair,
                                       {Vote(w.voter, w.claim.block, w.time) : w \in due \ failed})]
           /\ history' = [history EXCEPT !.blamed = history.blamed \cup Framed({w.claim : w \in failed})]
           /\ disputed' = IF ByzantineCourier \/ failed = {} THEN disputed
                          ELSE {w.claim : w \in {last \in failed : \A f \in failed : f.voter <= last.voter}}
    /\ UNCHANGED <<courier, now, round, place>>

Ask ==
    /\ Started /\ ByzantineCourier
    /\ host' = Signed(host, now)
    /\ history' = Noted(history, now, {Anchor(host.node, host.tip, now)})
    /\ UNCHANGED <<courier, now, round, place, disputed>>

\* A signature that changes nothing is left out of the history, which only
\* makes the properties harder to meet.
Forge ==
    /\ Started /\ ByzantineCourier
    /\ \E s \in Offered : \E class \in {Classify(now, FALSE, {s})} :
           /\ IsServed(class)
           /\ \E after \in {Received(now, FALSE, {s}, class)} :
              \E past \in {Noted([history EXCEPT !.blamed = history.blamed \cup Blamed({s}, class)],
                                 now, Response(now, FALSE, class))} :
                  /\ host' = after
                  /\ history' = IF after = host THEN past ELSE Noted(past, now, {s})
    /\ UNCHANGED <<courier, now, round, place, disputed>>

Fates ==
    IF Healed THEN {"prompt"}
    ELSE {"prompt", "lost", "response_lost"} \cup (IF Late /\ HasTime THEN {"late"} ELSE {})

\* A host that lags by more than the band is right to ask for a proof.
Judged(sent, class) ==
    [history EXCEPT
        !.blamed         = history.blamed \cup Blamed(sent, class),
        !.courier_blamed = history.courier_blamed \/ class \in {"dispute_carrier", "stale_origin"},
        !.refused        = \/ history.refused
                           \/ /\ class \in Invalid
                              /\ class = "strong_required" =>
                                     Only(sent).block.height \notin (host.tip + Band + 1)..Heights]

Carry ==
    /\ Honest /\ Slot = host.node
    /\ \E fate \in Fates : \E sent \in {Carried(InTurn)} :
       \E at \in {IF fate = "late" THEN now + 1 ELSE now} :
       \E class \in {Classify(at, InTurn, sent)} :
       \E response \in {Response(at, InTurn, class)} :
       \E c \in {IF spread_votes /\ InTurn /\ sent # {}
                 THEN [courier EXCEPT !.rotation = Only(sent).by] ELSE courier} :
           /\ now' = at
           /\ host' = IF fate = "lost" THEN host ELSE Received(at, InTurn, sent, class)
           /\ history' = IF fate = "lost" THEN history ELSE Noted(Judged(sent, class), at, response)
           /\ disputed' = IF fate # "lost" /\ class \in Disputes THEN sent ELSE disputed
           /\ courier' = IF fate \in {"lost", "response_lost"} \/ ~IsServed(class) THEN c
                         ELSE IF response = {} THEN Delivered(c, sent)
                         ELSE Ingested(Delivered(c, sent), at, Only(response))
    /\ NextPlace

Hears(s) ==
    /\ \E after \in {Ingested(courier, now, s)} :
           /\ courier' = after
           /\ history' = IF after = courier THEN history ELSE Noted(history, now, {s})
    /\ NextPlace
    /\ UNCHANGED <<host, now, disputed>>

\* Another honest host serves the request unless it is an Omit that it refuses.
Serves == IsServed(Classify(now, TRUE, {})) \/ Carriable # {}

Answer ==
    /\ Honest /\ Slot # host.node /\ IsHonest(Slot) /\ Serves
    /\ \E h \in 1..Heights :
           /\ Healed => h = Heights
           /\ \A s \in courier.tips : s.by = Slot => h >= s.block.height
           /\ Hears(Anchor(Slot, h, now))

Lie ==
    /\ Honest /\ ~IsHonest(Slot)
    /\ \E s \in Offered : Admits(now, s) /\ Hears(s)

Skip ==
    /\ Honest /\ Slot # host.node
    /\ ~IsHonest(Slot) \/ ~Healed \/ ~Serves
    /\ NextPlace
    /\ UNCHANGED <<host, courier, now, disputed, history>>

Next == Cast \/ Tick \/ Advance \/ Ask \/ Forge \/ Carry \/ Answer \/ Lie \/ Skip

\* The courier keeps sending, and the watched host's oracle catches up.
Fairness == WF_vars(Cast \/ Carry \/ Answer \/ Lie \/ Skip) /\ WF_vars(Advance)

Idle == UNCHANGED vars

Spec == Init /\ [][Next]_vars /\ Fairness

-----------------------------------------------------------------------------
(* The properties.                                                         *)

AtHost    == Confirmed(host.tally, Started, HostByPair)
AtCourier == Confirmed(courier.tally, Observed # {}, one_hash)
Tip       == {Block(Heights, FALSE)}

agreement == \A b \in AtHost \cup AtCourier : ~b.fake

real_quorum == \A b \in AtHost \cup AtCourier : Attested(history.signed, b.height)

fresh_quorum ==
    \A b \in AtHost \cup AtCourier :
        Attested(history.signed, b.height) => b.height <= history.backed \/ Attested({}, b.height)

no_host_blamed == history.blamed = {}

no_courier_blamed ==
    /\ ~history.courier_blamed
    /\ \A claim \in disputed : Verdict(claim, courier.tips) = "originator"

valid_traffic == ~history.refused

alignment_premise == Healed
alignment_goal    == Observed = {Heights} /\ {s.block : s \in Choice(TRUE)} = Tip
alignment         == alignment_premise ~> alignment_goal

confirmation_premise == Healed
confirmation_goal    == AtHost = Tip /\ AtCourier = Tip
confirmation         == confirmation_premise ~> confirmation_goal
=============================================================================
