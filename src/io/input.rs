//! A layer opened for reading, in any format, as a stream of batches.

use ogrcut_kernel::BaseType;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, RecordBatchReader};
use arrow_schema::{Fields, Schema, SchemaRef};
use arrow_select::filter::{filter, filter_record_batch};

use super::arrow::ipc_read::IpcTable;
use super::arrow::parquet_folder;
use super::arrow::parquet_read::ParquetTable;
use super::file_state::FileStates;
use super::ogr::condition::Condition;
use super::ogr::read::OgrTable;
use super::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use super::table::batch::Batch;
use super::table::layout::Layout;
use super::table::schema;
use super::unordered::{SharedCopy, UnorderedTable};
use super::writer::has_issue_columns;
use super::{literal, names};
use crate::crs::Crs;
use crate::error::{Cause, Context, Error, Fallible, Result, Stream, catch_panic, counted};
use crate::flag::{LAYER, OO};
use crate::host::Indexes;
use crate::io::json::{self, read::JsonTable};
use crate::io::ogr::read::Opened;
use crate::options::{Part, Source};
use crate::runtime::ordered::{self, Emit};
use crate::runtime::{Report, Run};
use ogrcut_kernel::{Kind, Rect};

const MAX_BATCH_BYTES: usize = 1 << 18;

pub type BoxTest = Arc<dyn Fn(&Rect) -> bool + Send + Sync>;

/// An open layer. It shows itself as its dataset and layer name.
pub struct Input {
    /// The dataset's name, fit to show.
    pub name: String,
    pub layer: Option<String>,
    /// The attributes that batches have.
    pub schema: SchemaRef,
    pub crs: Option<Crs>,
    /// Whether the layer declares that its edges follow great circles.
    pub has_spherical_edges: bool,
    /// Whether the layer declares that no feature has several parts.
    pub single_part: bool,
    /// The one kind of geometry that the layer declares, if it does.
    pub kind: Option<Kind>,
    /// The geometry types that the layer declares; none if it does not.
    pub declared: Vec<BaseType>,
    /// The number of features, if the format knows it.
    pub rows: Option<u64>,
    /// The local files that the layer is read from.
    pub files: Vec<PathBuf>,
    /// Features that meet none of these boxes are to be passed over. They are `--bbox`, and its copies at other longitudes.
    pub boxes: Option<Vec<Rect>>,
    /// Stretches of the layer whose statistics give a box that this refuses need not be read.
    pub wanted: Option<BoxTest>,
    /// `None` for a caller's own reader, and for an original, whose features no issue names.
    pub opening: Option<Opening>,
    as_opened: FileStates,
    table: Box<dyn TableReader>,
    layout: Arc<Layout>,
    condition: Option<Arc<Condition>>,
}

/// How a layer was opened.
#[derive(Clone)]
pub struct Opening {
    pub source: Source,
    role: String,
    /// See [`Input::tell_apart_from`].
    names_layer: bool,
    copy: SharedCopy,
}

impl Opening {
    /// Opens the same layer again, as another `source` chooses from it. Once either is kept, the two agree on every FID.
    pub fn again(&self, source: Source, report: &Report) -> Result<Input> {
        Self { source, ..self.clone() }.open(report)
    }

    fn open(self, report: &Report) -> Result<Input> {
        let name = match self.source.dataset.as_str() {
            "-" => "standard input".into(),
            text if literal::is_wkt(text) => literal::LABEL.into(),
            name => names::without_password(name),
        };
        let opened = catch_panic(|| open_table(&self, report)).map_err(damaged).flatten();
        let (table, facts) = opened.reading(&name)?;
        let input = Input::over(name, table, facts, &self.source, &self.role, report)?;
        Ok(Input { opening: (self.role != "original-").then_some(self), ..input })
    }

    /// Whether it is an overlay or a blade.
    fn cuts(&self) -> bool {
        ["overlay-", "blade-", "other-"].contains(&self.role.as_str())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        match &self.layer {
            Some(layer) => write!(out, ", layer {layer}"),
            None => Ok(()),
        }
    }
}

