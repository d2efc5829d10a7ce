//! The two areas and their two settings, and the setting of an app's tool.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    #[strum(to_string = "Apps and web")]
    Web,
    Computer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Caution {
    #[default]
    AskForSome,
    AlwaysAsk,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Permissions {
    pub web: Caution,
    pub computer: Caution,
}

impl Permissions {
    pub fn of(self, area: Area) -> Caution {
        match area {
            Area::Web => self.web,
            Area::Computer => self.computer,
        }
    }
}

/// In order of strictness. On Ask the area's setting decides, so a read may still pass.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum ToolSetting {
    Allow,
    Ask,
    Off,
}
