//! One feature for each group of a layer's features.

mod columns;
mod outline;

use crate::crs::{Crs, Ground};
use crate::error::{Error, Result};
use crate::io::table::keys;
use crate::layer::{Layer, Packing, Stock};
use crate::runtime::{Run, parallel};

pub use columns::GroupColumns;

/// The vertices in one unit of parallel work.
const CHUNK_VERTICES: usize = 1 << 16;

/// The groups as a layer, in the order of their keys.
pub fn dissolve(layer: &Layer, columns: &GroupColumns, run: &Run) -> Result<Layer> {
    let key_columns = columns.keys.iter().map(|&place| layer.attributes.column(place)).collect::<Result<Vec<_>>>()?;
    let (group_of, firsts) = keys::ranks(&key_columns, layer.len())?;
    let mut rows: Vec<usize> = layer.stock.in_spatial_order().collect();
    rows.sort_by_key(|&row| group_of[row]);
    let groups: Vec<&[usize]> = rows.chunk_by(|&a, &b| group_of[a] == group_of[b]).collect();
    let mut vertices = 0;
    let is_full = |rows: &&[usize]| {
        vertices = if vertices >= CHUNK_VERTICES { 0 } else { vertices } + layer.stock.vertices_of(rows);
        vertices >= CHUNK_VERTICES
    };
    let chunks: Vec<&[&[usize]]> = groups.split_inclusive(is_full).collect();
    let (tolerance, advance) = (Crs::tolerance(layer.crs.as_ref()), run.stage("dissolve", Some(layer.len() as u64)));
    let of_chunk = |groups: &&[&[usize]]| {
        let mut shapes = Packing::default();
        for rows in *groups {
            let blame = |error: Error| error.blaming(&layer.id(rows[0]).source_file, layer.id(rows[0]).fid);
            let shape = outline::of_group(&layer.stock, rows, tolerance).map_err(blame)?;
            shapes.push(&shape, shape.bounds());
        }
        advance(groups.iter().map(|rows| rows.len() as u64).sum());
        shapes.finish(run)
    };
    let mut stock = Stock::default();
    for packed in run.in_pool(|| Ok(parallel::map_each(&chunks, 1, of_chunk)))? {
        stock.add(packed?);
    }
    let attributes = columns.of_groups(layer, &group_of, &firsts, &Ground::of(layer.crs.as_ref()), run)?;
    let fids = firsts.iter().map(|&row| layer.fids.value(row as usize)).collect();
    Ok(layer.derived(stock, fids, attributes.into()))
}
