//! Putting the vertices that stay on a step, tile by tile, and reporting what that collapses.

use super::marks::Kept;
use super::{border_lines, checked};
use crate::error::{Context, Error, Result};
use crate::issues::{Issue, IssueKind};
use crate::layer::{Layer, ShapeStore, Tile};
use crate::runtime::Run;
use ogrcut_kernel::coverage::rounding::{Rounded, Rounder};
use ogrcut_kernel::{Rect, Shape};

/// The new shapes, their issues, and how many vertices they have. No vertex goes beyond the `limits`.
pub fn round(
    layer: &Layer,
    kept: &Kept,
    step: f64,
    limits: Option<Rect>,
    run: &Run,
) -> Result<(ShapeStore, Vec<Issue>, usize)> {
    let (geometries, advance) = (&layer.geometries, run.stage("round", Some(layer.len() as u64)));
    let of_tile = |tile: Tile| {
        let (shapes, issues) = round_tile(&tile, step, limits, kept, layer)?;
        advance(tile.own as u64);
        let vertices: usize = shapes.iter().map(|shape| shape.xy.len()).sum();
        Ok((ShapeStore::block_of(tile.numbers.iter().copied().zip(shapes), run)?, issues, vertices))
    };
    let rows: Vec<usize> = geometries.in_spatial_order().collect();
    let tiles = run.in_pool(|| geometries.tiles(&rows, Some(2.0 * step), &of_tile))?;
    let (blocks, mut issues, vertices): (Vec<_>, Vec<_>, Vec<_>) = tiles.into_iter().collect();
    let mut outlines = ShapeStore::of_blocks(blocks);
    if geometries.sizes.iter().any(|size| !size.has_lines && !size.has_points) {
        issues.push(border_lines::trim_border_lines(layer, &mut outlines)?);
    }
    Ok((outlines, issues.concat(), vertices.iter().sum()))
}

/// The new shapes of a tile's own features, and their issues.
fn round_tile(
    tile: &Tile,
    step: f64,
    limits: Option<Rect>,
    kept: &Kept,
    layer: &Layer,
) -> Result<(Vec<Shape>, Vec<Issue>)> {
    let reduced: Vec<Shape> = tile.numbers.iter().zip(tile.shapes).map(|(&row, shape)| kept.of(row, shape)).collect();
    let rounder = Rounder::new(&reduced.iter().collect::<Vec<_>>(), step, limits);
    let (mut shapes, mut issues) = (Vec::with_capacity(tile.own), Vec::new());
    for ((shape, before), &row) in reduced[..tile.own].iter().zip(tile.shapes).zip(tile.numbers) {
        let blame = |error: Error| error.blaming(&layer.id(row).source_file, layer.id(row).fid);
        let absorbed = |reason, lost: &Shape| layer.id(row).issue(IssueKind::Absorbed, reason, Some(lost));
        let Rounded { shape, lost_parts, collapsed } = rounder.rounded(shape).or_fail().map_err(blame)?;
        if !collapsed.is_empty() {
            issues.push(absorbed("these arms, inlets or holes are thinner than --round", &collapsed));
        }
        let reason =
            if shape.is_empty() { "dropped: it is thinner than --round" } else { "this part is thinner than --round" };
        issues.extend(lost_parts.into_iter().map(|part| absorbed(reason, &before.part(part))));
        shapes.push(checked(shape).map_err(blame)?);
    }
    Ok((shapes, issues))
}