impl Input {
    /// `role` is the prefix of this layer's options, for messages: `""`, `"overlay-"`, `"blade-"`.
    pub fn open(source: &Source, role: &str, report: &Report) -> Result<Self> {
        Opening { source: source.clone(), role: role.into(), names_layer: false, copy: SharedCopy::default() }
            .open(report)
    }

    /// The batches of a caller's own reader.
    pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>, report: &Report) -> Result<Self> {
        let name = "the input stream";
        let (table, facts) = IpcTable::from_reader(reader).reading(name)?;
        Self::over(name.into(), table, facts, &Source::default(), "", report)
    }

    /// The layer that `source` chooses from any table.
    pub fn over(
        name: String,
        table: Box<dyn TableReader>,
        facts: TableFacts,
        source: &Source,
        role: &str,
        report: &Report,
    ) -> Result<Self> {
        let layout = Layout::new(&facts, source, role).reading(&name)?;
        let crs = match &source.crs {
            Some(crs) => Some(Crs::parse(crs).map_err(Error::usage)?),
            None => layout.crs(&facts, &name, report).reading(&name)?,
        };
        let condition = match &source.filter {
            Some(text) if !facts.filters => Some(Arc::new(
                Condition::new(text, &facts.schema, layout.geometry_column(), table.numbers_as_text())
                    .reading(&name)?,
            )),
            _ => None,
        };
        let declared = layout.declared_types(&facts);
        let first_kind = declared.first().and_then(|base| base.kind());
        let is_filtered = source.filter.is_some() || source.bbox.is_some();
        let files: Vec<_> = facts.files.into_iter().chain(names::local_path(&source.dataset)).collect();
        let boxes = source.bbox.map(Rect::from_sides).map(|bbox| {
            let copies = crs.as_ref().and_then(Crs::period).map(|period| period.copies_of(bbox));
            [bbox].into_iter().chain(copies.into_iter().flatten()).collect()
        });
        Ok(Self {
            name,
            schema: layout.attributes.clone(),
            crs,
            has_spherical_edges: layout.has_spherical_edges(),
            single_part: !declared.is_empty() && declared.iter().all(|base| base.is_single()),
            kind: first_kind.filter(|_| declared.iter().all(|base| base.kind() == first_kind)),
            declared,
            rows: if is_filtered { None } else { facts.rows },
            opening: None,
            as_opened: FileStates::of(&files),
            files,
            layer: facts.layer,
            wanted: None,
            boxes,
            table,
            layout: Arc::new(layout),
            condition,
        })
    }

    /// Reads only the attributes at the places in [`Self::schema`] that are wanted.
    pub fn retain_attributes(&mut self, is_wanted: impl Fn(usize) -> bool) {
        let places = self.schema.fields().iter().enumerate();
        let fields: Fields = places.filter(|&(place, _)| is_wanted(place)).map(|(_, field)| field.clone()).collect();
        self.schema = Arc::new(Schema::new(fields));
        Arc::make_mut(&mut self.layout).attributes = self.schema.clone();
    }

    /// How issues name it.
    pub fn source_file(&self) -> String {
        if self.opening.as_ref().is_some_and(|opening| opening.names_layer) {
            self.to_string()
        } else {
            self.name.clone()
        }
    }

    /// Makes issues name its layer too, if it is another layer of the same dataset as the `first`.
    pub fn tell_apart_from(&mut self, first: &Self) {
        if let Some(opening) = &mut self.opening {
            opening.names_layer |= self.name == first.name && self.layer != first.layer;
        }
    }

    pub fn has_reliable_fids(&self) -> bool {
        self.table.has_reliable_fids()
    }

    /// Whether the two are one layer of one dataset, so that their FIDs mean the same.
    pub fn is_same_layer(&self, other: &Self) -> bool {
        let is_hosted = |input: &Self| input.opening.as_ref().is_none_or(|opening| opening.source.table.is_some());
        let is_same_dataset =
            self.name == other.name || same_file::is_same_file(&self.name, &other.name).unwrap_or(false);
        is_same_dataset
            && self.layer == other.layer
            && !is_hosted(self)
            && !is_hosted(other)
            && self.name != literal::LABEL
    }

    /// Whether it has the columns that a run gives its issues.
    pub fn holds_issues(&self) -> bool {
        has_issue_columns(&schema::names(&self.schema).map(String::from).collect::<Vec<_>>())
    }

    /// The number of features in a share of the layer, if that is known.
    pub fn rows_of(&self, part: Option<Part>) -> Option<u64> {
        let rows = self.rows?;
        let share = part.map_or(0..rows, |part| part.of(rows));
        Some(share.end - share.start)
    }

    /// The geometry column, if its stored boxes hold its edges too.
    fn boxed_column(&self) -> Option<&str> {
        self.layout.geometry_column().filter(|_| !self.has_spherical_edges)
    }

    /// A stored box that may hold edges across the antimeridian reaches to it, and to a pole.
    fn once_straightened(&self, bounds: &Rect) -> Rect {
        let period = self.crs.as_ref().and_then(Crs::period).filter(|period| bounds.width() > 0.75 * period.0);
        period.map_or(*bounds, |period| bounds.union(&period.world_of(bounds)))
    }

    /// A box around all features, if the format's statistics give one.
    pub fn stated_extent(&self) -> Option<Rect> {
        self.table.stated_extent(self.boxed_column()?).map(|bounds| self.once_straightened(&bounds))
    }

    /// Where a host keeps this layer's index from run to run.
    pub fn indexes(&self) -> Option<&Indexes> {
        Some(&self.opening.as_ref()?.source.indexes.as_ref()?.0)
    }

    /// Makes sure that [`Self::batches`] can be called more than once, and gives the same rows in the same order.
    pub fn keep(&mut self, folder: &Path) -> Result<()> {
        self.table.keep(&self.columns(), folder).reading(&self.name)
    }

    /// Those of the table that are read.
    fn columns(&self) -> Vec<String> {
        let mut columns = self.layout.columns();
        columns.extend(self.condition.iter().flat_map(|condition| condition.columns.iter().cloned()));
        columns
    }

    /// The layer's batches, in order. They are small, so that even a small layer keeps every core busy.
    pub fn batches(&self, part: Option<Part>, run: &Run) -> Result<Stream<Batch>> {
        let batch_bytes = (run.share_bytes() / 8).clamp(1, MAX_BATCH_BYTES);
        let columns = self.columns();
        let plan = ReadPlan { batch_rows: run.batch_rows, batch_bytes, part };
        let is_wanted = |bounds: &Rect| {
            let bounds = self.once_straightened(bounds);
            self.boxes.as_ref().is_none_or(|boxes| boxes.iter().any(|bbox| bbox.meets(&bounds)))
                && self.wanted.as_ref().is_none_or(|wanted| wanted(&bounds))
        };
        let (scans, passed_over) = match self.boxed_column() {
            Some(column) => self.table.scans_where(&columns, plan, column, &is_wanted),
            None => self.table.scans(&columns, plan).map(|scans| (scans, 0)),
        }
        .reading(self)?;
        if passed_over > 0 && self.wanted.is_some() {
            run.report
                .note(format!("{self}: {} lie far from the overlay, and are not read", counted(passed_over, "row")));
        }
        // Scans run side by side only as far as each can get ahead.
        let ahead = if scans.len() > 1 { run.share_bytes() / batch_bytes } else { 2 };
        let scanner =
            Scanner { label: self.to_string(), layout: self.layout.clone(), condition: self.condition.clone() };
        let batches =
            ordered::ordered(run, ahead, scans.into_iter().map(Ok), move |scan, emit| scanner.scan(scan, emit));
        Ok(FileStates::guard(vec![(self.as_opened.clone(), self.to_string())], batches))
    }
}

