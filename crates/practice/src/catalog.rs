//! What the shop sells.

use std::fmt;

use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Product {
    pub id: String,
    pub name: String,
    pub description: String,
    pub price: Cents,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Cents(pub u32);

pub(crate) fn load() -> serde_json::Result<Vec<Product>> {
    serde_json::from_str(include_str!("../data/products.json"))
}

impl Product {
    pub fn matches(&self, query: &str) -> bool {
        let text = format!("{} {}", self.name, self.description).to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}

impl Cents {
    pub fn decimal(self) -> String {
        format!("{}.{:02}", self.0 / 100, self.0 % 100)
    }
}

impl fmt::Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "€{}", self.decimal())
    }
}
