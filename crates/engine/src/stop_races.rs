//! Stop against Allow, through the real cards, journal and proxy. It needs the crate's insides only to do
//! without a browser, which would make a thousand races take minutes.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    time::Duration,
};

use tapfirst_gate::{Action, AgentName, Answer, Kind, Site, Standing};
use tapfirst_proxy::{Authority, Config, Held, Proxy};
use tapfirst_store::{ActionSummary, Outcome, Part, Source};

use crate::{
    Engine,
    door::{CardContent, Door, Intent},
    live::LiveTask,
};

const RACES: usize = 1_000;

/// On loopback, whatever has been written can be read at once.
struct Shop {
    listener: TcpListener,
    connections: Vec<TcpStream>,
}

impl Shop {
    fn bytes_arrived(&mut self) -> usize {
        self.connections.extend(std::iter::from_fn(|| Some(self.listener.accept().ok()?.0)));
        let read = |connection: &mut TcpStream| {
            connection.set_nonblocking(true).unwrap();
            connection.read(&mut [0; 4096]).unwrap_or(0)
        };
        self.connections.iter_mut().map(read).sum()
    }
}

async fn admit_and_send(door: Arc<Door>, held: Held) {
    let action = Action::new(Kind::Send, Site::of(held.url()), held.digest());
    let summary = ActionSummary::of(&action, "Order".into());
    let content = CardContent::of(Part { destination: held.url().to_string(), ..Part::default() });
    if let Ok(admitted) = door.admit(Intent::new(action, summary, content)).await {
        door.perform(admitted, async |attempt| {
            (Outcome::Unknown, format!("{:?}", held.release(attempt).await))
        })
        .await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn nothing_leaves_after_stop_returns_even_if_a_yes_comes_at_the_same_moment() {
    let home = tempfile::tempdir().unwrap();
    let (engine, owner) = Engine::open(home.path()).unwrap();
    let owner = Arc::new(owner);
    let authority = Arc::new(Authority::generate().unwrap());
    let (proxy, mut requests) = Proxy::start(Config {
        authority,
        exceptions: Default::default(),
        spill: home.path().into(),
        label_header: "label",
    })
    .unwrap();
    let mut shop = Shop { listener: TcpListener::bind("127.0.0.1:0").unwrap(), connections: Vec::new() };
    shop.listener.set_nonblocking(true).unwrap();
    let address = shop.listener.local_addr().unwrap();
    let (mut random, mut sent) = (fastrand::Rng::with_seed(1), 0);

    for race in 0..RACES {
        let record = engine.new_record(&AgentName::default(), Source::Terminal, "race").unwrap();
        let standing = Standing::new(record.id.clone(), record.agent.clone());
        let live = LiveTask::begin(&engine, record, standing).unwrap();
        let mut page = TcpStream::connect(proxy.address()).unwrap();
        let request =
            format!("POST http://{address}/{race} HTTP/1.1\r\nHost: {address}\r\nContent-Length: 1\r\n\r\n1");
        page.write_all(request.as_bytes()).unwrap();
        let sender = tokio::spawn(admit_and_send(live.door.clone(), requests.recv().await.unwrap()));
        live.task.until(|progress| progress.cards_waiting == 1).await;

        let (card, owner, answerer) = (engine.cards().remove(0).id, owner.clone(), engine.clone());
        // Delays from microseconds to 16 ms, so that Stop falls at every stage on a slow machine too.
        let mut delay =
            |most: u32| Duration::from_micros(1 << random.u32(..most)).mul_f32(1.0 + random.f32());
        let (before_yes, before_stop) = (delay(10), delay(14));
        let yes = tokio::task::spawn_blocking(move || {
            std::thread::sleep(before_yes);
            answerer.answer(&owner, &card, Answer::Once, None).ok();
        });
        std::thread::sleep(before_stop);
        engine.stop(Some(&live.task.id)).await.unwrap();
        sent += usize::from(shop.bytes_arrived() > 0);

        yes.await.unwrap();
        sender.await.unwrap();
        tokio::time::sleep(Duration::from_millis(2)).await;
        assert_eq!(shop.bytes_arrived(), 0, "race {race}");
        shop.connections.clear();
    }
    assert!(0 < sent && sent < RACES, "Allow won {sent} of the races, so they were no races");
}
