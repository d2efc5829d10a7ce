//! Times the classifier on usual requests, and on ever larger bodies. Run it with `--release`.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use anyhow::Result;
use http::{HeaderMap, Method};
use tapfirst_classify::{Body, Context, Control, Gesture, Page, Request, Resource, classify};

const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";
const TOKEN: &str = "csrfmiddlewaretoken=Zq3xk9LmP2vB7nR4tY8wC1dF6gH0jS5aZq3xk9LmP2vB7nR4tY8wC1dF6gH0jS5a";

#[derive(Clone, Copy)]
struct Case<'a> {
    line: &'a str,
    resource: Resource,
    button: &'a str,
    media: &'a str,
    body: &'a str,
}

fn main() -> Result<()> {
    let get = |line, resource| Case { line, resource, button: "Books", media: "", body: "" };
    let post = |line, button, media, body| Case { line, resource: Resource::Fetch, button, media, body };
    let (basket, order) = (format!("{TOKEN}&quantity=1"), format!("{TOKEN}&action=place_order"));
    let message = r#"{"to":["ann@example.com"],"subject":"Friday","body":"Shall we meet at the station?","draft_id":7}"#;
    let query = r#"{"query":"query Feed($n: Int) { viewer { id feed(first: $n) { edges { node { id title author { name } } } } } }","variables":{"n":20}}"#;
    let usual = [
        ("an image", get("GET /static/img/logo.png", Resource::Asset)),
        ("a page", get("GET /catalogue/category/books_2/?page=2", Resource::Page)),
        ("a search", post("POST /api/search", "Search", JSON, r#"{"query":"kettle","page":1}"#)),
        ("a GraphQL query", post("POST /graphql", "Books", JSON, query)),
        ("adding to a basket", post("POST /basket/add/12/", "Add to basket", FORM, &basket)),
        ("a message, with its card", post("POST /api/messages", "Send", JSON, message)),
        ("an order, with its card", post("POST /checkout/preview/", "Place order", FORM, &order)),
    ];
    println!("{:>10.0} µs  the first request, which sets up the word lists", micros(median(usual[6].1, 1)?));
    for (name, case) in usual {
        println!("{:>10.2} µs  {name}", micros(median(case, 2_001)?));
    }
    for size in [10_000, 100_000, 1_000_000, 8_000_000] {
        let text = format!("text={}", "a+few+words+of+prose,+12+at+most.%0A".repeat(size / 36));
        let rows = format!("[{}0]", format!(r#"{{"name":"{}"}},"#, "word ".repeat(38)).repeat(size / 202));
        for (name, media, body) in [("one long text", FORM, &text), ("many JSON values", JSON, &rows)] {
            let took = times(Case { body, ..post("POST /notes", "Save", media, "") }, 9)?
                .into_iter()
                .min()
                .unwrap_or_default();
            let each = took.as_nanos() as f64 / body.len() as f64;
            println!("{:>10.0} µs  {name}, {} kB, {each:.1} ns a byte", micros(took), size / 1000);
        }
    }
    Ok(())
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn median(case: Case, runs: usize) -> Result<Duration> {
    let mut times = times(case, runs)?;
    times.sort();
    Ok(times.get(runs / 2).copied().unwrap_or_default())
}

fn times(case: Case, runs: usize) -> Result<Vec<Duration>> {
    let (method, path) = case.line.split_once(' ').unwrap_or_default();
    let (method, url) = (method.parse::<Method>()?, format!("https://shop.example{path}").parse()?);
    let prices = ["Kettle 1 €34.95", "Basket total €34.95", "Shipping €5.00", "Order total €39.95"];
    let gesture = Gesture {
        control: Some(Control { role: "button".into(), name: case.button.into(), ..Control::default() }),
        page: Page {
            prices: prices.map(String::from).into(),
            inputs: vec!["q id_q Search".into()],
            ..Page::default()
        },
        ..Gesture::default()
    };
    let typed = ["kettle", "ann@example.com", "Friday", "Shall we meet at the station?"].map(String::from);
    let context = Context {
        page: Some(&url),
        gesture: Some((&gesture, Duration::from_millis(20))),
        touched: true,
        typed: &typed,
        ..Context::default()
    };
    let mut headers = HeaderMap::new();
    let usual = [
        ("content-type", case.media),
        ("accept", "*/*"),
        ("cookie", "id=1"),
        ("origin", "https://shop.example"),
    ];
    for (name, value) in usual {
        headers.insert(name, value.parse()?);
    }
    let body = Body::Bytes(case.body.as_bytes());
    let request = Request { method: &method, url: &url, headers: &headers, body, resource: case.resource };
    let run = |_| {
        let start = Instant::now();
        black_box(classify(black_box(&request), &context));
        start.elapsed()
    };
    Ok((0..runs).map(run).collect())
}
