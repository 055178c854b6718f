//! A copy of a table that may give its rows in another order each time, as a database's view can.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};

use super::arrow::ipc_read::IpcTable;
use super::reader::{ReadPlan, TableReader, TableScan};
use super::table::spool::SpoolWriter;
use crate::error::Fallible;

/// Its batches have the FIDs as their first column.
pub struct CopiedTable(IpcTable);

impl CopiedTable {
    /// The copy has those `columns`, and lies in `folder`.
    pub fn of(table: &dyn TableReader, columns: &[String], folder: &Path) -> Fallible<Self> {
        const WHOLE: ReadPlan = ReadPlan { batch_rows: 1 << 13, batch_bytes: 1 << 20, part: None };
        let mut copy = SpoolWriter::unnamed(folder)?;
        for scan in table.scans(columns, WHOLE)? {
            let mut written = Ok(());
            scan(&mut |fids, rows| {
                written = with_fids(fids, &rows).and_then(|batch| Ok(copy.write(&batch)?));
                written.is_ok()
            })?;
            written?;
        }
        Ok(Self(IpcTable::Kept(copy.finish()?)))
    }
}

fn with_fids(fids: Int64Array, rows: &RecordBatch) -> Fallible<RecordBatch> {
    let fields = [&[Arc::new(Field::new("", DataType::Int64, false))], &rows.schema_ref().fields()[..]].concat();
    let columns = [&[Arc::new(fids) as ArrayRef], rows.columns()].concat();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

impl TableReader for CopiedTable {
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let with_own_fids = |scan: TableScan| -> TableScan {
            Box::new(move |emit| {
                scan(&mut |_, mut rows| emit(rows.remove_column(0).as_primitive::<Int64Type>().clone(), rows))
            })
        };
        Ok(self.0.scans(columns, plan)?.into_iter().map(with_own_fids).collect())
    }

    fn has_reliable_fids(&self) -> bool {
        false
    }
}
