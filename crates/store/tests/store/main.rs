#![allow(clippy::unwrap_used, clippy::panic)]

use std::{fs, time::Instant};

use jiff::Timestamp;
use secrecy::ExposeSecret;
use tapfirst_gate::{
    Action, AgentName, Area, Digest, Effect, Gate, Grounds, Kind, Permit, Repeat, Rule, Scope, Standing,
    TaskId, Verdict,
};
use tapfirst_store::{
    ActionSummary, ActivityQuery, Cost, Device, Event, Outcome, Source, Store, StoreError, Task, TaskState,
};
use tempfile::{TempDir, tempdir};

fn store_with_task() -> (TempDir, Store, Task) {
    let folder = tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let task = Task {
        id: TaskId::random(),
        agent: AgentName::default(),
        source: Source::Terminal,
        routine: None,
        goal: "Buy a kettle".into(),
        state: TaskState::Observing,
        note: None,
        needs_owner: false,
        barrier: None,
        question: None,
        unread: Vec::new(),
        in_inbox: false,
        has_screen: false,
        taken_over: false,
        servers: Vec::new(),
        started: Timestamp::now(),
        updated: Timestamp::now(),
    };
    store.save_task(&task).unwrap();
    (folder, store, task)
}

fn permit(task: &Task, likeness: Digest) -> Permit {
    let (mut gate, owner) = Gate::new();
    gate.edit_rules(&owner, |rules| {
        rules.push(Rule::new(Effect::Allow, None, Scope::of_kind(Kind::Send)).unwrap())
    });
    let mut standing = Standing::new(task.id.clone(), task.agent.clone());
    match gate.judge(Action::new(Kind::Send, None, likeness), &mut standing, Instant::now()) {
        Verdict::Allow(permit) => permit,
        other => panic!("{other:?}"),
    }
}

fn passed(title: &str) -> Event {
    Event::Passed {
        act: ActionSummary { title: title.into(), ..ActionSummary::default() },
        grounds: Grounds::Setting { area: Area::Web },
    }
}

#[test]
fn a_change_that_a_crash_cut_short_is_unknown_and_its_task_is_to_resume() {
    let (folder, store, task) = store_with_task();
    let likeness = Digest::of(["order"]);
    store.append(&task.id, &task.agent, passed("Open shop.example"));
    let _ = store.spend(permit(&task, likeness), &task.agent, ActionSummary::default()).unwrap();
    drop(store);

    let store = Store::open(folder.path()).unwrap();
    assert_eq!(store.repeat_of(&likeness, None).unwrap(), Some(Repeat::OutcomeUnknown));
    assert_eq!(store.outcomes_since_failure(&task.id).unwrap()[0].1, likeness);
    let task = store.task(&task.id).unwrap().unwrap();
    assert!(task.state == TaskState::ToResume && task.note.unwrap().contains("may have happened"));
    let events: Vec<Event> =
        store.journal(&task.id, 0, 10).unwrap().into_iter().map(|entry| entry.event).collect();
    assert!(matches!(
        events[..],
        [
            Event::Passed { .. },
            Event::Sending { .. },
            Event::Sent { outcome: Outcome::Unknown, .. },
            Event::Ended { .. }
        ]
    ));
}

#[test]
fn only_a_change_that_may_have_happened_makes_a_repeat() {
    let (_folder, store, task) = store_with_task();
    for (outcome, repeat) in [
        (Outcome::Accepted, Some(Repeat::JustSucceeded)),
        (Outcome::Unknown, Some(Repeat::OutcomeUnknown)),
        (Outcome::Rejected, None),
        (Outcome::NotSent, None),
    ] {
        let likeness = Digest::of([<&str>::from(outcome)]);
        let (_attempt, entry) =
            store.spend(permit(&task, likeness), &task.agent, ActionSummary::default()).unwrap();
        store.conclude(&entry, outcome, String::new()).unwrap();
        assert_eq!(store.repeat_of(&likeness, None).unwrap(), repeat);
    }
}

#[test]
fn an_ended_task_spends_no_permit() {
    let (_folder, store, task) = store_with_task();
    store.save_task(&Task { state: TaskState::ToResume, ..task.clone() }).unwrap();
    let spent = store.spend(permit(&task, Digest::of(["late"])), &task.agent, ActionSummary::default());
    assert!(matches!(spent, Err(StoreError::TaskEnded)));
    assert!(store.journal(&task.id, 0, 10).unwrap().is_empty());
}

