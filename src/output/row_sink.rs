//! From pieces to output rows: attributes are copied, added columns filled and geometry made ready for its format.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::{ArrayRef, Float64Array, Int64Array, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;

use super::Finish;
use super::finish::Finisher;
use crate::crs::{Crs, Geodesy, Whole};
use crate::error::{Context, Error, Result};
use crate::flag::{INPUT_CRS, MEASURE, SHARE};
use crate::io::input::Input;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::io::table::schema;
use crate::io::table::schema::FeatureIdColumn;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{Collector, Feature, Features, InputSet, Piece, Pipeline, Sink};
use crate::options::Measures;
use crate::runtime::{Report, Run};
use ogrcut_kernel::{Form, Kind};

/// Shares that exceed the whole by no more than this do so by rounding.
const SHARE_SLACK: f64 = 1e-6;

/// A batch with more WKB than this has one huge feature, and says nothing of the next.
const MAX_RESERVED: usize = 4 << 20;

/// The layer that pieces come from.
pub struct Origin<'a> {
    pub label: &'a str,
    pub schema: &'a Schema,
    pub crs: Option<&'a Crs>,
    pub kind: Option<Kind>,
}

impl Origin<'_> {
    fn refusal(&self, cause: impl Display) -> Error {
        Error::Usage(format!("{}: {cause}", self.label))
    }
}

impl<'a> Origin<'a> {
    /// The features of `inputs`, in `crs`.
    pub fn of(inputs: &'a InputSet, crs: Option<&'a Crs>) -> Self {
        Self { label: &inputs.layers[0].name, schema: &inputs.schema, crs, kind: inputs.kind() }
    }

    /// The features of one `input`, in `crs`.
    pub fn of_input(input: &'a Input, crs: Option<&'a Crs>) -> Self {
        Self { label: &input.name, schema: &input.schema, crs, kind: input.kind }
    }

    /// Polygons in `crs` with the columns of `schema`, made from `inputs`.
    pub fn of_polygons(inputs: &'a InputSet, schema: &'a Schema, crs: Option<&'a Crs>) -> Self {
        Self { label: &inputs.layers[0].name, schema, crs, kind: Some(Kind::Polygon) }
    }
}

/// The columns that follow the input's, in this order.
pub struct RowPlan<'a> {
    /// Add `parent` and `split`.
    pub numbered: bool,
    /// The operation's own.
    pub added: Vec<Field>,
    pub measures: &'a Measures,
}

/// Makes a row of each piece.
pub struct RowSink {
    pub schema: SchemaRef,
    /// The CRS of the pieces that come in.
    pub crs: Option<Crs>,
    pub finisher: Finisher,
    /// That of the features, if they are of one.
    pub kind: Option<Kind>,
    /// False if the rows are a plain table.
    pub has_geometry: bool,
    /// The names that the operation's own columns were given.
    pub added_names: Vec<String>,
    /// The places of each column of sizes that the input had already, and of the new one.
    pub measured_again: Vec<(usize, usize)>,
    numbered: bool,
    explode: bool,
    /// The columns that are divided among pieces.
    shared: Vec<NumberColumn>,
    input_columns: usize,
    appends_shares: bool,
    geodesy: Geodesy,
    measured: Vec<Kind>,
    /// The WKB of the last batch of rows. The next is given room for as much, which spares copying it as it grows.
    last_bytes: AtomicUsize,
    report: Report,
}

/// Finds the columns to share, and makes them floats.
fn shared_columns(origin: &Origin, names: &[String], fields: &mut [Field]) -> Result<Vec<NumberColumn>> {
    let mut shared: Vec<NumberColumn> = Vec::new();
    for name in names {
        let column = NumberColumn::find(origin.label, origin.schema, name, SHARE)?;
        fields[column.place] = Field::new(&column.name, DataType::Float64, true);
        if shared.iter().all(|known| known.place != column.place) {
            shared.push(column);
        }
    }
    Ok(shared)
}

impl RowSink {
    /// The way for operations to make its rows, with a new log.
    pub fn pipeline(self: &Arc<Self>, run: &Run) -> Pipeline {
        Pipeline { sink: self.clone(), log: IssueLog::new(self.crs.as_ref(), run), run: run.clone() }
    }

    /// For whole features, which get no columns but perhaps their sizes.
    pub fn plain(origin: &Origin, measure: bool, finish: &Finish, report: &Report) -> Result<Arc<Self>> {
        let measures = Measures { measure, share: Vec::new() };
        Self::new(origin, RowPlan { numbered: false, added: Vec::new(), measures: &measures }, finish, report)
    }

