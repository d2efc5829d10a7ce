use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use strum::VariantArray;
use tapfirst_gate::{Currency, Money, RuleId};

use super::*;

const SITES: &[&str] = &["a.example", "b.example"];

fn any_action() -> impl Strategy<Value = Action> {
    let recipients =
        proptest::sample::subsequence(vec!["x@a.example".to_owned(), "y@a.example".to_owned()], 0..=2);
    (select(Kind::VARIANTS), select(SITES), any::<[bool; 2]>(), recipients).prop_map(
        |(kind, at, [is_read, legible], recipients)| Action {
            is_read,
            legible,
            recipients,
            ..action(kind, at)
        },
    )
}

/// Includes rules that `Rule::new` refuses, as a tampered database could hold.
fn any_rule() -> impl Strategy<Value = Rule> {
    (select(Effect::VARIANTS), select(Kind::VARIANTS), proptest::option::of(select(SITES))).prop_map(
        |(effect, kind, at)| Rule {
            id: RuleId::random(),
            effect,
            agent: None,
            scope: Scope { site: at.map(site), ..Scope::of_kind(kind) },
        },
    )
}

fn any_bench() -> impl Strategy<Value = (Vec<Rule>, bool, Vec<(Action, Answer)>)> {
    let history = prop::collection::vec((any_action(), select(Answer::VARIANTS)), 0..8);
    (prop::collection::vec(any_rule(), 0..12), any::<bool>(), history)
}

fn build((rules, always_ask, history): (Vec<Rule>, bool, Vec<(Action, Answer)>)) -> Bench {
    let mut bench = Bench::new();
    bench.gate.edit_rules(&bench.owner, |saved| *saved = rules);
    if always_ask {
        bench.always_ask();
    }
    for (action, answer) in history {
        if matches!(bench.judge(action.clone()), Verdict::Ask(question) if question.answers().contains(&answer))
        {
            let _ = bench.answer(action, answer);
        }
    }
    bench
}

fn strictness(verdict: &Verdict) -> Effect {
    match verdict {
        Verdict::Allow(_) => Effect::Allow,
        Verdict::Ask(_) => Effect::Ask,
        Verdict::Refuse(_) => Effect::Deny,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_lets_a_floor_action_through(bench in any_bench(), action in any_action()) {
        match build(bench).judge(action.clone()) {
            Verdict::Allow(_) => prop_assert!(!action.kind.always_asks()),
            Verdict::Ask(question) if action.kind.always_asks() => prop_assert_eq!(question.answers(), THIS_TIME_ONLY),
            _ => {}
        }
    }

    #[test]
    fn a_change_passes_only_on_a_grant_or_a_rule(bench in any_bench(), action in any_action()) {
        if let (true, Verdict::Allow(permit)) = (action.is_change(), build(bench).judge(action)) {
            let by_the_owner = matches!(permit.grounds(), Grounds::Grant | Grounds::Rule { .. });
            prop_assert!(by_the_owner);
        }
    }

    #[test]
    fn an_ask_or_deny_rule_never_loosens_a_verdict(bench in any_bench(), action in any_action(), rule in any_rule()) {
        let mut bench = build(bench);
        let before = strictness(&bench.judge(action.clone()));
        bench.gate.edit_rules(&bench.owner, |rules| rules.push(Rule { effect: rule.effect.max(Effect::Ask), ..rule }));
        prop_assert!(strictness(&bench.judge(action)) >= before);
    }

    #[test]
    fn a_stopped_task_gets_nothing(bench in any_bench(), action in any_action()) {
        let mut bench = build(bench);
        bench.task.stopped = true;
        prop_assert_eq!(bench.refuses(action), Refusal::Stopped);
    }

    #[test]
    fn an_amount_reads_back_as_written(minor in 0..u64::MAX / 1000, currency in select(&[None, Some(Currency::EUR), Some(Currency::JPY), Some(Currency::KWD)][..])) {
        let money = Money::new(minor, currency);
        prop_assert_eq!(money.to_string().parse(), Ok(money));
    }

    #[test]
    fn a_site_reads_back_as_written(text in "(https?://)?[a-c0-9.:/@ü\\[\\]-]{1,14}") {
        if let Ok(site) = text.parse::<Site>() {
            prop_assert_eq!(site.as_str().parse::<Site>().ok(), Some(site));
        }
    }
}
