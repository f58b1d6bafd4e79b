//! A whole node: the driver, the store, the transport and the log.

use std::{pin::pin, time::Duration};

use serde_json::Map;
use tokio::{
    task::spawn_blocking,
    time::{MissedTickBehavior, interval},
};

use crate::{
    Action, Clock, Config, Done, Driver, Error, Event, Hosted, Link, Links, Owner, Secrets, Start,
    Store, Transport,
    hosted::Signer,
    keys::random,
    log::{Log, Recorded},
};

const PULSE: Duration = Duration::from_millis(50);

/// What a node reports as it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Its key has signed something.
    Signed,
    /// It has this many final blocks.
    Reached(u64),
}

/// Runs a node until `stop` ends. It also stops, with an error, if its disk fails or its machine halts.
pub async fn run(
    config: &Config,
    boot: impl FnOnce(&Start) -> Result<Hosted, Error>,
    stop: impl Future<Output = ()>,
    report: impl FnMut(Progress),
) -> Result<(), Error> {
    run_over(|transport| transport, config, boot, stop, report).await
}

/// [`run`], with something around its transport.
pub async fn run_over<L: Link>(
    wrap: impl FnOnce(Transport) -> L,
    config: &Config,
    boot: impl FnOnce(&Start) -> Result<Hosted, Error>,
    stop: impl Future<Output = ()>,
    mut report: impl FnMut(Progress),
) -> Result<(), Error> {
    let (mut driver, transport, store) = open(config, boot).await?;
    let mut transport = wrap(transport);
    let (mut stop, mut pulse, mut event) = (pin!(stop), interval(PULSE), Event::Start);
    pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        carry_out(driver.give(event), &store, &mut transport, &mut report).await?;
        // Frames come last, so that no flood holds up the node's own work.
        event = tokio::select! {
            biased;
            () = &mut stop => return Ok(()),
            done = driver.next() => match done {
                Done::Timer(timer) => Event::Timer(timer),
                // redb takes no more writes after a failure, so the node ends without signing.
                Done::Write(outcome) => outcome.map(|()| Event::Persisted { durable: true })?,
            },
            _ = pulse.tick() => Event::Pulse,
            (from, bytes) = transport.receive() => Event::Frame { from, bytes },
        };
    }
}

async fn open(
    config: &Config,
    boot: impl FnOnce(&Start) -> Result<Hosted, Error>,
) -> Result<(Driver<Recorded>, Transport, Store), Error> {
    let Config { network, .. } = config;
    config.check()?;
    let secrets = Secrets::load(&config.key)?;
    let (key, origin) = (secrets.key(), secrets.origin());
    let me = network.index_of(&key).ok_or_else(|| {
        Error::at(&config.key, format!("its public key, {key}, is not among network.members"))
    })?;
    if network.members[me].origin.as_ref().is_some_and(|listed| *listed != origin) {
        return Err(Error(format!("network.members[{me}].origin: that of this key is {origin}")));
    }
    let store = Store::open(&config.store, Owner { key, network: network.id() })?;
    let (record, history) = (store.record()?, store.history()?);
    let mut start = Start {
        network: network.clone(),
        me,
        rules: config.rules.clone(),
        entropy: random()?,
        record,
        history,
        revision: quorate_core::REVISION,
        host_settings: Map::new(),
    };
    let (mut hosted, clock) = (boot(&start)?, Clock::unix());
    start.host_settings = hosted.stand_in.clone().unwrap_or_default();
    let links = Links {
        network: network.id(),
        members: &network.members,
        listen: config.listen_address(me),
        max_frame: hosted.max_frame,
    };
    let transport = Transport::bind(&links, &secrets).await?;
    tracing::info!(%key, listen = %links.listen, "the node has started");
    let log = config
        .log
        .as_ref()
        .map(|folder| Log::create(folder, clock.now(), &start, &hosted))
        .transpose()?;
    hosted.signer = Signer::Keys(Box::new(secrets));
    Ok((Driver::new(Recorded { hosted, log }, clock, store.clone()), transport, store))
}

async fn carry_out(
    actions: Vec<Action>,
    store: &Store,
    transport: &mut impl Link,
    report: &mut impl FnMut(Progress),
) -> Result<(), Error> {
    let changes = actions.iter().filter_map(|action| match action {
        Action::Keep { key, value } => Some((key.clone(), value.clone())),
        _ => None,
    });
    let changes: Vec<_> = changes.collect();
    if !changes.is_empty() {
        let store = store.clone();
        spawn_blocking(move || store.keep(&changes)).await.map_err(Error::new)??;
    }
    for action in actions {
        match action {
            Action::Send { to, bytes } => transport.send(to, &bytes.0),
            Action::Signature(_) => report(Progress::Signed),
            Action::Reached(height) => {
                tracing::info!(height, "final");
                report(Progress::Reached(height));
            }
            Action::Halt(cause) => return Err(Error(cause)),
            _ => {}
        }
    }
    Ok(())
}
