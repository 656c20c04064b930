//! Go's `time` package. The local zone is always UTC, because the environment is never read.

pub mod duration;
mod layout;
mod parse;
mod zone;

pub use layout::{MONTHS, WEEKDAYS};
pub use zone::NamedZone;

/// One second, in nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

/// An instant, and the zone in which it is displayed. Unlike `jiff`, Go has no maximum year.
#[derive(Clone)]
pub struct Time {
    /// Nanoseconds since the Unix epoch.
    pub nanoseconds: i128,
    /// The zone used for formatting and for calendar fields.
    pub zone: Zone,
}

/// A time zone.
#[derive(Clone)]
pub enum Zone {
    /// A constant offset.
    Fixed {
        /// The abbreviation, which may be empty.
        name: String,
        /// Seconds east of UTC.
        offset: i64,
    },
    /// A zone from the IANA database.
    Named(NamedZone),
}

impl Zone {
    /// Coordinated Universal Time.
    pub fn utc() -> Self {
        Self::Fixed { name: "UTC".to_owned(), offset: 0 }
    }

    /// Looks up a zone in the built-in IANA database. The name is case-sensitive.
    pub fn named(name: &str) -> Option<Self> {
        NamedZone::find(name).map(Self::Named)
    }
}

/// A calendar date and a time of day. A field that is out of range carries over into the next.
#[derive(Clone, Copy, Default)]
pub struct Civil {
    /// The year, in the proleptic Gregorian calendar.
    pub year: i64,
    /// The month, from 1.
    pub month: i64,
    /// The day of the month, from 1.
    pub day: i64,
    /// The hour, from 0 to 23.
    pub hour: i64,
    /// The minute of the hour.
    pub minute: i64,
    /// The second of the minute.
    pub second: i64,
    /// The fraction of the second.
    pub nanosecond: i64,
}

// The calendar repeats every 400 years. Counting them from March puts each leap day last.
const DAYS_PER_ERA: i64 = 146_097;
const DAYS_BEFORE_EPOCH: i64 = 719_468;

impl Civil {
    /// Days since the epoch. A month or a day out of range carries over.
    fn days(&self) -> i64 {
        let months = self.year * 12 + self.month - 3;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * month + 2) / 5 + self.day - 1 - DAYS_BEFORE_EPOCH
    }

    fn on_day(days: i64) -> Self {
        let first_of = |year, month| Self { year, month, day: 1, ..Self::default() }.days();
        let estimate = 1970 + (days * 400).div_euclid(DAYS_PER_ERA);
        let year = (estimate - 1..=estimate + 1).rfind(|year| first_of(*year, 1) <= days);
        let year = year.unwrap_or(estimate);
        let month = (1..=12).rfind(|month| first_of(year, *month) <= days).unwrap_or(1);
        Self { year, month, day: days - first_of(year, month) + 1, ..Self::default() }
    }

    /// The day of the week. Sunday is 0.
    pub fn weekday(&self) -> i64 {
        (self.days() + 4).rem_euclid(7)
    }

    /// The day of the year, from 1.
    pub fn year_day(&self) -> i64 {
        self.days() - Self { month: 1, day: 0, ..*self }.days()
    }
}

impl Time {
    /// Converts a Unix timestamp to a time in UTC.
    pub fn from_unix(seconds: i64) -> Self {
        Self { nanoseconds: i128::from(seconds) * i128::from(SECOND), zone: Zone::utc() }
    }

    /// Go's zero time: the first instant of the year 1.
    pub fn zero() -> Self {
        Self::from_civil(Civil { year: 1, month: 1, day: 1, ..Civil::default() }, Zone::utc())
    }

    /// The instant at which a zone has this date and time, like `time.Date`.
    pub fn from_civil(civil: Civil, zone: Zone) -> Self {
        let clock = (civil.hour * 60 + civil.minute) * 60 + civil.second;
        let seconds = civil.days().wrapping_mul(SECONDS_PER_DAY).wrapping_add(clock);
        let time = Self { zone, ..Self::from_unix(seconds) }.add_duration(civil.nanosecond);
        let offset = time.abbreviation_and_offset().1;
        time.add_duration(-offset * SECOND)
    }

    /// Seconds since the Unix epoch.
    pub fn unix(&self) -> i64 {
        self.nanoseconds.div_euclid(SECOND.into()) as i64
    }

    /// Adds a duration in nanoseconds.
    #[must_use]
    pub fn add_duration(self, duration: i64) -> Self {
        Self { nanoseconds: self.nanoseconds + i128::from(duration), ..self }
    }

    /// Nanoseconds since an earlier time, saturating.
    pub fn since(&self, earlier: &Self) -> i64 {
        (self.nanoseconds - earlier.nanoseconds).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The zone's abbreviation at this instant, and its offset in seconds east of UTC.
    pub(crate) fn abbreviation_and_offset(&self) -> (String, i64) {
        match &self.zone {
            Zone::Fixed { name, offset } => (name.clone(), *offset),
            Zone::Named(zone) => zone.at(self.unix()),
        }
    }

    /// The date and time of day in this time's zone.
    pub fn civil(&self) -> Civil {
        let seconds = self.unix().wrapping_add(self.abbreviation_and_offset().1);
        let clock = seconds.rem_euclid(SECONDS_PER_DAY);
        Civil {
            hour: clock / 3600,
            minute: clock / 60 % 60,
            second: clock % 60,
            nanosecond: self.nanoseconds.rem_euclid(SECOND.into()) as i64,
            ..Civil::on_day(seconds.div_euclid(SECONDS_PER_DAY))
        }
    }
}
