//! From pieces to output rows: attributes are copied, added columns filled and geometry made ready for its format.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;

use super::Output;
use crate::error::{Context, Error, Result};
use crate::geom::{Form, Kind, Shape, measure};
use crate::io::crs::{Crs, Reprojected, Reprojection};
use crate::io::input::Batch;
use crate::io::rows::{GeometryBuilder, Rows};
use crate::io::ruler::Ruler;
use crate::io::schema;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::options::Measures;
use crate::summary::Report;

/// The layer that pieces come from.
pub struct Origin<'a> {
    pub label: &'a str,
    pub schema: &'a Schema,
    pub crs: Option<&'a Crs>,
    pub kind: Option<Kind>,
}

/// What the output asks of geometry.
#[derive(Default)]
pub struct Finish {
    pub crs: Option<Crs>,
    pub explode: bool,
    /// The output's name, if its format cannot hold M.
    pub drops_measures: Option<String>,
}

/// Makes geometry ready for the output.
pub struct Finisher {
    /// The CRS of what comes out.
    pub crs: Option<Crs>,
    reprojection: Option<Reprojection>,
    drops_measures: Option<String>,
    report: Report,
}

impl Finisher {
    pub fn new(crs: Option<&Crs>, finish: &Finish, report: &Report) -> Result<Self> {
        let reprojection = Reprojection::between(crs, finish.crs.as_ref())?;
        Ok(Self {
            crs: finish.crs.clone().or(crs.cloned()),
            reprojection,
            drops_measures: finish.drops_measures.clone(),
            report: report.clone(),
        })
    }

    #[inline]
    fn changes(&self, shape: &Shape) -> bool {
        self.reprojection.is_some() || (shape.dims.m && self.drops_measures.is_some())
    }

    /// `None` if the shape has no place in the output's CRS.
    pub fn apply(&self, mut shape: Shape) -> Option<Shape> {
        if let Some(output) = self.drops_measures.as_ref().filter(|_| shape.dims.m) {
            self.report
                .warn(format!("{output}: its format cannot hold M values, which are left out; GeoPackage keeps them"));
            shape.dims.m = false;
        }
        let outcome =
            self.reprojection.as_ref().map_or(Reprojected::Whole, |reprojection| reprojection.shape(&mut shape));
        if outcome == Reprojected::Unwrapped {
            self.report.warn("some features cross the antimeridian; their longitudes run on past 180°, so that each stays in one piece");
        }
        (outcome != Reprojected::Failed).then_some(shape)
    }
}

/// How the rows of one run are made. Columns: the input's, `parent` and `split`, the operation's, then measures.
pub struct Shaping {
    pub schema: SchemaRef,
    /// The CRS of the pieces that come in.
    pub crs: Option<Crs>,
    pub finisher: Finisher,
    pub log: IssueLog,
    numbered: bool,
    explode: bool,
    shared: Vec<usize>,
    radians_per_unit: Option<f64>,
    measured: Option<(Ruler, Vec<Kind>)>,
}

impl Shaping {
    /// `numbered` adds `parent` and `split`; `added` are the operation's own columns.
    pub fn new(
        origin: &Origin,
        numbered: bool,
        added: Vec<Field>,
        measures: &Measures,
        finish: &Finish,
        log: IssueLog,
        report: &Report,
    ) -> Result<Self> {
        let usage = |cause: String| Error::Usage(format!("{}: {cause}", origin.label));
        if let Some(crs) = finish.crs.as_ref().filter(|_| origin.crs.is_none()) {
            return Err(usage(format!(
                "it has no CRS, so it cannot be written in {crs}; give it one with --input-crs"
            )));
        }
        let mut fields: Vec<Field> = origin.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
        let mut shared = Vec::new();
        for name in &measures.share {
            let at = schema::find(origin.schema, name).map_err(usage)?;
            if !fields[at].data_type().is_numeric() {
                return Err(usage(format!(
                    "--share needs numbers, and column {name} holds {}; for a CSV file add --oo AUTODETECT_TYPE=YES",
                    fields[at].data_type()
                )));
            }
            fields[at] = Field::new(fields[at].name(), DataType::Float64, true);
            shared.push(at);
        }
        let kinds: Vec<Kind> = [Kind::Line, Kind::Polygon]
            .into_iter()
            .filter(|&kind| origin.kind.is_none_or(|only| only == kind || only == Kind::Point))
            .collect();
        let ruler = || {
            Ruler::new(origin.crs)
                .ok_or_else(|| usage("--measure needs a CRS on the Earth; give one with --input-crs".into()))
        };
        let measured = measures.measure.then(ruler).transpose()?.map(|ruler| (ruler, kinds));

        let numbers =
            ["parent", "split"].into_iter().filter(|_| numbered).map(|name| Field::new(name, DataType::Int64, true));
        let sizes = measured
            .iter()
            .flat_map(|measured| &measured.1)
            .map(|&kind| if kind == Kind::Line { "length_m" } else { "area_m2" });
        for field in numbers.chain(added).chain(sizes.map(|name| Field::new(name, DataType::Float64, true))) {
            let name = schema::free_name(field.name(), fields.iter().map(|field| field.name().as_str()));
            if name != *field.name() {
                report.note(format!("there is already a column {}, so the added one is named {name}", field.name()));
            }
            fields.push(field.with_name(name));
        }
        Ok(Self {
            schema: Arc::new(Schema::new(fields)),
            crs: origin.crs.cloned(),
            finisher: Finisher::new(origin.crs, finish, report)?,
            log,
            numbered,
            explode: finish.explode,
            shared,
            radians_per_unit: origin.crs.and_then(Crs::radians_per_unit),
            measured,
        })
    }
}