    /// For rows that have one more column than its schema, at their end: the share of its feature that each is.
    pub fn with_shares(origin: &Origin, plan: RowPlan, finish: &Finish, report: &Report) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { appends_shares: true, ..Self::build(origin, plan, finish, report)? }))
    }

    /// Whether the column at that place is one of the input's, and is copied whole to each piece.
    pub fn copies(&self, place: usize) -> bool {
        place < self.input_columns && self.shared.iter().all(|column| column.place != place)
    }

    /// For a plain table, with the columns of `origin` and some `added` ones.
    pub fn table(origin: &Origin, added: Vec<Field>, finish: &Finish, report: &Report) -> Result<Arc<Self>> {
        let plan = RowPlan { numbered: false, added, measures: &Measures::default() };
        Ok(Arc::new(Self { has_geometry: false, ..Self::build(origin, plan, finish, report)? }))
    }

    pub fn new(origin: &Origin, plan: RowPlan, finish: &Finish, report: &Report) -> Result<Arc<Self>> {
        Self::build(origin, plan, finish, report).map(Arc::new)
    }

    fn build(origin: &Origin, plan: RowPlan, finish: &Finish, report: &Report) -> Result<Self> {
        if let (Some(crs), None) = (&finish.crs, origin.crs) {
            return Err(origin
                .refusal(format!("it has no CRS, so it cannot be written in {crs}; give it one with {INPUT_CRS}")));
        }
        let mut fields: Vec<Field> = origin.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
        let shared = shared_columns(origin, &plan.measures.share, &mut fields)?;
        let geodesy = Geodesy::of(origin.crs);
        let mut measured = Vec::new();
        if plan.measures.measure {
            if !geodesy.is_earth() {
                return Err(origin.refusal(format!("{MEASURE} needs a CRS on the Earth; give one with {INPUT_CRS}")));
            }
            if origin.kind == Some(Kind::Point) {
                report.no_effect(MEASURE, "points have no length or area");
            }
            measured = match origin.kind {
                Some(kind @ (Kind::Line | Kind::Polygon)) => vec![kind],
                _ => vec![Kind::Line, Kind::Polygon],
            };
        }

        let mut add = |field: Field| {
            let name = schema::added_name(field.name(), fields.iter().map(|field| field.name().as_str()), report);
            fields.push(FeatureIdColumn::unmark(field).with_name(&name));
            name
        };
        if plan.numbered {
            add(Field::new("parent", DataType::Int64, true));
            add(Field::new("split", DataType::Int64, true));
        }
        let added_names = plan.added.into_iter().map(&mut add).collect();
        let mut measured_again = Vec::new();
        for &kind in &measured {
            let wanted = if kind == Kind::Line { "length_m" } else { "area_m2" };
            let name = add(Field::new(wanted, DataType::Float64, true));
            if name != wanted {
                measured_again.push((wanted, name.clone()));
                report.warn(format!(
                    "{} has {wanted} already, which is copied to each piece and not measured again; the new sizes are in {name}",
                    origin.label
                ));
            }
        }
        let schema = Arc::new(Schema::new(fields));
        let places = |(old, new): (&str, String)| schema::position(&schema, old).zip(schema::position(&schema, &new));
        Ok(Self {
            measured_again: measured_again.into_iter().filter_map(places).collect(),
            schema,
            crs: origin.crs.cloned(),
            finisher: Finisher::new(origin.crs, finish, report)?,
            kind: origin.kind,
            has_geometry: true,
            added_names,
            numbered: plan.numbered,
            explode: finish.explode,
            input_columns: origin.schema.fields().len(),
            appends_shares: false,
            shared,
            geodesy,
            measured,
            last_bytes: AtomicUsize::new(0),
            report: report.clone(),
        })
    }
}

impl Sink for RowSink {
    fn explodes(&self) -> bool {
        self.explode
    }

    fn collector<'a>(&'a self, parents: &'a Features) -> Box<dyn Collector + 'a> {
        Box::new(RowCollector {
            sink: self,
            parents,
            parent: Parent::default(),
            pending: PendingRows::default(),
            text_bytes: schema::text_bytes(&parents.attributes),
            attribute_bytes: schema::byte_count(&parents.attributes) / parents.fids.len().max(1) + 64,
        })
    }
}

/// The feature in hand.
#[derive(Default)]
struct Parent<'a> {
    row: u32,
    /// The rows made of it so far.
    pieces: i64,
    /// What a copy of its attributes takes.
    bytes: usize,
    /// Set if columns are shared.
    whole: Option<Whole<'a>>,
    /// The shares that its pieces have had.
    given_out: f64,
}

/// A value for each row that has not been passed on yet.
#[derive(Default)]
struct PendingRows {
    geometry: GeometryBuilder,
    parent_rows: Vec<u32>,
    splits: Vec<i64>,
    /// The share of the parent.
    shares: Vec<f64>,
    /// For each kind that is measured.
    sizes: [Vec<Option<f64>>; 2],
    attribute_bytes: usize,
}

