//! `change`: what became of each unit between two editions.

use super::whole_layer::{deliver_layer, load_layer};
use crate::crs::Distance;
use crate::error::{Error, Result};
use crate::flag::TOLERANCE;
use crate::flag::{MIN_SHARE, SAME};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::io::table::schema;
use crate::issues::IssueLog;
use crate::layer::{Holding, InputSet, shared_crs};
use crate::ops::change::Comparison;
use crate::options::{Destination, Source};
use crate::output::Delivery;
use crate::runtime::Run;
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// What to compare with, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChangeOptions {
    /// The new edition. The result is in its CRS.
    pub new: Source,
    /// Two units are linked when either has this share of its area in the other.
    pub min_share: f64,
    /// A unit is modified if its shared area over its combined area is under this.
    pub same: f64,
    /// In place of that, a unit is modified if a point of either edition's border is farther than this from the other's.
    pub tolerance: Option<Distance>,
    /// The column of codes, in the old edition and in the new. One name for both may also be the two, as `OLD:NEW`.
    pub code_columns: Option<(String, String)>,
    /// The column of names, likewise.
    pub name_columns: Option<(String, String)>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

impl ChangeOptions {
    /// With shares of 0.8 and 0.98.
    pub fn new(new: Source) -> Self {
        Self {
            new,
            min_share: 0.8,
            same: 0.98,
            tolerance: None,
            code_columns: None,
            name_columns: None,
            measure: false,
        }
    }
}

/// The name in each of the `editions`. A colon parts two names, unless it is in the name of a column, as in `name:en`.
fn columns_meant((old, new): &(String, String), editions: [&Source; 2], run: &Run) -> Result<[String; 2]> {
    let split = |(at, _): (usize, &str)| [old[..at].to_string(), old[at + 1..].to_string()];
    let mut splits = old.match_indices(':').filter(|_| old == new).map(split).peekable();
    let whole = [old.clone(), new.clone()];
    let Some(first) = splits.peek().cloned() else { return Ok(whole) };
    // Standard input cannot be opened twice, so it is taken to have any column.
    let columns = |source: &Source| {
        (source.dataset != "-").then(|| InputSet::in_role(source, "", &run.report).map(|set| set.schema))
    };
    let columns = [columns(editions[0]).transpose()?, columns(editions[1]).transpose()?];
    let has = |names: &[String; 2]| {
        names
            .iter()
            .zip(&columns)
            .all(|(name, own)| own.as_ref().is_none_or(|own| schema::position(own, name).is_some()))
    };
    Ok([whole].into_iter().chain(splits).find(has).unwrap_or(first))
}

/// Writes a row for each link between a unit of `old` and a new one, and for each unit that has none.
///
/// [`Summary::changes`] counts the units of each class.
pub fn change(old: &Source, output: &Destination, options: &ChangeOptions, settings: &Settings) -> Result<Summary> {
    let ChangeOptions { new, min_share, same, tolerance, code_columns, name_columns, measure } = options;
    if !(*min_share > 0.0 && *min_share <= 1.0 && (0.0..=1.0).contains(same)) {
        return Err(Error::usage(format!("{MIN_SHARE} and {SAME} are shares, above 0 and up to 1")));
    }
    with_run(settings, |run| {
        let in_editions = |pair: &Option<(String, String)>| {
            pair.as_ref().map(|pair| columns_meant(pair, [old, new], run)).transpose()
        };
        let [codes, names] = [in_editions(code_columns)?, in_editions(name_columns)?];
        let open = |side: usize, source: &Source, role| {
            let fields = Some([&codes, &names].into_iter().flatten().map(|pair| pair[side].clone()).collect());
            InputSet::in_role(&Source { fields, ..source.clone() }, role, &run.report)
        };
        let (old, mut new) = (open(0, old, "")?, open(1, new, "new-")?);
        for layer in &mut new.layers {
            old.layers.iter().for_each(|old| layer.tell_apart_from(old));
        }
        let editions = [old, new];
        let [old, new] = editions.each_ref().map(InputSet::leader);
        let crs = shared_crs(&new.name, new.crs.as_ref(), &old.name, old.crs.as_ref(), &run.report);
        let tolerance = tolerance.map(|tolerance| tolerance.checked(TOLERANCE, crs.as_ref())).transpose()?;
        let output = &output.coloured_by("change");
        let delivery = Delivery::plan(output, None, &ReadSet::of(editions.iter().flat_map(|set| &set.layers)), run)?;
        let log = IssueLog::new(crs.as_ref(), run);
        let [old, new] =
            editions.each_ref().map(|set| load_layer(set, Holding::Polygons, crs.as_ref(), output, &log, run));
        let (old, new) = (old?, new?);
        let layers = [&old.wrapped_like(&new, run)?, &new];
        let [codes, names] = [codes, names].map(|pair| {
            let [old, new] = [0, 1].map(|side| schema::position(&editions[side].schema, &pair.as_ref()?[side]));
            Some([old?, new?])
        });
        let (result, changes) =
            Comparison { layers, min_share: *min_share, same: *same, tolerance, codes, names }.run(run)?;
        if changes.keys().eq(["created", "removed"]) {
            let [old, new] = layers.map(|layer| layer.geometries.bounds());
            run.report
                .warn(format!("no unit is linked to another: the old cover {old}, and the new {new}; check their CRS"));
        }
        run.report.edit().changes = changes;
        deliver_layer(&result, Some(Kind::Polygon), *measure, &delivery, log, run)
    })
}
