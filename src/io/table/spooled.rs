//! A host's stream, copied to a scratch file so that it can be read later, and again.

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_schema::{ArrowError, SchemaRef};

use super::spool::{Spool, SpoolWriter};
use crate::error::{Context, Error, Result};
use crate::host::{HostBatches, HostTable};

struct SpooledTable {
    schema: SchemaRef,
    spool: Spool,
}

/// Reads all of `reader` into a file with no name in `folder`.
pub fn spooled(reader: impl RecordBatchReader, folder: &Path) -> Result<Arc<dyn HostTable>> {
    let schema = reader.schema();
    let mut copy = SpoolWriter::unnamed(folder)?;
    for batch in reader {
        copy.write(&batch.or_fail()?)?;
    }
    Ok(Arc::new(SpooledTable { schema, spool: copy.finish()? }))
}

impl HostTable for SpooledTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn batches(&self) -> HostBatches {
        let batches = self.spool.read().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        Box::new(batches.map(|batch| batch.map_err(|error: Error| ArrowError::ExternalError(error.into()))))
    }

    fn keep(&self) -> Result<(), ArrowError> {
        Ok(())
    }
}
