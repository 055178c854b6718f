//! Rows on their way out: attributes, WKB, and what writers need to know of it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, RecordBatch};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema};

use super::schema;
use crate::error::{Context, Result};
use ogrcut_kernel::{Form, Rect, Shape, TypeSet, wkb};

/// The types, extent and number of some geometries.
#[derive(Clone, Copy, Default)]
pub struct GeometryStats {
    pub types: TypeSet,
    pub extent: Rect,
    pub rows: u64,
}

impl GeometryStats {
    pub fn add(&mut self, other: &Self) {
        self.types.extend(other.types);
        self.extent = self.extent.union(&other.extent);
        self.rows += other.rows;
    }
}

pub struct Geometries {
    pub wkb: BinaryArray,
    pub bounds: Vec<Rect>,
    pub stats: GeometryStats,
}

/// Writes WKB straight into Arrow's buffers.
pub struct GeometryBuilder {
    bytes: Vec<u8>,
    ends: Vec<i32>,
    nulls: NullBufferBuilder,
    bounds: Vec<Rect>,
    types: TypeSet,
}

impl Default for GeometryBuilder {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            ends: vec![0],
            nulls: NullBufferBuilder::new(0),
            bounds: Vec::new(),
            types: TypeSet::default(),
        }
    }
}

impl GeometryBuilder {
    /// Makes room for that many more bytes of WKB.
    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    #[inline]
    pub fn push(&mut self, shape: &Shape, parts: std::ops::Range<usize>, form: Form) {
        let bounds = parts.clone().fold(Rect::EMPTY, |bounds, part| bounds.union(&shape.part_bounds(part)));
        self.types.insert(wkb::write(shape, parts, form, &mut self.bytes));
        self.end_row(bounds, true);
    }

    pub fn push_shape(&mut self, shape: Option<&Shape>) {
        match shape {
            Some(shape) => self.push(shape, shape.parts(), shape.form),
            None => self.end_row(Rect::EMPTY, false),
        }
    }

    #[inline]
    fn end_row(&mut self, bounds: Rect, present: bool) {
        self.ends.push(self.bytes.len() as i32);
        self.nulls.append(present);
        self.bounds.push(bounds);
    }

    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// Takes what was pushed, and leaves the builder empty.
    pub fn finish(&mut self) -> Result<Geometries> {
        let Self { bytes, ends, mut nulls, bounds, types } = std::mem::take(self);
        i32::try_from(bytes.len()).map_err(|_| "a geometry is over the limit of 2 GB").or_fail()?;
        let extent = bounds.iter().fold(Rect::EMPTY, |extent, bounds| extent.union(bounds));
        let wkb = BinaryArray::new(OffsetBuffer::new(ends.into()), bytes.into(), nulls.finish());
        Ok(Geometries { stats: GeometryStats { types, extent, rows: wkb.len() as u64 }, wkb, bounds })
    }
}

pub struct Rows {
    pub attributes: RecordBatch,
    pub geometry: Geometries,
}

impl Rows {
    pub fn byte_count(&self) -> usize {
        let wkb = &self.geometry.wkb;
        let offsets = self.geometry.wkb.value_offsets();
        schema::byte_count(&self.attributes)
            + (offsets[wkb.len()] - offsets[0]) as usize
            + size_of_val(&self.geometry.bounds[..])
    }

    pub fn without_geometry(attributes: RecordBatch) -> Result<Self> {
        let mut geometry = GeometryBuilder::default();
        (0..attributes.num_rows()).for_each(|_| geometry.push_shape(None));
        Ok(Self { attributes, geometry: geometry.finish()? })
    }

    /// Keeps the first `count` rows and returns the rest, if any. The stats of all stays with the first.
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let others = self.attributes.num_rows().checked_sub(count).filter(|&others| others > 0)?;
        let Geometries { wkb, bounds, .. } = &mut self.geometry;
        let geometry = Geometries {
            wkb: wkb.slice(count, others),
            bounds: bounds.split_off(count),
            stats: GeometryStats::default(),
        };
        let rest = Self { attributes: self.attributes.slice(count, others), geometry };
        self.attributes = self.attributes.slice(0, count);
        *wkb = wkb.slice(0, count);
        Some(rest)
    }

    /// As one batch for a spool, with the WKB last.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        let (schema, mut columns, rows) = self.attributes.clone().into_parts();
        let mut fields = schema.fields().to_vec();
        fields.push(Field::new("", DataType::Binary, true).into());
        columns.push(Arc::new(self.geometry.wkb.clone()));
        schema::batch(Schema::new(fields).into(), columns, rows).or_fail()
    }

    /// The attributes and WKB of a batch made by [`Self::to_batch`].
    pub fn split_batch(mut batch: RecordBatch) -> (RecordBatch, BinaryArray) {
        let wkb = batch.remove_column(batch.num_columns() - 1).as_binary().clone();
        (batch, wkb)
    }

    pub fn from_batch(batch: RecordBatch) -> Result<Self> {
        let (attributes, wkb) = Self::split_batch(batch);
        let mut geometry = GeometryBuilder::default();
        for bytes in &wkb {
            geometry.push_shape(bytes.map(wkb::from_bytes).transpose().or_fail()?.as_ref());
        }
        Ok(Self { attributes, geometry: geometry.finish()? })
    }
}