#[test]
fn activity_is_searched_by_the_starts_of_words_and_paged() {
    let (_folder, store, task) = store_with_task();
    for title in ["Open café.example", "Open shop.example", "Prepare on shop.example: basket"] {
        store.append(&task.id, &task.agent, passed(title));
    }
    store.append(&task.id, &task.agent, Event::AgentSaid { text: "shop".into() });
    let find = |search: &str, before, limit| {
        store.activity(&ActivityQuery { search: Some(search.into()), before, limit }).unwrap()
    };
    assert_eq!(find("", None, None).len(), 3);
    assert_eq!(find("CAFE", None, None)[0].act.title, "Open café.example");
    assert_eq!(find("\"shop.exa\" ope*", None, None).len(), 1);
    assert!(find("shop OR cafe", None, None).is_empty());
    let first = find("shop", None, Some(1));
    assert_eq!(find("shop", Some(first[0].id), None)[0].act.title, "Open shop.example");
}

#[test]
fn retention_forgets_only_tasks_that_have_ended() {
    let (_folder, store, going) = store_with_task();
    let ended = Task { id: TaskId::random(), state: TaskState::Done, ..going.clone() };
    store.save_task(&ended).unwrap();
    store.append(&ended.id, &ended.agent, passed("Open old.example"));
    let picture = store.save_picture(&ended.id, "image/png", b"png").unwrap();
    assert_eq!(store.forget_before(Timestamp::MAX).unwrap(), 1);
    assert!(store.task(&going.id).unwrap().is_some() && store.picture(picture).unwrap().is_none());
    assert!(
        store
            .activity(&ActivityQuery { search: Some("old".into()), ..Default::default() })
            .unwrap()
            .is_empty()
    );
}

#[test]
fn a_sealed_key_is_in_no_file_and_opens_only_with_the_sealing_key() {
    let (folder, store, _) = store_with_task();
    store.seal("a key", &"sk-canary".into()).unwrap();
    assert_eq!(store.unseal("a key").unwrap().unwrap().expose_secret(), "sk-canary");
    for file in fs::read_dir(folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains("sk-canary"));
    }
    fs::write(folder.path().join("sealing.key"), [7; 32]).unwrap();
    assert!(matches!(store.unseal("a key"), Err(StoreError::Seal(_))));
}

#[test]
fn a_newer_database_is_refused_and_left_alone() {
    let (folder, store, _) = store_with_task();
    drop(store);
    let connection = rusqlite::Connection::open(folder.path().join("tapfirst.db")).unwrap();
    connection.pragma_update(None, "user_version", 999).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(StoreError::TooNew)));
    assert_eq!(connection.query_one("SELECT count(*) FROM tasks", [], |row| row.get(0)), Ok(1));
}

#[test]
fn a_sign_in_code_works_once_and_not_after_it_expires() {
    let (_folder, store, _) = store_with_task();
    let (code, token) = (Digest::of(["code"]), Digest::of(["token"]));
    let minutes = |count: i64| Timestamp::from_second(Timestamp::now().as_second() + 60 * count).unwrap();
    let sign_in = |id: &str, at| {
        let device = Device {
            id: id.into(),
            name: "A browser".into(),
            added: at,
            last_seen: at,
            notifies: false,
            paired_by: None,
        };
        store.sign_in(code, device, token).unwrap().is_some()
    };
    store.save_sign_in_code(code, minutes(10), None).unwrap();
    assert_eq!(
        [sign_in("late", minutes(11)), sign_in("first", minutes(9)), sign_in("second", minutes(9))],
        [false, true, false]
    );
    assert_eq!(store.device_with(token).unwrap().unwrap().id, "first");
}

#[test]
fn a_cost_is_read_as_any_amount_and_to_a_millionth() {
    let millionths =
        |text: &str| text.parse::<Cost>().map(Cost::millionths).map_err(|error| error.to_string());
    for same in ["12,50", "12.50", "12.5", "$12.50", "12,50 usd", "12.500000"] {
        assert_eq!(millionths(same), Ok(12_500_000), "{same}");
    }
    assert_eq!(millionths("0,075"), Ok(75_000));
    assert_eq!(millionths("1,234.50"), Ok(1_234_500_000));
    for (text, problem) in [
        ("1,234", "thousands"),
        ("12.500", "thousands"),
        ("12 EUR", "US dollars"),
        ("-1", "not an amount"),
        ("0.0000001", "not an amount"),
        ("1.é", "not an amount"),
        ("99999999999", "billion"),
    ] {
        assert!(millionths(text).unwrap_err().contains(problem), "{text}");
    }
    for cost in [0, 1, 350, 75_000, 1_125_000, 12_500_000, 1_234_567_891].map(Cost::from_millionths) {
        assert_eq!(cost.to_string().parse(), Ok(cost));
    }
}
