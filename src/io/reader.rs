//! What a format must offer to be read.

use std::path::{Path, PathBuf};

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{DataType, SchemaRef};

use crate::crs::Crs;
use crate::error::Fallible;
use crate::options::Part;
use ogrcut_kernel::{BaseType, Rect};

/// How much to read at a time, and which share.
#[derive(Clone, Copy)]
pub struct ReadPlan {
    pub batch_rows: usize,
    pub batch_bytes: usize,
    pub part: Option<Part>,
}

/// Takes the FIDs and rows of a batch, and says whether to go on.
pub type ReceiveRows<'a> = &'a mut dyn FnMut(Int64Array, RecordBatch) -> bool;

/// A stretch of a table that one thread can read, in order.
pub type TableScan = Box<dyn FnOnce(ReceiveRows) -> Fallible<()> + Send>;

/// What a format's reader knows of its table. Geometry columns carry GeoArrow's marking.
#[derive(Clone)]
pub struct TableFacts {
    pub schema: SchemaRef,
    pub layer: Option<String>,
    pub rows: Option<u64>,
    pub files: Vec<PathBuf>,
    /// The geometry column that the format itself calls the main one.
    pub primary: Option<String>,
    /// The base geometry types that the primary column is said to hold; none if that is unknown.
    pub declared: Vec<BaseType>,
    /// A CRS given for the table, not for a column.
    pub crs: Option<Crs>,
    /// Whether the reader applies `--where` itself.
    pub filters: bool,
}

pub trait TableReader: Send + Sync {
    /// Batches hold at least the `columns` named.
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>>;

    /// [`Self::scans`], without those whose `geometry` is known to lie in a box that is not wanted; and how many rows those have.
    fn scans_where(
        &self,
        columns: &[String],
        plan: ReadPlan,
        _geometry: &str,
        _is_wanted: &dyn Fn(&Rect) -> bool,
    ) -> Fallible<(Vec<TableScan>, u64)> {
        Ok((self.scans(columns, plan)?, 0))
    }

    /// A box around a geometry column, if that is known without reading it.
    fn stated_extent(&self, _geometry: &str) -> Option<Rect> {
        None
    }

    /// Whether each feature is sure to have a FID of its own, which no filter changes.
    fn has_reliable_fids(&self) -> bool {
        true
    }

    /// Text columns that a condition takes as numbers, each with the type that holds them.
    fn numbers_as_text(&self) -> Vec<(String, DataType)> {
        Vec::new()
    }

    /// Lets a table that can be read only once, or in no set order, be read again alike, by copying at least those `columns` into `folder`.
    fn keep(&mut self, _columns: &[String], _folder: &Path) -> Fallible<()> {
        Ok(())
    }
}
