//! A table that may give its rows in another order each time, with no key to know them by, as a database's view can. It is
//! copied if it must be read twice.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};

use super::arrow::ipc_read::IpcTable;
use super::ogr::read::OgrTable;
use super::reader::{ReadPlan, TableReader, TableScan};
use super::table::spool::SpoolWriter;
use crate::error::Fallible;
use crate::runtime::locked;

/// The copy that every opening of one layer reads, once any of them is kept.
pub type SharedCopy = Arc<Mutex<TableCopy>>;

#[derive(Default)]
pub struct TableCopy {
    /// Where it is to lie. `None` while no copy is needed.
    folder: Option<PathBuf>,
    /// Those that any opening has asked for.
    columns: Vec<String>,
    /// It is made by the first reading. Its batches have the FIDs as their first column.
    rows: Option<IpcTable>,
}

impl TableCopy {
    /// A copy that lacks any of them is made anew, perhaps in another order.
    fn add_columns(&mut self, columns: &[String]) {
        for column in columns {
            if !self.columns.contains(column) {
                self.columns.push(column.clone());
                self.rows = None;
            }
        }
    }
}

pub struct UnorderedTable {
    pub table: OgrTable,
    pub copy: SharedCopy,
}

impl UnorderedTable {
    fn copied(&self, columns: &[String], folder: &Path) -> Fallible<IpcTable> {
        const WHOLE: ReadPlan = ReadPlan { batch_rows: 1 << 13, batch_bytes: 1 << 20, part: None };
        let (mut copy, mut written) = (SpoolWriter::unnamed(folder)?, Ok(()));
        self.table.read(columns, WHOLE, None, &mut |fids, rows| {
            written = with_fids(fids, &rows).and_then(|batch| Ok(copy.write(&batch)?));
            written.is_ok()
        })?;
        written?;
        Ok(IpcTable::Kept(copy.finish()?))
    }
}

fn with_fids(fids: Int64Array, rows: &RecordBatch) -> Fallible<RecordBatch> {
    let fields = [&[Arc::new(Field::new("", DataType::Int64, false))], &rows.schema_ref().fields()[..]].concat();
    let columns = [&[Arc::new(fids) as ArrayRef], rows.columns()].concat();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

impl TableReader for UnorderedTable {
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let with_own_fids = |scan: TableScan| -> TableScan {
            Box::new(move |emit| {
                scan(&mut |_, mut rows| emit(rows.remove_column(0).as_primitive::<Int64Type>().clone(), rows))
            })
        };
        let copy = &mut *locked(&self.copy);
        copy.add_columns(columns);
        let rows = match (&mut copy.rows, &copy.folder) {
            (_, None) => return self.table.scans(columns, plan),
            (Some(rows), _) => rows,
            (none, Some(folder)) => none.insert(self.copied(&copy.columns, folder)?),
        };
        Ok(rows.scans(columns, plan)?.into_iter().map(with_own_fids).collect())
    }

    fn keep(&mut self, columns: &[String], folder: &Path) -> Fallible<()> {
        let mut copy = locked(&self.copy);
        copy.add_columns(columns);
        copy.folder = Some(folder.into());
        Ok(())
    }

    fn has_reliable_fids(&self) -> bool {
        false
    }
}