/// Collects the rows made from one batch.
pub struct RowBuilder<'a> {
    pub tally: Tally,
    shaping: &'a Shaping,
    batch: &'a Batch,
    source_file: &'a Arc<str>,
    geometry: GeometryBuilder,
    /// For each row: its row in the batch, its number within that feature, its share of it, and its sizes.
    sources: Vec<u32>,
    splits: Vec<i64>,
    shares: Vec<f64>,
    sizes: [Vec<Option<f64>>; 2],
    /// The feature in hand: its row, the rows made of it so far, its kind and its size.
    parent: (u32, i64, Kind, f64),
    attribute_bytes: usize,
}

impl<'a> RowBuilder<'a> {
    pub fn new(shaping: &'a Shaping, batch: &'a Batch, source_file: &'a Arc<str>) -> Self {
        Self {
            tally: Tally::default(),
            shaping,
            batch,
            source_file,
            geometry: GeometryBuilder::default(),
            sources: Vec::new(),
            splits: Vec::new(),
            shares: Vec::new(),
            sizes: Default::default(),
            parent: (0, 0, Kind::Point, 0.0),
            attribute_bytes: schema::byte_count(&batch.attributes) / batch.fids.len().max(1) + 64,
        }
    }

    /// Starts on the feature in `row`, whose whole shape is `parent`.
    #[inline]
    pub fn start(&mut self, row: usize, parent: &Shape) {
        self.parent = (row as u32, 0, Kind::Point, 0.0);
        if let Some(kind) = parent.top_kind().filter(|_| !self.shaping.shared.is_empty()) {
            (self.parent.2, self.parent.3) =
                (kind, measure::additive_size(parent, parent.parts(), kind, self.shaping.radians_per_unit));
        }
    }

    /// Counts the feature in hand as dropped if it gave no row, or else as `cut`.
    #[inline]
    pub fn end(&mut self, cut: bool) {
        self.tally.dropped += u64::from(self.parent.1 == 0);
        self.tally.cut += u64::from(cut && self.parent.1 > 0);
    }

    /// Adds `parts` of a piece of the feature in hand, wrapped as `form`. `Single` gives a row for each.
    #[inline]
    pub fn push(&mut self, piece: &Shape, parts: Range<usize>, form: Form) {
        if form == Form::Single || self.shaping.explode {
            parts.for_each(|part| self.push_row(piece, part..part + 1, Form::Single));
        } else if !parts.is_empty() {
            self.push_row(piece, parts, form);
        }
    }

    #[inline]
    fn push_row(&mut self, piece: &Shape, parts: Range<usize>, form: Form) {
        let shaping = self.shaping;
        if shaping.finisher.changes(piece) {
            let Some(finished) = shaping.finisher.apply(piece.select(parts.clone())) else {
                let reason =
                    format!("dropped: it cannot be reprojected to {}", Crs::describe(shaping.finisher.crs.as_ref()));
                let fid = self.batch.fids.value(self.parent.0 as usize);
                return self.tally.issues.push(Issue::new(
                    IssueKind::InvalidGeometry,
                    self.source_file,
                    fid,
                    reason,
                    None,
                ));
            };
            self.geometry.push(&finished, finished.parts(), form);
        } else {
            self.geometry.push(piece, parts.clone(), form);
        }
        let (row, split, kind, size) = self.parent;
        self.sources.push(row);
        self.splits.push(split);
        self.parent.1 += 1;
        if !shaping.shared.is_empty() {
            self.shares.push(if size > 0.0 {
                measure::additive_size(piece, parts.clone(), kind, shaping.radians_per_unit) / size
            } else {
                1.0
            });
        }
        if let Some((ruler, kinds)) = &shaping.measured {
            let piece = piece.select(parts);
            kinds
                .iter()
                .zip(&mut self.sizes)
                .for_each(|(&kind, sizes)| sizes.push(piece.has(kind).then(|| ruler.size(&piece, kind)).flatten()));
        }
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    /// About how much memory the rows will take.
    #[inline]
    pub fn byte_count(&self) -> usize {
        self.geometry.byte_count() + self.len() * self.attribute_bytes
    }

    /// Takes the rows so far, with the operation's `added` columns. The feature in hand may go on in the next.
    pub fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Output> {
        let shaping = self.shaping;
        let (sources, shares, splits) = (
            UInt32Array::from(std::mem::take(&mut self.sources)),
            std::mem::take(&mut self.shares),
            std::mem::take(&mut self.splits),
        );
        let mut columns = self
            .batch
            .attributes
            .columns()
            .iter()
            .map(|column| take(column, &sources, None).or_fail())
            .collect::<Result<Vec<_>>>()?;
        for (at, column) in columns.iter_mut().enumerate().filter(|(at, _)| shaping.shared.contains(at)) {
            let whole = schema::cast(column, shaping.schema.field(at).data_type()).or_fail()?;
            let parts = whole
                .as_primitive::<Float64Type>()
                .iter()
                .zip(&shares)
                .map(|(value, share)| value.map(|value| value * share));
            *column = Arc::new(parts.collect::<Float64Array>());
        }
        if shaping.numbered {
            columns.extend([take(&self.batch.fids, &sources, None).or_fail()?, Arc::new(Int64Array::from(splits))]);
        }
        columns.extend(added);
        let sizes = std::mem::take(&mut self.sizes)
            .into_iter()
            .take(shaping.measured.as_ref().map_or(0, |measured| measured.1.len()));
        columns.extend(sizes.map(|sizes| Arc::new(Float64Array::from(sizes)) as ArrayRef));
        let attributes = schema::batch(shaping.schema.clone(), columns, sources.len()).or_fail()?;
        Ok(Output {
            rows: Rows { attributes, geometry: self.geometry.finish()? },
            entry: shaping.log.prepare(std::mem::take(&mut self.tally))?,
        })
    }
}
