//! Amounts, as whole numbers of a currency's smallest unit.

use std::{fmt, str::FromStr};

pub use iso_currency::Currency;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// In JSON an amount is text such as `"39.95 EUR"`. The currency is absent where it is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "39.95 EUR")]
pub struct Money(Amount);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Amount {
    minor: u64,
    currency: Option<Currency>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MoneyError {
    #[error("{0:?} is not an amount: write it like 12.50 or 12,50 EUR")]
    Unreadable(String),
    #[error(
        "{0:?} could be a whole amount or a fraction: leave out the thousands separator, or add the cents"
    )]
    Ambiguous(String),
}

const SYMBOLS: [(&str, Currency); 5] = [
    ("€", Currency::EUR),
    ("$", Currency::USD),
    ("£", Currency::GBP),
    ("¥", Currency::JPY),
    ("₹", Currency::INR),
];

impl Money {
    pub fn new(minor: u64, currency: Option<Currency>) -> Self {
        Self(Amount { minor, currency })
    }

    pub fn minor(self) -> u64 {
        self.0.minor
    }

    pub fn currency(self) -> Option<Currency> {
        self.0.currency
    }

    /// Reads digits with any common grouping, as a page prints them. Three digits after the last separator
    /// are a group, unless the currency has three decimals.
    pub fn from_digits(number: &str, currency: Option<Currency>) -> Option<Self> {
        let decimals = decimals(currency);
        let number: String = number.chars().filter(|c| !c.is_whitespace() && !"'’".contains(*c)).collect();
        let (whole, fraction) = match number.rsplit_once(['.', ',']) {
            Some((whole, tail)) if tail.len() != 3 || decimals == 3 => (whole, tail),
            _ => (number.as_str(), ""),
        };
        let mut groups = whole.split(['.', ',']);
        let last_group_is_whole = groups.next_back().is_some_and(|last| last.len() == 3 || last == whole);
        let fraction = fraction.trim_end_matches('0');
        let digits = format!("{}{fraction:0<decimals$}", whole.replace(['.', ','], ""));
        let sound = last_group_is_whole
            && fraction.len() <= decimals
            && number.contains(|c: char| c.is_ascii_digit())
            && digits.bytes().all(|b| b.is_ascii_digit());
        digits.parse().ok().filter(|_| sound).map(|minor| Self::new(minor, currency))
    }

    /// Whether this is certainly no more than `limit`. Another currency is not certainly anything; a limit
    /// without a currency holds in each.
    pub fn is_within(self, limit: Self) -> bool {
        let scaled = |a: Self, b: Self| u128::from(a.minor()) * 10u128.pow(decimals(b.currency()) as u32);
        limit.currency().is_none_or(|c| self.currency() == Some(c))
            && scaled(self, limit) <= scaled(limit, self)
    }
}

fn decimals(currency: Option<Currency>) -> usize {
    currency.and_then(Currency::exponent).map_or(2, usize::from)
}

/// Reads an amount as an owner types it, and refuses to guess at `1,234`.
impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let unreadable = || MoneyError::Unreadable(text.into());
        let in_number = |c: char| c.is_ascii_digit() || ".,".contains(c);
        let number = text.trim_matches(|c| !in_number(c));
        let unit = text.replacen(number, "", 1).trim().to_uppercase();
        let symbol = SYMBOLS.iter().find(|(symbol, _)| *symbol == unit).map(|(_, currency)| *currency);
        let currency = symbol.or_else(|| Currency::from_code(&unit));
        if currency.is_none() && !unit.is_empty() {
            return Err(unreadable());
        }
        if let [_, tail] = number.split(['.', ',']).collect::<Vec<_>>()[..]
            && tail.len() == 3
            && decimals(currency) == 2
        {
            return Err(MoneyError::Ambiguous(text.into()));
        }
        Self::from_digits(number, currency).ok_or_else(unreadable)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = decimals(self.currency());
        let unit = 10u64.pow(decimals as u32);
        write!(f, "{}", self.minor() / unit)?;
        if decimals > 0 {
            write!(f, ".{:0decimals$}", self.minor() % unit)?;
        }
        self.currency().map_or(Ok(()), |currency| write!(f, " {}", currency.code()))
    }
}

impl TryFrom<String> for Money {
    type Error = MoneyError;

    fn try_from(text: String) -> Result<Self, MoneyError> {
        text.parse()
    }
}

impl From<Money> for String {
    fn from(money: Money) -> Self {
        money.to_string()
    }
}
