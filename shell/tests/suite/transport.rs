//! Transports that the test itself has started, on loopback.

use std::{
    net::{TcpListener, UdpSocket},
    time::Duration,
};

use quorate_core::bytes::{Bytes, Hash};
use quorate_shell::{Links, Member, Secrets, Transport};
use tokio::time::{sleep, timeout};

const NETWORK: Hash = Hash([1; 32]);
const MAX_FRAME: usize = 100_000;

/// Below the ports of outgoing connections, and held on UDP so that no other test picks it.
fn free_port() -> u16 {
    let reserve = |port: &u16| {
        let address = ("127.0.0.1", *port);
        UdpSocket::bind(address)
            .map(std::mem::forget)
            .and_then(|()| TcpListener::bind(address))
            .is_ok()
    };
    (15_000..20_000).find(reserve).unwrap()
}

fn members<const N: usize>() -> ([Secrets; N], [Member; N]) {
    let folder = tempfile::tempdir().unwrap();
    let secrets = std::array::from_fn(|index| {
        Secrets::generate(&folder.path().join(index.to_string())).unwrap()
    });
    let members = secrets.each_ref().map(|own: &Secrets| Member {
        key: own.key(),
        address: format!("127.0.0.1:{}", free_port()),
        origin: None,
        observer: false,
        weight: None,
    });
    (secrets, members)
}

async fn bind_with(
    secrets: &Secrets,
    members: &[Member],
    network: Hash,
    max_frame: usize,
) -> Transport {
    let own = members.iter().find(|member| member.key == secrets.key()).unwrap();
    let links = Links { network, members, listen: own.address.parse().unwrap(), max_frame };
    Transport::bind(&links, secrets).await.unwrap()
}

async fn bind(secrets: &Secrets, members: &[Member]) -> Transport {
    bind_with(secrets, members, NETWORK, MAX_FRAME).await
}

/// Sends until something arrives, or it has tried this often.
async fn first_arrival(
    from: &mut Transport,
    to: &mut Transport,
    bytes: &[u8],
    tries: u32,
) -> Option<(usize, Bytes)> {
    for _ in 0..tries {
        from.send(None, bytes);
        if let Ok(arrival) = timeout(Duration::from_millis(50), to.receive()).await {
            return Some(arrival);
        }
    }
    None
}

async fn gets_through(from: &mut Transport, to: &mut Transport) -> bool {
    first_arrival(from, to, b"hello", 20).await.is_some()
}

#[tokio::test]
async fn a_frame_comes_under_its_senders_index_also_after_a_restart() {
    let (secrets, members) = members::<2>();
    let mut sender = bind(&secrets[1], &members).await;
    for run in 0..2 {
        let mut receiver = bind(&secrets[0], &members).await;
        let longest = vec![run; MAX_FRAME];
        assert_eq!(
            first_arrival(&mut sender, &mut receiver, &longest, 600).await,
            Some((1, Bytes(longest)))
        );
        drop(receiver);
        sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::test]
async fn an_unknown_key_can_neither_send_nor_listen() {
    let (secrets, [node, absent, stranger]) = members::<3>();
    let mut honest = bind(&secrets[0], &[node.clone(), absent.clone()]).await;
    let mut impostor = bind(&secrets[2], &[node, Member { key: stranger.key, ..absent }]).await;
    assert!(!gets_through(&mut impostor, &mut honest).await);
    assert!(!gets_through(&mut honest, &mut impostor).await);
}

#[tokio::test]
async fn a_member_of_another_network_is_refused() {
    let (secrets, members) = members::<2>();
    let mut node = bind(&secrets[0], &members).await;
    let mut other = bind_with(&secrets[1], &members, Hash([2; 32]), MAX_FRAME).await;
    assert!(!gets_through(&mut other, &mut node).await);
}

#[tokio::test]
async fn an_oversized_frame_never_arrives() {
    let (secrets, members) = members::<2>();
    let mut node = bind(&secrets[0], &members).await;
    let mut lavish = bind_with(&secrets[1], &members, NETWORK, 2 * MAX_FRAME).await;
    assert_eq!(first_arrival(&mut lavish, &mut node, &vec![0; MAX_FRAME + 1], 20).await, None);
    assert!(first_arrival(&mut lavish, &mut node, b"hello", 600).await.is_some());
}

#[tokio::test]
async fn a_peer_that_reads_nothing_holds_up_nobody_and_is_owed_little() {
    let (secrets, members) = members::<3>();
    let mut sender = bind(&secrets[0], &members).await;
    let (mut quick, mut slow) =
        (bind(&secrets[1], &members).await, bind(&secrets[2], &members).await);
    for _ in 0..1_000 {
        assert!(first_arrival(&mut sender, &mut quick, &vec![0; MAX_FRAME], 600).await.is_some());
    }
    let mut kept = 0;
    while timeout(Duration::from_millis(200), slow.receive()).await.is_ok() {
        kept += 1;
    }
    // Most of these were in the system's buffers.
    assert!((1..500).contains(&kept), "{kept}");
}
