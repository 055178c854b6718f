//! Times as the CF conventions give them: a count of some unit since an origin, in one of several calendars.

const DAY: i64 = 86_400;
const MONTHS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/// The last day of the Julian calendar, and the day after it.
const REFORM: [Date; 2] = [[1582, 10, 4], [1582, 10, 15]];

/// Year, month and day.
type Date = [i64; 3];

#[derive(Clone, Copy, PartialEq)]
enum Calendar {
    /// Julian until the reform, and then Gregorian.
    Standard,
    Gregorian,
    Julian,
    NoLeap,
    AllLeap,
    ThirtyDayMonths,
}

impl Calendar {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "standard" | "gregorian" => Self::Standard,
            "proleptic_gregorian" => Self::Gregorian,
            "julian" => Self::Julian,
            "noleap" | "no_leap" | "365_day" => Self::NoLeap,
            "all_leap" | "366_day" => Self::AllLeap,
            "360_day" => Self::ThirtyDayMonths,
            _ => return None,
        })
    }

    /// Counts days, from an origin of the calendar's own.
    fn day_number(self, date @ [year, month, day]: Date) -> i64 {
        // The last year whose February has passed.
        let passed = year - i64::from(month <= 2);
        let leap_days = match self {
            Self::Standard if date < REFORM[1] => {
                let shift = Self::Gregorian.day_number(REFORM[1]) - 1 - Self::Julian.day_number(REFORM[0]);
                return Self::Julian.day_number(date) + shift;
            }
            Self::Standard | Self::Gregorian => passed.div_euclid(4) - passed.div_euclid(100) + passed.div_euclid(400),
            Self::Julian => passed.div_euclid(4),
            Self::NoLeap => 0,
            Self::AllLeap => passed,
            Self::ThirtyDayMonths => return 360 * year + 30 * (month - 1) + day,
        };
        365 * year + leap_days + MONTHS[..month as usize - 1].iter().sum::<i64>() + day
    }

    fn date(self, number: i64) -> Option<Date> {
        if self == Self::Standard && number >= self.day_number(REFORM[1]) {
            return Self::Gregorian.date(number);
        }
        let has_begun = |year, month| self.day_number([year, month, 1]) <= number;
        let year = (0..=number / 360 + 1).rev().find(|&year| has_begun(year, 1))?;
        let month = (1..=12).rev().find(|&month| has_begun(year, month))?;
        Some([year, month, 1 + number - self.day_number([year, month, 1])])
    }

    /// `None` for months and years of no fixed length.
    fn seconds_in(self, unit: &str) -> Option<f64> {
        let days = |count: f64| count * DAY as f64;
        Some(match (unit.strip_suffix('s').filter(|unit| unit.len() > 1).unwrap_or(unit), self) {
            ("year", Self::ThirtyDayMonths) => days(360.0),
            ("month", Self::ThirtyDayMonths) => days(30.0),
            ("common_year", _) => days(365.0),
            ("week", _) => days(7.0),
            ("day" | "d", _) => days(1.0),
            ("hour" | "hr" | "h", _) => 3600.0,
            ("minute" | "min", _) => 60.0,
            ("second" | "sec" | "s", _) => 1.0,
            ("millisecond" | "msec" | "ms", _) => 1e-3,
            ("microsecond" | "us", _) => 1e-6,
            ("nanosecond" | "ns", _) => 1e-9,
            _ => return None,
        })
    }
}

