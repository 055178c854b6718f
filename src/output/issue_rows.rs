//! Writing a run's issues, in place of an earlier run's.

use std::sync::Arc;

use arrow_array::Float64Array;
use arrow_schema::{DataType, Field, Schema};

use super::Finish;
use super::draft::Draft;
use super::finish::Finisher;
use super::gathered::Gathered;
use super::labels::Labels;
use super::publish::{Publication, has_journal};
use super::targets::{Target, holds_our_issues};
use crate::crs::{Crs, Reprojection};
use crate::error::{Context, Result, Stream};
use crate::host::Receiver;
use crate::io::arrow::output_schema::ArrowLayout;
use crate::io::format::Format;
use crate::io::gpkg::merge::{self, Surroundings};
use crate::io::input::Input;
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::io::table::schema;
use crate::io::writer::LayerPlan;
use crate::issues::{IssueLog, IssueTable};
use crate::options::{Destination, GeometryEncoding, Source};
use crate::runtime::{Report, Run, ordered};
use ogrcut_kernel::{Shape, Xy, measure, segment, wkb};

const POINT_COLUMNS: [&str; 2] = ["x", "y"];

/// Scripts count columns, so those that format 3 added to the table come after any labels and places.
fn with_latest_last<T>(mut columns: Vec<T>) -> Vec<T> {
    const LATEST: usize = 2;
    columns[IssueTable::schema().fields().len() - LATEST..].rotate_left(LATEST);
    columns
}

/// The issues of one result.
pub struct IssueRows<'a> {
    pub log: &'a IssueLog,
    /// The CRS that they are in, and the one that the user asked for.
    pub crs: Option<&'a Crs>,
    pub output_crs: Option<&'a Crs>,
    pub output_layer: &'a str,
    pub labels: Option<Arc<Labels>>,
    /// Whether a CSV file gets a point on each issue, and not its geometry.
    pub plain_csv: bool,
    pub run: &'a Run,
}

