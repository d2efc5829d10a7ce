//! When a routine fires.

use std::str::FromStr;

use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::EngineError;

/// Five cron fields: minute, hour, day of the month, month and day of the week.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(example = "30 7 * * 1-5")]
pub struct Schedule(String);

impl Schedule {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A time that the clocks skip fires when they have jumped, and one that they repeat fires once.
    pub fn after(&self, time: Timestamp, zone: &TimeZone) -> impl Iterator<Item = Timestamp> {
        let cron = parse(&self.0).ok();
        let next = move |time: &Timestamp| {
            let found = cron.as_ref()?.find_next_occurrence(&time.to_zoned_datetime(zone.clone()), false);
            found.ok().map(|found| found.timestamp()).filter(|found| found > time)
        };
        // The search keeps the fraction of a second that it starts from.
        let start = Timestamp::from_second(time.as_second()).ok();
        std::iter::successors(start, next).skip(1)
    }
}

fn parse(text: &str) -> Result<Cron, croner::errors::CronError> {
    CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build().parse(text)
}

impl FromStr for Schedule {
    type Err = EngineError;

    fn from_str(text: &str) -> Result<Self, EngineError> {
        let wrong = |why: &str| {
            EngineError::Invalid(format!(
                "{text:?} is not a schedule ({why}); give minute, hour, day, month and weekday, like \"30 7 * * 1-5\""
            ))
        };
        let schedule = Self(text.trim_matches(['"', '\'']).split_whitespace().collect::<Vec<_>>().join(" "));
        parse(&schedule.0).map_err(|error| wrong(&error.to_string()))?;
        let comes = schedule.after(Timestamp::now(), &TimeZone::UTC).next().is_some();
        if comes { Ok(schedule) } else { Err(wrong("that day never comes")) }
    }
}

impl TryFrom<String> for Schedule {
    type Error = EngineError;

    fn try_from(text: String) -> Result<Self, EngineError> {
        text.parse()
    }
}
