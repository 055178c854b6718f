//! Open and creation options, as `KEY=VALUE`, for the formats that we read and write ourselves.

use crate::flag::Flag;
use crate::runtime::Report;

/// The options that have not been taken yet. Keys are in any letter case, as in GDAL.
pub struct KeyValues(Vec<(String, String)>);

impl KeyValues {
    pub fn new<'a>(options: impl IntoIterator<Item = &'a String>) -> Self {
        let pairs = options.into_iter().map(|option| option.split_once('=').unwrap_or((option, "")));
        Self(pairs.map(|(key, value)| (key.to_uppercase(), value.into())).collect())
    }

    /// The last value of an upper-case key.
    pub fn take(&mut self, key: &str) -> Option<String> {
        self.0.extract_if(.., |(known, _)| known == key).last().map(|(_, value)| value)
    }

    pub fn take_flag(&mut self, key: &str, default: bool) -> bool {
        self.take(key).map_or(default, |value| !["NO", "FALSE", "OFF", "0"].contains(&value.to_uppercase().as_str()))
    }

    pub fn warn_of_the_rest(self, flag: Flag, reason: &str, report: &Report) {
        self.0.into_iter().for_each(|(key, _)| report.no_effect(format!("{flag} {key}"), reason));
    }
}