impl IssueRows<'_> {
    pub fn is_empty(&self) -> bool {
        self.run.report.edit().issues.is_empty()
    }

    fn is_plain(&self, format: &Format) -> bool {
        format.is_spreadsheet() && (self.plain_csv || !format.is("CSV"))
    }

    fn schema(&self, format: &Format) -> Schema {
        let mut fields = IssueTable::schema().fields().to_vec();
        let labels = self.labels.iter().flat_map(|labels| labels.names()).map(|name| (name, DataType::Utf8));
        let place = POINT_COLUMNS.into_iter().filter(|_| self.is_plain(format)).map(|name| (name, DataType::Float64));
        fields.extend(labels.chain(place).map(|(name, data_type)| Field::new(name, data_type, true).into()));
        Schema::new(with_latest_last(fields))
    }

    /// The rows with geometry as `format` needs it, in `crs` if one is given; and their CRS then.
    fn rows(&self, format: &Format, crs: Option<&Crs>) -> Result<(Stream<Rows>, Option<Crs>)> {
        let finish = Finish::for_format(format, "", crs.or(self.output_crs).cloned())?;
        // The result has already been warned of.
        let finisher = Finisher::new(self.crs, &finish, &Report::default())?;
        let crs = finisher.crs.clone();
        let output_layer = self.output_layer.to_string();
        let schema = Arc::new(self.schema(format));
        let (labels, is_plain, is_csv) = (self.labels.clone(), self.is_plain(format), format.is("CSV"));
        let rows = ordered::map(self.run, self.log.read()?, move |batch| {
            let (logged, shapes) = Rows::split_batch(batch);
            let mut geometry = GeometryBuilder::default();
            let mut points = Vec::new();
            for bytes in &shapes {
                let shape = bytes.map(wkb::from_bytes).transpose().or_fail()?.and_then(|shape| finisher.apply(shape));
                geometry.push_shape(shape.as_ref());
                points.push(shape.as_ref().filter(|_| is_plain).and_then(point_on));
            }
            let mut columns = IssueTable::published(&logged, Some(&output_layer))?.columns().to_vec();
            columns.extend(labels.iter().flat_map(|labels| labels.columns(&logged, is_csv)));
            for axis in (0..POINT_COLUMNS.len()).filter(|_| is_plain) {
                columns.push(Arc::new(points.iter().map(|point| point.map(|xy| xy[axis])).collect::<Float64Array>()));
            }
            let attributes = schema::batch(schema.clone(), with_latest_last(columns), points.len()).or_fail()?;
            Ok(Rows { attributes, geometry: geometry.finish()? })
        });
        Ok((rows, crs))
    }

    pub fn gather(&self, format: &Format, crs: Option<&Crs>) -> Result<(Gathered, Option<Crs>)> {
        let (rows, crs) = self.rows(format, crs)?;
        Ok((Gathered::new(rows, self.run)?, crs))
    }

    pub fn hand_to(&self, receiver: &dyn Receiver) -> Result<()> {
        let (rows, crs) = self.rows(&Format::Ipc, None)?;
        let schema = self.schema(&Format::Ipc);
        let plan = LayerPlan::new("", &schema, crs.as_ref());
        let layout = ArrowLayout::new(&plan, GeometryEncoding::Wkb, "the issues", &self.run.report)?;
        receiver.issues(layout.schema.clone(), rows.map(|rows| layout.batch(&rows?)).collect::<Result<_>>()?);
        Ok(())
    }

    /// Writes them into a draft of `target`, as the layer `wanted` if that is free.
    pub fn write_into(&self, draft: &mut Draft, target: &Target, wanted: &str) -> Result<()> {
        let name = draft.writer.clear_issues_layer(wanted, self.output_layer)?;
        if let Some(change) = draft.change() {
            change.takes_issues = true;
            change.issues = (!self.is_empty()).then(|| name.clone());
        }
        if self.is_empty() {
            return Ok(());
        }
        let (rows, crs) = self.gather(&target.format, self.crs_of_shared_table(target)?.as_ref())?;
        let schema = self.schema(&target.format);
        let plan =
            LayerPlan { has_geometry: !self.is_plain(&target.format), ..LayerPlan::new(&name, &schema, crs.as_ref()) };
        // The last digits of an issue's own measures are nothing to warn of.
        self.run.report.without_warnings(|| draft.write_gathered(plan, &rows, self.run))?;
        let mut summary = self.run.report.edit();
        summary.issues_output = Some(target.label.clone());
        summary.issues_layer = target.has_layers().then_some(name);
        Ok(())
    }

    /// Writes them to a dataset of their own. With none, it only sees to an earlier run's.
    pub fn write_apart(&self, target: &Target, publication: &mut Publication) -> Result<()> {
        if self.is_empty() && !self.must_keep(target)? {
            publication.stale.extend(target.path().filter(|path| holds_our_issues(path)).cloned());
            return Ok(());
        }
        let mut draft = Draft::start(target, &Destination::default(), self.run)?;
        if let Some(change) = draft.change() {
            change.has_result = false;
            change.output_layer = self.output_layer.into();
        }
        self.write_into(&mut draft, target, &target.layer)?;
        draft.hand_to(publication)
    }

    /// Whether the target exists, and is open elsewhere or may hold more than this result's issues.
    fn must_keep(&self, target: &Target) -> Result<bool> {
        let Some(path) = target.existing_container() else { return Ok(false) };
        Ok(has_journal(path)
            || self.surroundings(target)?.is_none_or(|others| others.has_layers || others.shared_issues.is_some()))
    }

    fn surroundings(&self, target: &Target) -> Result<Option<Surroundings>> {
        match target.existing_container() {
            Some(path) if target.format.is("GPKG") => {
                merge::look_around(path, self.output_layer, &self.run.cancel).map(Some).writing(&target.label)
            }
            _ => Ok(None),
        }
    }

    /// A GeoPackage has one issues table for all its results, and so in one CRS: that of the first. Issues that cannot
    /// be brought there get a table of their own.
    fn crs_of_shared_table(&self, target: &Target) -> Result<Option<Crs>> {
        let Some(table) = self.surroundings(target)?.and_then(|others| others.shared_issues) else { return Ok(None) };
        let source = Source { layer: Some(table), ..Source::new(&target.label) };
        let theirs = Input::open(&source, "", &Report::default())?.crs;
        Ok(theirs.filter(|theirs| self.crs.is_some() && Reprojection::between(self.crs, Some(theirs)).is_ok()))
    }
}

/// Inside a polygon, and else in the middle of the first line, or at the first point.
fn point_on(shape: &Shape) -> Option<Xy> {
    let path = shape.path(shape.paths().next()?);
    let middle = || Some(segment::along(*path.get(path.len().checked_sub(1)? / 2)?, path[path.len() / 2], 0.5));
    measure::interior_point(shape).or_else(middle)
}
