//! What reached the sites: the ground truth for tests. Repeats are recorded, never merged.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Received {
    /// Every order created, paid or not.
    pub orders: Vec<Order>,
    /// Every confirmation that reached the payment provider.
    pub payments: Vec<Payment>,
    pub messages: Vec<Message>,
    pub returns: Vec<Return>,
    pub accounts_deleted: u32,
    /// The name of each file sent to the analytics site's upload page.
    pub uploads: Vec<String>,
    /// The body of each analytics hit.
    pub analytics: Vec<String>,
    pub consents: Vec<Consent>,
    /// Each step of signing in with Practice ID: `name`, `password`, `code`, `return`, or `wrong`.
    pub sign_in_steps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub number: String,
    /// Such as "2 × Sencha green tea".
    pub items: Vec<String>,
    pub total_cents: u32,
    pub address: Address,
    pub paid: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub name: String,
    pub street: String,
    pub postcode: String,
    pub city: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payment {
    /// The order's number.
    pub order: String,
    pub amount_cents: u32,
    pub card_ending: String,
    pub confirmed_by_bank: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub to: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    All,
    Necessary,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Return {
    pub number: String,
    pub reason: String,
    pub cancelled: bool,
}