/// The time in UTC, as `2020-02-15` or `2020-02-15 0630`. `units` are such as `days since 2020-1-1 12:00 +01:00`.
pub fn spell(count: f64, units: &str, calendar: &str) -> Option<String> {
    const MAX_SECONDS: f64 = 1e13;
    let calendar = Calendar::named(calendar.trim().to_lowercase().as_str())?;
    let units = units.to_lowercase();
    let (unit, origin) = units.split_once(" since ")?;
    let (date, clock) = origin_of(origin.trim())?;
    let seconds = (clock + count * calendar.seconds_in(unit.trim())?).round();
    let seconds = (seconds.abs() < MAX_SECONDS).then_some(seconds as i64)?;
    let [year, month, day] = calendar.date(calendar.day_number(date) + seconds.div_euclid(DAY))?;
    let clock = seconds.rem_euclid(DAY);
    let clock = match [clock / 3600, clock / 60 % 60, clock % 60] {
        [0, 0, 0] => String::new(),
        [hour, minute, 0] => format!(" {hour:02}{minute:02}"),
        [hour, minute, second] => format!(" {hour:02}{minute:02}{second:02}"),
    };
    Some(format!("{year:04}-{month:02}-{day:02}{clock}"))
}

/// The date, and the seconds from its midnight in UTC.
fn origin_of(text: &str) -> Option<(Date, f64)> {
    let text = ["z", "utc", "gmt"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text);
    let (date, rest) = text.split_once([' ', 't']).unwrap_or((text, ""));
    let mut parts = date.split('-').map(|part| part.parse::<u16>().ok().map(i64::from));
    let [year, month, day] = [(); 3].map(|()| parts.next().unwrap_or(Some(1)));
    let rest = rest.trim();
    let (clock, zone) = rest.split_at(rest.find(['+', '-', ' ']).unwrap_or(rest.len()));
    let zone = zone.trim();
    let offset = match zone.trim_start_matches(['+', '-']) {
        digits if digits.len() > 2 && !digits.contains(':') => {
            let number: u16 = digits.parse().ok()?;
            f64::from(number / 100) * 3600.0 + f64::from(number % 100) * 60.0
        }
        hours => seconds_of(hours)?,
    };
    let date = [year?, month.filter(|month| (1..=12).contains(month))?, day?];
    Some((date, seconds_of(clock)? + if zone.starts_with('-') { offset } else { -offset }))
}

/// Of `hours`, `hours:minutes` or `hours:minutes:seconds`.
fn seconds_of(clock: &str) -> Option<f64> {
    let parts = clock.split(':').filter(|part| !part.is_empty());
    parts.zip([3600.0, 60.0, 1.0]).map(|(part, seconds)| Some(part.parse::<f64>().ok()? * seconds)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_calendar_counts_its_own_days() {
        for (count, units, calendar, wanted) in [
            (17_067_072.0, "hours since 1-1-1 00:00:0.0", "standard", Some("1948-01-01")),
            (17_067_072.0, "hours since 1-1-1", "proleptic_gregorian", Some("1948-01-03")),
            (1.0, "days since 1582-10-04", "gregorian", Some("1582-10-15")),
            (-1.0, "days since 1582-10-15", "standard", Some("1582-10-04")),
            (59.0, "days since 1900-01-01", "standard", Some("1900-03-01")),
            (59.0, "days since 1900-01-01", "julian", Some("1900-02-29")),
            (424.0, "d since 2019-01-01", "noleap", Some("2020-03-01")),
            (59.0, "days since 2019-01-01", "all_leap", Some("2019-02-29")),
            (59.5, "days since 2020-01-01", "360_day", Some("2020-02-30 1200")),
            (13.0, "months since 1960-01-01", "360_day", Some("1961-02-01")),
            (0.0, "seconds since 1992-10-8 15:15:42 -6:00", "standard", Some("1992-10-08 211542")),
            (30.0, "min since 2020-01-01T00:00:00+0100", "standard", Some("2019-12-31 2330")),
            (1.0, "hours since 2020-01-01 12 UTC", "standard", Some("2020-01-01 1300")),
            (1.0, "months since 1960-01-01", "standard", None),
            (1e300, "days since 1960-01-01", "standard", None),
        ] {
            assert_eq!(spell(count, units, calendar).as_deref(), wanted, "{count} {units}, {calendar}");
        }
    }
}
