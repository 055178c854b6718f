//! A layer opened for reading, in any format, as a stream of batches.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use arrow_select::filter::{filter, filter_record_batch};

use super::column::GeometryColumn;
use super::condition::Condition;
use super::crs::Crs;
use super::ipc::IpcTable;
use super::layout::Layout;
use super::ogr_read::OgrTable;
use super::parquet_read::ParquetTable;
use super::{ffi, names};
use crate::error::{Context, Error, Result, catch_panic};
use crate::geom::{Kind, Rect};
use crate::options::{Part, Source};
use crate::summary::Report;

/// Consecutive features of a layer.
#[derive(Clone)]
pub struct Batch {
    pub fids: Int64Array,
    pub attributes: RecordBatch,
    pub geometry: GeometryColumn,
}

impl Batch {
    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.fids.len()
    }
}

/// How much to read at a time, and which share.
#[derive(Clone, Copy)]
pub struct ReadPlan {
    pub batch_rows: usize,
    pub batch_bytes: usize,
    pub part: Option<Part>,
}

/// A stretch of a layer that one thread can read: it passes each batch on, in order.
pub type Scan = Box<dyn FnOnce(&mut dyn FnMut(Batch) -> Result<()>) -> Result<()> + Send>;

/// The same for a [`Table`]. The reader stops when the receiver returns false.
pub(super) type TableScan = Box<dyn FnOnce(&mut dyn FnMut(Int64Array, RecordBatch) -> bool) -> ffi::Result<()> + Send>;

/// What a format's reader knows of its table. Geometry columns carry GeoArrow's marking.
pub(super) struct TableFacts {
    pub schema: SchemaRef,
    pub layer: Option<String>,
    pub rows: Option<u64>,
    pub files: Vec<PathBuf>,
    /// The geometry column that the format itself calls the main one.
    pub primary: Option<String>,
    /// The base geometry types that the primary column is said to hold; none if that is unknown.
    pub declared: Vec<u32>,
    /// A CRS given for the table, not for a column.
    pub crs: Option<Crs>,
    /// Whether the reader applies `--where` itself.
    pub filters: bool,
}

pub(super) trait Table: Send + Sync {
    /// Batches hold at least the `columns` named.
    fn scans(&self, columns: &[String], plan: ReadPlan) -> ffi::Result<Vec<TableScan>>;

    /// Lets a table that can be read only once be read again, by copying it into `folder`.
    fn keep(&mut self, _folder: &Path) -> ffi::Result<()> {
        Ok(())
    }
}

/// An open layer. It shows itself as its dataset and layer name.
pub struct Input {
    /// The dataset's name, fit to show.
    pub name: String,
    pub layer: Option<String>,
    /// The attributes that batches have.
    pub schema: SchemaRef,
    pub crs: Option<Crs>,
    /// Whether the layer declares that no feature has several parts.
    pub single_part: bool,
    /// The one kind of geometry that the layer declares, if it does.
    pub kind: Option<Kind>,
    /// The number of features, if the format knows it.
    pub rows: Option<u64>,
    /// The local files that the layer is read from.
    pub files: Vec<PathBuf>,
    /// Features that do not meet this box are to be passed over.
    pub bbox: Option<Rect>,
    table: Box<dyn Table>,
    layout: Arc<Layout>,
    condition: Option<Arc<Condition>>,
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        self.layer.iter().try_for_each(|layer| write!(out, ", layer {layer}"))
    }
}

impl Input {
    /// `flags` is the prefix of this layer's flags, for messages: `""`, `"overlay-"`, `"blade-"`.
    pub fn open(source: &Source, flags: &str, report: &Report) -> Result<Self> {
        super::start_gdal();
        let name =
            if source.dataset == "-" { "standard input".into() } else { names::without_password(&source.dataset) };
        let open = || -> ffi::Result<(Box<dyn Table>, TableFacts)> {
            if source.dataset == "-" {
                return IpcTable::standard_input();
            }
            let resolved = names::resolve(&source.dataset);
            if let Some(files) = ParquetTable::files_of(&resolved) {
                ParquetTable::open(files)
            } else if IpcTable::claims(&resolved) {
                IpcTable::open(&resolved)
            } else {
                OgrTable::open(&resolved, source, flags, report)
            }
        };
        let opened = catch_panic(open).map_err(damaged).flatten();
        let (table, facts) = opened.map_err(|cause| names::without_password(&cause)).reading(&name)?;
        Self::over(name, table, facts, source, report).map_err(|error| match error {
            Error::Read { dataset, cause } => {
                Error::read(dataset, cause.replace("--geometry-column", &format!("--{flags}geometry-column")))
            }
            other => other,
        })
    }

