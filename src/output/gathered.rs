//! Rows kept on disk until all are known.

use crate::error::Context;
use crate::error::{Result, Stream};
use crate::io::table::rows::{GeometryStats, Rows};
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::runtime::{Run, ordered};
use arrow_array::RecordBatch;
use ogrcut_kernel::{Shape, wkb};

/// Rows on disk, for writers that must know the geometry types or the extent before the first row.
#[derive(Clone)]
pub struct Gathered {
    pub spool: Spool,
    pub stats: GeometryStats,
}

impl Gathered {
    pub fn new(rows: Stream<Rows>, run: &Run) -> Result<Self> {
        let mut spool = SpoolWriter::unnamed(&run.tmp_dir)?;
        let mut stats = GeometryStats::default();
        for rows in rows {
            let rows = rows?;
            stats.add(&rows.geometry.stats);
            spool.write(&rows.to_batch()?)?;
        }
        Ok(Self { spool: spool.finish()?, stats })
    }

    /// Visits each shape, with its attributes and its row among them.
    pub fn each_shape(&self, mut visit: impl FnMut(Option<&Shape>, &RecordBatch, usize) -> Result<()>) -> Result<()> {
        let mut shape = Shape::default();
        for batch in self.spool.read()? {
            let (attributes, shapes) = Rows::split_batch(batch?);
            for (row, bytes) in shapes.iter().enumerate() {
                let read = bytes.map(|bytes| wkb::read(bytes, &mut shape)).transpose().or_fail()?;
                visit(read.map(|()| &shape), &attributes, row)?;
            }
        }
        Ok(())
    }

    pub fn rows(&self, run: &Run) -> Result<Stream<Rows>> {
        Ok(ordered::map(run, self.spool.read()?, Rows::from_batch))
    }
}
