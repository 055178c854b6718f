//! Fits boundaries together ([`fit`], [`mosaic`], [`stitch`], [`extend`]), and cuts vector layers of any size and format:
//! to an overlay ([`clip`]), on a raster grid ([`grid`], [`process`]) and with a blade layer ([`split`]). It answers
//! questions with [`zonal`], [`transfer`], [`overlay`] and [`flatten`], and takes boundaries on to publication with [`dissolve`],
//! [`simplify`], [`borders`], [`labels`] and [`change`]. It measures nearness in true metres ([`buffer`], [`join`]), and goes
//! between cells and polygons ([`polygonize`], [`rasterize`], [`tessellate`]). Results are exact, in input order, and appear
//! whole or not at all.
//!
//! Each option is the command-line flag of the same name. Options are made with `new` or `default`, and then changed
//! field by field.
//!
//! ```
//! use ogrcut::{Destination, Distance, Grid, GridOptions, Settings, Source};
//!
//! let folder = tempfile::tempdir()?;
//! let output = Destination::new(folder.path().join("cells.parquet").to_string_lossy());
//! let mut options = GridOptions::new(Grid::CellSize { size: Distance::Units(0.5), extent: None });
//! options.measures.measure = true;
//! let summary = ogrcut::grid(&Source::new("data/maine/original.gpkg"), &output, &options, &Settings::default())?;
//! assert_eq!((summary.rows_in, summary.cut), (16, 16));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`grid_stream`] and [`split_stream`] take record batches and give record batches, lazily:
//!
//! ```
//! use std::sync::Arc;
//!
//! use ogrcut::arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray};
//! use ogrcut::{Distance, Grid, GridOptions, Settings};
//!
//! let roads = StringArray::from(vec!["LINESTRING (0.5 0.5, 2.5 0.5)"]);
//! let batch = RecordBatch::try_from_iter([("geometry", Arc::new(roads) as ArrayRef)])?;
//! let reader = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
//! let options = GridOptions::new(Grid::CellSize { size: Distance::Units(1.0), extent: Some([0.0, 0.0, 4.0, 4.0]) });
//! let mut rows = 0;
//! for pieces in ogrcut::grid_stream(reader, &options, &Settings::default())? {
//!     rows += pieces?.num_rows();
//! }
//! assert_eq!(rows, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(unsafe_code)]
#![warn(missing_docs)]

mod arrow_tables;
/// The command line, for the `ogrcut` binary and the Python package alone. It may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod commands;
mod crs;
mod error;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod flag;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzz;
mod gdal;

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod host;
mod io;
mod issues;
mod layer;
mod ops;
mod options;
mod output;
mod runtime;
mod secrets;
mod summary;
mod system;

/// The Arrow crate whose types the stream functions take and give.
pub use arrow_array;
pub use arrow_tables::ArrowResult;
pub use commands::simplify_layers;
pub use commands::{
    BordersOptions, ChangeOptions, Command, DissolveOptions, Execution, ExtendOptions, FitOptions, FlattenOptions,
    LabelsOptions, Merge, Plan, Prefer, ProcessOptions, SimplifyOptions, StitchOptions, TransferOptions, borders,
    change, clip, clip_shard, dissolve, each_layer, extend, fit, flatten, grid, grid_stream, labels, mosaic, overlay,
    process, serve_as_worker, simplify, split, split_stream, stitch, transfer, zonal,
};
pub use commands::{
    BufferOptions, ColumnInfo, ConvertOptions, Info, JoinBy, JoinOptions, LayerInfo, RasterInfo, buffer, convert, info,
    join,
};
pub use commands::{
    Burn, Cells, Classes, PolygonizeOptions, RasterizeOptions, TessellateOptions, polygonize, rasterize, tessellate,
};
pub use crs::{Area, Distance};
pub use error::Error;
pub use io::format::{FormatInfo, formats, versions};
pub use layer::{CoverageRules, Nearness};
pub use ogrcut_kernel::buffer::Cap;
pub use ogrcut_kernel::predicate::Predicate;
pub use ogrcut_kernel::topology::OverlapRule;
pub use ops::clip::{Assign, ClipOptions, Step, shard_names};
pub use ops::fit::Choosing;
pub use ops::flatten::Winner;
pub use ops::grid::zonal::{CellWeight, Statistic, ZonalOptions};
pub use ops::grid::{Grid, GridOptions};
pub use ops::overlay::{How, OverlayOptions};
pub use ops::simplify::Detail;
pub use ops::split::{Extract, SplitOptions};
pub use options::{Destination, GeometryEncoding, Measures, Part, Source};
pub use output::Pieces;
pub use runtime::cleanup::exit_cleanly;
pub use runtime::{Cancel, Invalid, Progress, Settings};
pub use summary::Summary;