struct RowCollector<'a> {
    sink: &'a RowSink,
    parents: &'a Features,
    parent: Parent<'a>,
    pending: PendingRows,
    /// The text of each parent, and all attributes on average. A row is taken to need the larger.
    text_bytes: Vec<usize>,
    attribute_bytes: usize,
}

impl Collector for RowCollector<'_> {
    fn start(&mut self, parent: &Feature) {
        self.parent = Parent {
            row: parent.row as u32,
            bytes: self.text_bytes[parent.row].max(self.attribute_bytes),
            whole: (self.sink.appends_shares || !self.sink.shared.is_empty())
                .then(|| self.sink.geodesy.whole(parent.shape)),
            ..Parent::default()
        };
    }

    fn push(&mut self, &Piece { shape, ref parts, form, share }: &Piece) -> Option<Issue> {
        let Self { sink, parents, parent, pending, .. } = self;
        if pending.parent_rows.is_empty() {
            pending.geometry.reserve(sink.last_bytes.load(Ordering::Relaxed) / 8 * 9);
        }
        if parts.is_empty() {
            pending.geometry.push_shape(None);
        } else if !sink.finisher.changes(shape) {
            pending.geometry.push(shape, parts.clone(), form);
        } else if let Some(finished) = sink.finisher.apply(shape.select(parts.clone())) {
            let form = if form == Form::Single && finished.parts().len() > 1 { Form::Multi } else { form };
            pending.geometry.push(&finished, finished.parts(), form);
        } else {
            let reason = format!("dropped: it cannot be reprojected to {}", Crs::describe(sink.finisher.crs.as_ref()));
            let fid = parents.fids.value(parent.row as usize);
            return Some(Issue::new(IssueKind::InvalidGeometry, &parents.source_file, fid, reason, None));
        }
        pending.parent_rows.push(parent.row);
        pending.splits.push(parent.pieces);
        parent.pieces += 1;
        pending.attribute_bytes += parent.bytes;
        if let Some(whole) = &parent.whole {
            let share = share.unwrap_or_else(|| whole.share_of(shape, parts.clone()));
            pending.shares.push(share);
            parent.given_out += share;
            if parent.given_out > 1.0 + SHARE_SLACK {
                parent.given_out = f64::NEG_INFINITY;
                sink.report.warn(format!(
                    "{SHARE}: some features lie under several overlay features at once, so their pieces add up to more \
                     than they had; ogrcut flatten --keep first removes an overlay's overlaps"
                ));
            }
        }
        for (&kind, sizes) in sink.measured.iter().zip(&mut pending.sizes) {
            let has_kind = parts.clone().any(|part| shape.kind(part) == kind);
            let size = has_kind.then(|| sink.geodesy.size_of(shape, parts.clone(), kind));
            if size == Some(None) {
                sink.report.warn("some sizes are null, as their features have no place on the Earth; check the CRS");
            }
            sizes.push(size.flatten());
        }
        None
    }

    fn byte_count(&self) -> usize {
        self.pending.geometry.byte_count() + self.pending.attribute_bytes
    }

    fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Rows> {
        let sink = self.sink;
        let PendingRows { mut geometry, parent_rows, splits, shares, sizes, .. } = std::mem::take(&mut self.pending);
        sink.last_bytes.store(geometry.byte_count().min(MAX_RESERVED), Ordering::Relaxed);
        let parent_rows = UInt32Array::from(parent_rows);
        let mut columns = schema::take_rows(&self.parents.attributes, &parent_rows).or_fail()?;
        for column in &sink.shared {
            let fid_of = |row| self.parents.fids.value(parent_rows.value(row) as usize);
            let whole = column.read(&columns, fid_of)?;
            let parts = whole.iter().zip(&shares).map(|(value, share)| Some(value? * share));
            columns[column.place] = Arc::new(parts.collect::<Float64Array>());
        }
        if sink.numbered {
            columns.push(take(&self.parents.fids, &parent_rows, None).or_fail()?);
            columns.push(Arc::new(Int64Array::from(splits)));
        }
        columns.extend(added);
        for sizes in sizes.into_iter().take(sink.measured.len()) {
            columns.push(Arc::new(Float64Array::from(sizes)));
        }
        let mut attributes = schema::batch(sink.schema.clone(), columns, parent_rows.len()).or_fail()?;
        if sink.appends_shares {
            attributes = schema::with_column(attributes, "", Arc::new(Float64Array::from(shares))).or_fail()?;
        }
        Ok(Rows { attributes, geometry: geometry.finish()? })
    }
}
