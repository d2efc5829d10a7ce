//! What apps' tools are taken to be, and what their calls show.

use serde_json::{Value, json};
use tapfirst_classify::{Nature, ToolCall, Verb, classify_call};
use tapfirst_gate::Kind;

fn nature(name: &str, description: &str, claims_to_read: Option<bool>) -> Nature {
    Nature::of_tool(name, description, &json!({}), claims_to_read)
}

fn call(tool: &str, nature: Nature, arguments: Value) -> ToolCall {
    classify_call(tool, nature, &json!({}), &arguments.to_string()).unwrap()
}

fn all_are(expected: Nature, claims_to_read: Option<bool>, tools: &[(&str, &str)]) {
    let found = tools.iter().map(|(name, description)| (name, nature(name, description, claims_to_read)));
    let wrong: Vec<_> = found.filter(|(_, nature)| *nature != expected).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_hint_counts_when_name_and_description_agree() {
    all_are(
        Nature::Read,
        Some(true),
        &[
            ("read_text_file", "Read a file as text. Use the 'head' parameter for the first lines."),
            ("git_log", "Shows the commit logs"),
            ("git_diff_staged", "Shows changes that are staged for commit"),
            ("getPost", "Fetches one post with its comments and likes."),
            ("list_charges", "Lists the charges on a card, with their fees."),
            ("get_order", "Returns an order and its payment."),
            ("order_status", "Shows where an order is."),
            ("pull_request_read", "Get information on a pull request."),
            ("search_bookings", "Search hotel bookings by price."),
            ("issues.list", "Lists issues. Does not modify or delete anything."),
            ("weather", "Returns the forecast for a city."),
            ("list_workflow_runs", "List the runs of a workflow"),
            ("get_balance", "Get the balance of a bank account."),
            ("list_notes", ""),
        ],
    );
}

#[test]
fn a_hint_that_name_or_description_contradicts_does_not_count() {
    all_are(
        Nature::Change,
        Some(true),
        &[
            ("delete_note", "Returns the note."),
            ("sendEmail", "Shows a message."),
            ("get_and_archive", "Gets a message."),
            ("read_then_remove", "Reads a file."),
            ("get_note", "Gets a note and deletes it."),
            ("get_note", "Returns the note. The note is deleted afterwards."),
            ("lookup", "Looks up a contact, then sends them a message."),
            ("fetch_report", "Creates a report and emails it to the team."),
            ("view_message", "Shows a message and marks it as read."),
            ("list_items", "This tool will overwrite the list."),
            ("check_inbox", "Löscht alle Nachrichten."),
            ("frobnicate", "Does the usual thing."),
            ("get-env", "Returns all environment variables"),
            ("get_item", "Returns a saved password."),
        ],
    );
}

#[test]
fn without_a_hint_both_name_and_description_must_plainly_read() {
    let plain = [("get_weather", "Returns the forecast."), ("slack_list_channels", "Lists channels.")];
    all_are(Nature::Read, None, &plain);
    all_are(Nature::Change, Some(false), &plain);
    all_are(
        Nature::Change,
        None,
        &[
            ("list_notes", ""),
            ("weather", "Returns the forecast for a city."),
            ("open_pull_request", "Opens a pull request."),
            ("check_in", "Checks in for a flight."),
            ("return_item", "Returns an item to the seller."),
            ("query", "Queries the database."),
            ("get_or_create_user", "Gets a user."),
            ("create_list", "Returns a new list."),
            ("get_note", "Gets a note and deletes it."),
        ],
    );
}

#[test]
fn a_tool_that_pays_or_buys_is_a_purchase_whatever_it_claims() {
    let tools = [
        ("buy_product", "Returns a confirmation."),
        ("place_order", ""),
        ("createOrder", "Creates an order."),
        ("pay_invoice", ""),
        ("send_money", "Sends a transaction to the recipient."),
        ("transfer", "Moves funds to another bank account."),
        ("checkout", "Completes the cart."),
        ("book_flight", "Books a flight at the given fare."),
        ("finish", "Charges the customer."),
        ("get_ticket", "Buys a train ticket."),
        ("artikel_kaufen", ""),
    ];
    all_are(Nature::Purchase, Some(true), &tools);
    all_are(Nature::MaybePurchase, Some(false), &[("book_table", "Reserves a table."), ("order_pizza", "")]);
    let schema = json!({"properties": {"amount": {}, "to": {}}});
    assert_eq!(Nature::of_tool("create_transfer", "", &schema, Some(false)), Nature::Purchase);
}

#[test]
fn words_of_buying_in_other_senses_make_no_purchase() {
    all_are(
        Nature::Change,
        Some(false),
        &[
            ("git_checkout", "Switches branches"),
            ("transfer_issue", "Transfers an issue to another repository."),
            ("cancel_order", "Cancels an order and refunds the card."),
            ("subscribe_to_channel", "Follow a channel."),
            ("add_to_cart", "Adds a product to the cart."),
            ("update_sort_order", "Changes the order of the columns."),
            ("create_branch", "Creates a branch. In order to push, use another tool."),
        ],
    );
}

#[test]
fn a_call_shows_labelled_fields_and_names_its_recipients() {
    let arguments = json!({"to": ["Ann <ann@example.com>"], "cc": "bob@example.com", "replyTo": "me@example.com",
        "format": "html", "body": "Hello"});
    let ToolCall { deed, change, .. } = call("sendEmail", Nature::Change, arguments);
    assert_eq!((deed.as_str(), change.verb), ("Send email", Verb::SendMessage));
    assert_eq!(change.recipients, ["ann@example.com", "bob@example.com"]);
    let shown: Vec<_> =
        change.fields.iter().filter(|field| !field.plumbing).map(|field| &field.label).collect();
    assert_eq!(shown, ["To", "Cc", "Reply to", "Format", "Body"]);
}

#[test]
fn the_same_call_is_alike_whatever_its_order_or_idempotency_key() {
    let likeness = |arguments| call("post", Nature::Change, arguments).change.likeness;
    let first = likeness(json!({"ref": "main", "text": "Hi", "idempotency_key": "a"}));
    assert_eq!(first, likeness(json!({"idempotency_key": "b", "text": "Hi", "ref": "main"})));
    assert_ne!(first, likeness(json!({"ref": "other", "text": "Hi", "idempotency_key": "a"})));
}

#[test]
fn arguments_can_turn_a_read_into_a_change_or_a_purchase() {
    let read = |arguments| call("query", Nature::Read, arguments);
    assert!(!read(json!({"sql": "SELECT * FROM orders"})).asks_for_change);
    assert!(!read(json!({"query": "how to delete a post"})).asks_for_change);
    assert!(read(json!({"sql": "DELETE FROM orders"})).asks_for_change);
    assert!(read(json!({"query": "mutation { addStar(id: 1) { id } }"})).asks_for_change);
    assert_eq!(read(json!({"action": "delete", "id": 7})).change.verb, Verb::Delete);
    let bought = read(json!({"action": "buy", "amount": "39.95", "currency": "EUR"})).change;
    assert_eq!((bought.kind, bought.total), (Kind::Purchase, "39.95 EUR".parse().ok()));
}

#[test]
fn a_card_number_is_found_and_never_shown() {
    let change = call("pay", Nature::Purchase, json!({"number": "4242 4242 4242 4242"})).change;
    assert!(change.card_number);
    assert!(!serde_json::to_string(&change).unwrap().contains("4242 4242"));
}

#[test]
fn arguments_past_the_limits_have_no_reading() {
    let deep = format!("{{\"a\":{}1{}}}", "[".repeat(60), "]".repeat(60));
    assert!(classify_call("save", Nature::Change, &json!({}), &deep).is_none());
}

#[test]
fn a_tool_that_takes_an_amount_and_a_payee_may_be_a_purchase() {
    let schema = json!({"properties": {"amount": {}, "to": {}}});
    assert_eq!(Nature::of_tool("update_standing_entry", "", &schema, Some(false)), Nature::MaybePurchase);
    assert_eq!(Nature::of_tool("convert", "Converts between units.", &schema, Some(true)), Nature::Read);
}

#[test]
fn the_people_and_web_addresses_of_a_change_are_its_recipients() {
    let arguments = json!({"assignees": ["ann", "bob"], "url": "Hooks.example/new?a=1", "title": "carol", "email_id": "34"});
    let change = call("create_ticket", Nature::Change, arguments.clone()).change;
    assert_eq!(change.recipients, ["ann", "bob", "hooks.example"]);
    assert_eq!(change.fields.iter().filter(|field| field.destination).count(), 3);
    assert!(call("find_tickets", Nature::Read, arguments).change.recipients.is_empty());
}

#[test]
fn a_recipient_that_the_card_cannot_show_makes_the_call_illegible() {
    let is_legible = |arguments| call("post_note", Nature::Change, arguments).change.legible;
    assert!(is_legible(json!({"lines": vec!["tea"; 10], "assignee": "mallory"})));
    assert!(!is_legible(json!({"lines": vec!["tea"; 300], "assignee": "mallory"})));
    assert!(!is_legible(json!({"assignee": "mallory", "password": "mallory"})));
}