fn open_table(
    Opening { source, role, copy, .. }: &Opening,
    report: &Report,
) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
    let resolved = names::resolve(&source.dataset);

    let opened = if let Some(table) = &source.table {
        IpcTable::of_host(&table.0)
    } else if source.dataset == "-" {
        IpcTable::standard_input()
    } else if literal::is_wkt(&source.dataset) {
        literal::open(&source.dataset)
    } else if let Some(files) = parquet_folder::files_of(&resolved)? {
        ParquetTable::open(files)
    } else if json::read::claims(&resolved) {
        return JsonTable::open(&resolved, source, role, report);
    } else if IpcTable::claims(&resolved) {
        IpcTable::open(&resolved)
    } else {
        let (table, mut facts) = match OgrTable::open(&resolved, source, role, report)? {
            Opened::Table(table, facts) => (table, facts),
            Opened::Json(file) => return JsonTable::open(&file, source, role, report),
        };
        if table.is_unordered() {
            return Ok((Box::new(UnorderedTable { table: *table, copy: copy.clone() }), facts));
        }
        let table = if table.is_local_package() { crate::io::gpkg::read::open(*table, &mut facts)? } else { table };
        return Ok((table, facts));
    };
    if source.layer.is_some() {
        report.no_effect(LAYER.of(role), "Parquet and Arrow hold one layer");
    }
    if !source.open_options.is_empty() {
        report.no_effect(OO, "Parquet and Arrow are not read through GDAL");
    }
    opened
}

