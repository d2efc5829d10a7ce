//! A calendar month, which begins at a different moment in each time zone.

use std::{fmt, ops::Range, str::FromStr};

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::EngineError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "2027-01")]
pub struct Month(Date);

impl Month {
    pub(crate) fn of(moment: Timestamp, zone: &TimeZone) -> Self {
        Self(zone.to_datetime(moment).date().first_of_month())
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1.month()))
    }

    pub(crate) fn period(self, zone: &TimeZone) -> Range<Timestamp> {
        // Only the very end of the calendar has no moment.
        let start = |month: Self| zone.to_timestamp(month.0.into()).unwrap_or(Timestamp::MAX);
        start(self)..start(self.next())
    }
}

impl FromStr for Month {
    type Err = EngineError;

    fn from_str(text: &str) -> Result<Self, EngineError> {
        let problem = |_| EngineError::Invalid(format!("{text:?} is not a month: write it like 2027-01"));
        Date::strptime("%Y-%m-%d", format!("{}-01", text.trim())).map(Self).map_err(problem)
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}", self.0.year(), self.0.month())
    }
}

impl TryFrom<String> for Month {
    type Error = EngineError;

    fn try_from(text: String) -> Result<Self, EngineError> {
        text.parse()
    }
}

impl From<Month> for String {
    fn from(month: Month) -> Self {
        month.to_string()
    }
}
