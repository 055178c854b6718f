//! The options that every operation shares. Each field is the flag of the same name.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::host::{HostTable, Hosted, Indexes, Receiver};

/// A layer to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Source {
    /// A path, URL, `/vsi` name or connection string; `-` is an Arrow IPC stream on stdin, and WKT is that one shape.
    pub dataset: String,
    /// Needed when the dataset has several spatial layers.
    pub layer: Option<String>,
    /// An SQL condition on attributes (`--where`).
    pub filter: Option<String>,
    /// The columns to keep; all when `None`.
    pub fields: Option<Vec<String>>,
    /// Keep only features that meet this box: xmin, ymin, xmax, ymax.
    pub bbox: Option<[f64; 4]>,
    /// GDAL open options, as `KEY=VALUE`.
    pub open_options: Vec<String>,
    /// Assigns a CRS, with no reprojection.
    pub crs: Option<String>,
    /// The column that holds geometry as WKB, hex WKB or WKT.
    pub geometry_column: Option<String>,
    /// Set if only attributes are read, so that any table will do. It is a column that the header has.
    pub(crate) key_column: Option<String>,
    /// Read in place of the dataset, whose name is then only shown.
    pub(crate) table: Option<Hosted<dyn HostTable>>,
    pub(crate) indexes: Option<Hosted<Indexes>>,
}

impl Source {
    /// The only spatial layer of `dataset`, whole.
    pub fn new(dataset: impl Into<String>) -> Self {
        Self { dataset: dataset.into(), ..Self::default() }
    }

    /// One rectangle, in the CRS of the other layer unless it is given one: xmin, ymin, xmax, ymax.
    pub fn of_box([xmin, ymin, xmax, ymax]: [f64; 4]) -> Self {
        Self::new(format!("POLYGON (({xmin} {ymin}, {xmax} {ymin}, {xmax} {ymax}, {xmin} {ymax}, {xmin} {ymin}))"))
    }

    pub(crate) fn without_columns(&self) -> Self {
        Self { fields: Some(Vec::new()), ..self.clone() }
    }

    /// The same, with those columns too if only some are chosen.
    pub(crate) fn with_columns(&self, needed: &[String]) -> Self {
        Self { fields: self.fields.as_ref().map(|chosen| [chosen, needed].concat()), ..self.clone() }
    }
}

/// How geometry is stored in GeoParquet and Arrow IPC output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GeometryEncoding {
    /// Well-known binary.
    #[default]
    Wkb,
    /// Native GeoArrow columns; the rows must be of one geometry family.
    GeoArrow,
}

/// Where and how a result is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Destination {
    /// A path or a `PG:` connection string; `-` is an Arrow IPC stream on stdout.
    pub dataset: String,
    /// A driver name; by default, from the extension.
    pub format: Option<String>,
    /// The layer's name; by default, the file's.
    pub layer: Option<String>,
    /// Reproject the result to this CRS.
    pub crs: Option<String>,
    /// The geometry column's name.
    pub geometry_column: Option<String>,
    /// Dataset creation options, as `KEY=VALUE`.
    pub creation_options: Vec<String>,
    /// Layer creation options, as `KEY=VALUE`.
    pub layer_options: Vec<String>,
    /// Replace an existing output. In a GeoPackage that is only the layer of that name, and a new layer needs no leave.
    pub overwrite: bool,
    /// Write each part as a row.
    pub explode: bool,
    /// How GeoParquet and Arrow IPC store geometry.
    pub encoding: GeometryEncoding,
    /// Write issues here, not beside or inside the output.
    pub issues_file: Option<String>,
    /// Let a clip with no rows succeed.
    pub allow_empty: bool,
    /// Draw the result to this PNG or SVG file.
    pub preview: Option<PathBuf>,
    /// Write a web page that tells of the run, with a map and its issues, to this HTML file.
    pub report: Option<PathBuf>,
    /// Colour the preview, and the report's map, by this column.
    pub preview_column: Option<String>,
    /// Write a file for each value of this column, which takes the place of `{COLUMN}` in the dataset's name.
    pub split_by: Option<String>,
    /// Write a plain table. With a CSV or XLSX `issues_file`, that is the issues, and the result only if it is one too.
    pub no_geometry: bool,
    /// Add this input column to the issues, as `label_a` and `label_b`.
    pub label_column: Option<String>,
    /// Add this overlay column to the issues, as `overlay_label`. By default it is `label_column`, if the overlay has that.
    pub overlay_label_column: Option<String>,
    pub(crate) receiver: Option<Hosted<dyn Receiver>>,
    /// How the report speaks of the command.
    pub(crate) wording: Wording,
    /// The step that every coordinate is on, if there is one.
    pub(crate) step: Option<f64>,
    /// What the format keeps of the earlier layers of the same file.
    pub(crate) earlier_layers: Option<Hosted<EarlierLayers>>,
}

pub(crate) type EarlierLayers = Mutex<Option<Box<dyn Any + Send>>>;

/// How a command is spoken of.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wording {
    /// What it does, as a title.
    pub title: &'static str,
    /// What it did to the features that it counts as `cut`. It is empty if that count says nothing.
    pub verb: &'static str,
}

impl Destination {
    /// A new `dataset`, in the format that its extension names.
    pub fn new(dataset: impl Into<String>) -> Self {
        Self { dataset: dataset.into(), ..Self::default() }
    }

    /// Whether a map is drawn of the result.
    pub(crate) fn is_drawn(&self) -> bool {
        self.preview.is_some() || self.report.is_some()
    }

    /// The same, with any map coloured by that column unless another is chosen.
    pub(crate) fn coloured_by(&self, column: &str) -> Self {
        Self { preview_column: self.preview_column.clone().or(self.is_drawn().then(|| column.into())), ..self.clone() }
    }
}

/// One of `count` consecutive shares of an input, for running on several machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub(crate) number: u64,
    pub(crate) count: u64,
}

impl Part {
    /// Share `number`, from 1 to `count`. `None` if it is out of that range.
    pub fn new(number: u64, count: u64) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }

    /// This share of `total` rows.
    pub(crate) fn of(self, total: u64) -> std::ops::Range<u64> {
        let boundary = |number: u64| (u128::from(total) * u128::from(number) / u128::from(self.count)) as u64;
        boundary(self.number - 1)..boundary(self.number)
    }
}

/// Columns that follow the size of each piece.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Measures {
    /// Add `length_m` or `area_m2`, on the ellipsoid.
    pub measure: bool,
    /// Divide these columns among a feature's pieces, by size.
    pub share: Vec<String>,
}