    /// The batches of a caller's own reader.
    pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>, report: &Report) -> Result<Self> {
        super::start_gdal();
        let name = "the input stream";
        let (table, facts) = IpcTable::from_reader(reader).reading(name)?;
        Self::over(name.into(), table, facts, &Source::default(), report)
    }

    fn over(name: String, table: Box<dyn Table>, facts: TableFacts, source: &Source, report: &Report) -> Result<Self> {
        let layout = Layout::new(&facts, source).reading(&name)?;
        let crs = match &source.crs {
            Some(crs) => Some(Crs::parse(crs).map_err(Error::Usage)?),
            None => layout.crs(&facts, &name, report).reading(&name)?,
        };
        let own_filter = source.filter.as_ref().filter(|_| !facts.filters);
        let condition = own_filter.map(|text| Condition::new(text, &facts.schema)).transpose().reading(&name)?;
        let declared = layout.declared_types(&facts);
        let only = |bases: [u32; 2]| !declared.is_empty() && declared.iter().all(|base| bases.contains(base));
        Ok(Self {
            name,
            schema: layout.attributes.clone(),
            crs,
            single_part: !declared.is_empty() && declared.iter().all(|&base| base <= 3),
            kind: [Kind::Point, Kind::Line, Kind::Polygon]
                .into_iter()
                .find(|&kind| only([kind as u32 + 1, kind as u32 + 4])),
            rows: facts.rows.filter(|_| source.filter.is_none() && source.bbox.is_none()),
            files: facts.files.into_iter().chain(names::local_path(&source.dataset)).collect(),
            layer: facts.layer,
            bbox: source.bbox.map(Rect::from_sides),
            table,
            layout: Arc::new(layout),
            condition: condition.map(Arc::new),
        })
    }

    /// The number of features in a share of the layer, if that is known.
    pub fn rows_of(&self, part: Option<Part>) -> Option<u64> {
        let share = part.map_or(0..self.rows?, |part| part.of(self.rows.unwrap_or(0)));
        Some(share.end - share.start)
    }

    /// Makes sure that [`Self::scans`] can be called more than once.
    pub fn keep(&mut self, folder: &Path) -> Result<()> {
        self.table.keep(folder).reading(&self.name)
    }

    /// The layer as stretches that can be read at the same time, in order.
    pub fn scans(&self, plan: ReadPlan) -> Result<Vec<Scan>> {
        let mut columns = self.layout.columns();
        columns.extend(self.condition.iter().flat_map(|condition| condition.columns.clone()));
        let wrap = |scan: TableScan| -> Scan {
            let (label, layout, condition) = (self.to_string(), self.layout.clone(), self.condition.clone());
            Box::new(move |emit| {
                let mut stopped = Ok(());
                let mut pass_on = |fids: Int64Array, rows: RecordBatch| -> Result<()> {
                    let (fids, rows) = match &condition {
                        Some(condition) => {
                            let passes = condition.test(&rows).reading(&label)?;
                            let fids = Int64Array::from(filter(&fids, &passes).or_fail()?.to_data());
                            (fids, filter_record_batch(&rows, &passes).or_fail()?)
                        }
                        None => (fids, rows),
                    };
                    if fids.is_empty() { Ok(()) } else { emit(layout.batch(fids, &rows).reading(&label)?) }
                };
                let outcome = catch_panic(|| {
                    scan(&mut |fids, rows| {
                        stopped = pass_on(fids, rows);
                        stopped.is_ok()
                    })
                });
                stopped.and(outcome.map_err(damaged).flatten().reading(&label))
            })
        };
        Ok(self.table.scans(&columns, plan).reading(self)?.into_iter().map(wrap).collect())
    }
}

fn damaged(panic: String) -> String {
    format!("it is damaged ({panic})")
}