/// Turns the rows of a table into batches of the features that are wanted.
struct Scanner {
    label: String,
    layout: Arc<Layout>,
    condition: Option<Arc<Condition>>,
}

impl Scanner {
    fn scan(&self, scan: TableScan, emit: Emit<Batch>) -> Result<()> {
        let mut stopped = Ok(());
        let outcome = catch_panic(|| {
            scan(&mut |fids, rows| {
                stopped = self.pass_on(fids, rows, emit);
                stopped.is_ok()
            })
        });
        stopped?;
        outcome.map_err(damaged).flatten().reading(&self.label)
    }

    fn pass_on(&self, mut fids: Int64Array, mut rows: RecordBatch, emit: Emit<Batch>) -> Result<()> {
        if let Some(condition) = &self.condition {
            let passes = condition.test(&fids, &rows).reading(&self.label)?;
            fids = Int64Array::from(filter(&fids, &passes).or_fail()?.to_data());
            rows = filter_record_batch(&rows, &passes).or_fail()?;
        }
        if fids.is_empty() { Ok(()) } else { emit(self.layout.batch(fids, &rows).reading(&self.label)?) }
    }
}

fn damaged(panic: String) -> Cause {
    format!("it is damaged ({panic})").into()
}

/// What a run reads, and so must not write over.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct ReadSet {
    pub files: Vec<PathBuf>,
    /// Datasets among `files` of which only this layer is read.
    pub layers: Vec<(PathBuf, String)>,
    /// Tables of a database server.
    pub tables: Vec<String>,
    /// The main inputs, whose features issues name.
    #[serde(skip)]
    pub sources: Vec<Opening>,
    /// The overlay or blade.
    #[serde(skip)]
    pub overlays: Vec<Opening>,
}

impl ReadSet {
    pub fn of<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Self {
        let mut all = Self::default();
        all.extend(inputs);
        all
    }

    pub fn extend<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Input>) {
        for input in inputs {
            if let Some(opening) = input.opening.clone() {
                (if opening.cuts() { &mut self.overlays } else { &mut self.sources }).push(opening);
            }
            self.files.extend(input.files.iter().map(|file| std::path::absolute(file).unwrap_or(file.clone())));
            match (&input.layer, crate::system::real_path(Path::new(&input.name))) {
                (Some(layer), _) if names::is_database(&input.name) => self.tables.push(layer.clone()),
                (Some(layer), Ok(dataset)) => self.layers.push((dataset, layer.clone())),
                _ => {}
            }
        }
    }

    /// Whether an existing `layer` of the dataset at `path` is read, or may be.
    pub fn reads_layer(&self, path: &Path, layer: &str) -> bool {
        let is_it = |file: &PathBuf| same_file::is_same_file(file, path).unwrap_or(false);
        let mut known = self.layers.iter().filter(|(dataset, _)| is_it(dataset)).peekable();
        match known.peek() {
            Some(_) => known.any(|(_, read)| read.eq_ignore_ascii_case(layer)),
            None => self.files.iter().any(is_it),
        }
    }
}
