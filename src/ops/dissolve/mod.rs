//! One feature for each group of a layer's features.

mod columns;
mod membership;
mod outline;

use crate::crs::Geodesy;
use crate::error::{Error, Result};
use crate::io::table::keys;
use crate::layer::{GeometryStore, Layer, Packing};
use crate::runtime::{Run, parallel};
use membership::{Member, Membership};
use outline::Outline;
use std::sync::Arc;

pub use columns::GroupColumns;

/// The vertices in one unit of parallel work.
const CHUNK_VERTICES: usize = 1 << 16;

/// The groups as a layer, in the order of their keys. If it `explodes`, each part of a group is a row, with the numbers of what
/// lies in it.
pub fn dissolve(layer: &Layer, columns: &GroupColumns, explodes: bool, run: &Run) -> Result<Layer> {
    let key_columns = columns.keys.iter().map(|&place| layer.attributes.column(place)).collect::<Result<Vec<_>>>()?;
    let (group_of, firsts) = keys::ranks(&key_columns, layer.len())?;
    let mut rows: Vec<usize> = layer.geometries.in_spatial_order().collect();
    rows.sort_by_key(|&row| group_of[row]);
    let groups: Vec<&[usize]> = rows.chunk_by(|&a, &b| group_of[a] == group_of[b]).collect();
    let mut vertices = 0;
    let is_full = |rows: &&[usize]| {
        vertices = if vertices >= CHUNK_VERTICES { 0 } else { vertices } + layer.geometries.vertices_of(rows);
        vertices >= CHUNK_VERTICES
    };
    let chunks: Vec<&[&[usize]]> = groups.split_inclusive(is_full).collect();
    let (touching, advance) = (layer.touching(), run.stage("dissolve", Some(layer.len() as u64)));
    let geodesy = Geodesy::of(layer.crs.as_ref());
    let of_chunk = |groups: &&[&[usize]]| -> Result<_> {
        let (mut shapes, mut own) = (Packing::default(), Membership::default());
        for rows in *groups {
            let blame = |error: Error| error.blaming(&layer.id(rows[0]).source_file, layer.id(rows[0]).fid);
            let outline = Outline::of(&layer.geometries, rows, touching).map_err(blame)?;
            let (shape, first) = (&outline.shape, own.groups.len());
            if explodes && shape.parts().len() > 1 {
                outline.trace(&layer.geometries, rows, &geodesy, |row, parts| own.add_shared(row, first, parts))?;
                shape.parts().for_each(|part| shapes.push(&shape.part(part), shape.part_bounds(part)));
                own.groups.resize(first + shape.parts().len(), group_of[rows[0]]);
            } else {
                own.members.extend(rows.iter().map(|&row| Member::whole(row, first)));
                shapes.push(shape, shape.bounds());
                own.groups.push(group_of[rows[0]]);
            }
        }
        advance(groups.iter().map(|rows| rows.len() as u64).sum());
        Ok((shapes.finish(run)?, own))
    };
    let (mut geometries, mut membership) = (GeometryStore::default(), Membership::default());
    for chunk in run.in_pool(|| Ok(parallel::map_each(&chunks, 1, of_chunk)))? {
        let (packed, own) = chunk?;
        geometries.add(packed);
        membership.append(own);
    }
    // Sums are added up in the order of the rows.
    membership.members.sort_by_key(|member| member.row);
    let attributes = columns.of_groups(layer, &group_of, &firsts, &membership, &geodesy, run)?;
    let fids = membership.groups.iter().map(|&group| layer.fids.value(firsts[group as usize] as usize)).collect();
    let result = layer.derived(geometries, fids, attributes);
    if groups.len() < 2 {
        return Ok(result);
    }
    Layer { geometries: Arc::unwrap_or_clone(result.geometries).indexed(run)?.into(), ..result }
        .with_edges_matched(false, run)
}
