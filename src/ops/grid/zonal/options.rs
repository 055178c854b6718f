//! The options of `zonal`.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::flag::{ABOVE, EQUAL, GROUP_BY, LONG, MEASURE, PART};
use crate::options::Part;

/// A summary of the cells under a feature. A cell's weight is the fraction of it that a polygon covers, the metres of a
/// line in it, or 1 for a point. Beyond `Count` and `Sum`, a polygon's cells also count by their true size: see [`CellWeight`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The sum of the weights.
    Count,
    /// The sum of each value times its weight.
    Sum,
    /// The weighted mean.
    Mean,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
    /// The standard deviation of the population.
    Stdev,
    /// The 50th percentile.
    Median,
    /// The least value whose cumulative weight reaches this many hundredths of the whole.
    Percentile(f64),
    /// The value with the most weight; the least of those that tie.
    Majority,
    /// The number of distinct values.
    Variety,
    /// The share of the feature that lies on cells with values.
    Coverage,
}

/// What the cells under a polygon are weighed by, in the mean, the deviation, percentiles and the majority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellWeight {
    /// The true area that is covered; but as `Fraction` if there is a raster of weights.
    #[default]
    Area,
    /// The fraction of the cell that is covered, whatever its size.
    Fraction,
}

const NAMES: [(&str, Statistic); 10] = [
    ("count", Statistic::Count),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("stdev", Statistic::Stdev),
    ("median", Statistic::Median),
    ("majority", Statistic::Majority),
    ("variety", Statistic::Variety),
    ("coverage", Statistic::Coverage),
];

impl Statistic {
    /// For a percentile, its share of the weight.
    pub(crate) fn quantile(self) -> Option<f64> {
        match self {
            Self::Median => Some(0.5),
            Self::Percentile(hundredths) => Some(hundredths / 100.0),
            _ => None,
        }
    }
}

impl FromStr for Statistic {
    type Err = Error;

    /// From a name such as `mean` or `p95`.
    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        let percentile = || name.strip_prefix('p')?.parse().ok().filter(|rank| (0.0..=100.0).contains(rank));
        let named = NAMES.iter().find(|(known, _)| *known == name).map(|(_, statistic)| *statistic);
        named.or_else(|| percentile().map(Self::Percentile)).ok_or_else(|| {
            let known = NAMES.map(|(name, _)| name).join(", ");
            Error::Usage(format!("{text:?} is no statistic; there are {known}, and p0 to p100"))
        })
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Percentile(hundredths) => write!(out, "p{hundredths}"),
            _ => out.write_str(NAMES.iter().find(|(_, known)| known == self).map_or("", |(name, _)| name)),
        }
    }
}

/// Which rasters to summarise, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ZonalOptions {
    /// GDAL rasters, folders of tiles, or glob patterns.
    pub rasters: Vec<String>,
    /// The bands to read, from 1; all when empty.
    pub bands: Vec<usize>,
    /// What each raster's columns start with; by default, its file's name.
    pub columns: Vec<String>,
    /// Name bands by their time or description, and not by number.
    pub band_names: bool,
    /// Take the files that each glob matches as the tiles of one raster.
    pub mosaic: bool,
    /// A CSV file that maps each cell's value by linear interpolation.
    pub curve: Option<std::path::PathBuf>,
    /// The two columns of that file, by name or by number from 1. By default they are its first two of numbers.
    pub curve_columns: Vec<String>,
    /// A CRS to assign to the rasters, with no reprojection.
    pub raster_crs: Option<String>,
    /// The mean when empty.
    pub statistics: Vec<Statistic>,
    /// A raster on any grid that multiplies the weights: one band for all, or one for each.
    pub weights: Option<String>,
    /// What a polygon's cells are weighed by.
    pub cell_weight: CellWeight,
    /// Add the true size of each feature on cells strictly above each of these values.
    pub above: Vec<f64>,
    /// The same for cells that equal each of these.
    pub equal: Vec<f64>,
    /// The same for each value that occurs under a feature, of which there may be 1,000.
    pub all_classes: bool,
    /// Give a plain table, with a row for each feature or group and each band.
    pub long: bool,
    /// Read only this share of the input, and write it to a file in the output folder.
    pub part: Option<Part>,
    /// Pool the features by these columns, into a table with no geometry.
    pub group_by: Vec<String>,
    /// Add each feature's `length_m` or `area_m2`.
    pub measure: bool,
}

impl ZonalOptions {
    /// The mean of each band of those rasters.
    pub fn new(rasters: Vec<String>) -> Self {
        Self { rasters, ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self
            .statistics
            .iter()
            .filter_map(|statistic| statistic.quantile())
            .any(|share| !(0.0..=1.0).contains(&share))
        {
            return Err(Error::usage("a percentile must be from 0 to 100"));
        }
        if !self.above.iter().chain(&self.equal).all(|value| value.is_finite()) {
            return Err(Error::usage(format!("{ABOVE} and {EQUAL} take finite numbers")));
        }
        if self.part.is_some() && !self.group_by.is_empty() {
            return Err(Error::usage(format!("{GROUP_BY} needs every feature, so it cannot go with {PART}")));
        }
        if self.measure && self.long {
            return Err(Error::usage(format!(
                "{MEASURE} gives each feature its size once, so it cannot go with {LONG}"
            )));
        }
        if self.measure && !self.group_by.is_empty() {
            return Err(Error::usage(format!(
                "{MEASURE} gives each feature its size, so it cannot go with {GROUP_BY}"
            )));
        }
        Ok(())
    }
}
