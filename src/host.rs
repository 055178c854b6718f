//! Tables that a program which hosts the library gives and takes in memory, in place of datasets.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};

use crate::error::Result;

/// The rows of a table, in order.
pub type HostBatches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

/// A table to read, from any thread.
pub trait HostTable: Send + Sync + RefUnwindSafe {
    /// Geometry is marked as GeoArrow or GeoParquet do it, or has a usual name.
    fn schema(&self) -> SchemaRef;

    /// Its rows, from the first.
    fn batches(&self) -> HostBatches;

    /// Makes sure that [`Self::batches`] can be called more than once.
    fn keep(&self) -> Result<(), ArrowError>;
}

/// Takes the issues of a run, and its rows too if the destination has no name.
pub trait Receiver: Send + Sync + RefUnwindSafe {
    /// A command that streams reads nothing until the first of `batches` is asked for.
    fn rows(&self, schema: SchemaRef, batches: &mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<()>;

    /// Called once for each layer that is written.
    fn issues(&self, schema: SchemaRef, batches: Vec<RecordBatch>);

    /// The type that every row must have, such as `LineString`. Rows then come in its native GeoArrow encoding.
    fn geometry_type(&self) -> Option<&str>;
}

/// The layers that earlier runs have indexed, by name. Runs that share it must read each of those in the same way.
pub type Indexes = Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>;

/// Something of the host's, within options that can be cloned and printed.
pub struct Hosted<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> Clone for Hosted<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> fmt::Debug for Hosted<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Hosted")
    }
}
