//! Handing rows to the program that hosts the library, as record batches.

use std::sync::Arc;

use super::output_schema::ArrowLayout;
use crate::error::{Error, Result, Stream, listed};
use crate::host::Receiver;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::options::GeometryEncoding;
use crate::runtime::Report;
use ogrcut_kernel::{BaseType, Dims, GeometryType, TypeSet};

pub const LABEL: &str = "the result";

pub struct HostOutput {
    pub receiver: Arc<dyn Receiver>,
    pub encoding: GeometryEncoding,
    pub report: Report,
}

impl LayerWriter for HostOutput {
    fn streams(&self) -> bool {
        self.encoding == GeometryEncoding::Wkb
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let required = self.receiver.geometry_type().and_then(BaseType::from_name);
        let layout = match required {
            Some(base) => {
                let mut types = TypeSet::default();
                types.insert(GeometryType { base, dims: Dims::default() });
                ArrowLayout::new(&LayerPlan { types, ..*plan }, GeometryEncoding::GeoArrow, LABEL, &self.report)?
            }
            None => ArrowLayout::new(plan, self.encoding, LABEL, &self.report)?,
        };
        let to_batch = |rows: Result<Rows>| {
            let rows = rows?;
            let types = rows.geometry.stats.types;
            match required {
                Some(base) if types.iter().any(|member| member.base != base) => {
                    let found = listed(types.iter().map(GeometryType::name));
                    Err(Error::write(LABEL, format!("every row must be a {}, and there are {found}", base.name())))
                }
                _ => layout.batch(&rows),
            }
        };
        self.receiver.rows(layout.schema.clone(), &mut rows.map(to_batch))
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
