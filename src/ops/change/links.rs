//! The pairs of an old and a new unit of which one lies mostly in the other.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::crs::Ground;
use crate::error::{Error, Result};
use crate::geom::clip::common_area::common_area;
use crate::geom::clip::{Keep, overlay};
use crate::geom::heights::Heights;
use crate::geom::tolerances::TIE;
use crate::geom::{Fault, Form, Indexed, Rect, Shape, measure, topology};
use crate::layer::{Codes, Layer, Packer, ShapeStore, Tile};
use crate::runtime::Run;

#[derive(Clone, Copy)]
pub struct Link {
    /// The rows of the old unit and the new, their areas, and the area that they share.
    pub units: [usize; 2],
    areas: [f64; 2],
    shared: f64,
    /// Whether only their code links them.
    pub is_by_code: bool,
}

impl Link {
    /// The shared area over that of the old unit, of the new, and of both together.
    pub fn shares(&self) -> [f64; 3] {
        let [old, new] = self.areas;
        [old, new, old + new - self.shared].map(|whole| (self.shared / whole).min(1.0))
    }
}

#[derive(Default)]
pub struct Links {
    pub all: Vec<Link>,
    /// The land of each.
    pub shared: ShapeStore,
}

pub struct Editions<'a> {
    layers: [&'a Layer; 2],
    ground: Ground,
    /// Of each new unit: on the ground, and in the plane.
    new_areas: Vec<[f64; 2]>,
}

/// Two editions of a unit mostly have the same vertices. The topology kernel matches those by hash, where an overlay would
/// have to node them; but it reads all of both.
fn shared_land(old: &Shape, new: &Indexed) -> Result<Shape, Fault> {
    if old.xy == new.shape.xy {
        return Ok(old.clone());
    }
    if new.shape.xy.len() > 4 * old.xy.len() || old.xy.len() > 64 * new.shape.xy.len() || old.form == Form::Collection {
        return overlay::masked(old, &[new], Keep::Inside);
    }
    let mut land = topology::region(&[old, &new.shape], |cover| cover == [0, 1])?;
    land.orient_like(old);
    Heights::restore(old, &mut land);
    Ok(land)
}

impl<'a> Editions<'a> {
    pub fn new(layers: [&'a Layer; 2], run: &Run) -> Result<Self> {
        let ground = Ground::of(layers[1].crs.as_ref());
        let areas =
            |tile: Tile| Ok(tile.shapes.iter().map(|shape| [ground.top_size(shape).1, measure::area(shape)]).collect());
        let rows: Vec<usize> = (0..layers[1].len()).collect();
        let new_areas: Vec<Vec<_>> = run.in_pool(|| layers[1].stock.tiles(&rows, None, &areas))?;
        Ok(Self { layers, ground, new_areas: new_areas.concat() })
    }

    /// The link that two units would be, with their shared land.
    fn meet(&self, units: [usize; 2], old: &Shape, old_area: f64, new: &Indexed) -> Result<(Link, Shape)> {
        let id = self.layers[0].id(units[0]);
        let land = shared_land(old, new).map_err(|fault| Error::feature(&id.source_file, id.fid, fault))?;
        let shared = if land.is_empty() { 0.0 } else { self.ground.top_size(&land).1 };
        Ok((Link { units, areas: [old_area, self.new_areas[units[1]][0]], shared, is_by_code: false }, land))
    }

    pub fn links(&self, min_share: f64, run: &Run) -> Result<Links> {
        let [old, new] = self.layers.map(|layer| &layer.stock);
        let advance = run.stage("change", Some(old.len() as u64));
        let of_tile = |tile: Tile| {
            let (mut links, mut packer) = (Vec::new(), Packer::default());
            let mut indexes = HashMap::<usize, Indexed>::default();
            for (&row, shape) in tile.numbers.iter().zip(tile.shapes) {
                let (area, in_plane) = (self.ground.top_size(shape).1, measure::area(shape));
                let (own, mut near) = (Indexed::of(shape), Vec::new());
                new.each_near(&old.boxes[row], |other| near.push(other));
                near.sort_unstable();
                for other in near {
                    let least = min_share * in_plane.min(self.new_areas[other][1]);
                    let (ours, theirs) = (&old.boxes[row], &new.boxes[other]);
                    let common = Rect::spanning(ours.clamp(theirs.min), ours.clamp(theirs.max));
                    let least = least / self.ground.unevenness(&common, &ours.union(theirs));
                    if common.width() * common.height() < least {
                        continue;
                    }
                    let index = match indexes.entry(other) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(place) => place.insert(Indexed::owning(new.shapes.get(other)?)),
                    };
                    if shape.xy != index.shape.xy && common_area(&own, index) < least {
                        continue;
                    }
                    let (link, land) = self.meet([row, other], shape, area, index)?;
                    if link.shares()[..2].iter().any(|&share| share > 0.0 && share >= min_share * (1.0 - TIE)) {
                        packer.push(&land);
                        links.push(link);
                    }
                }
            }
            advance(tile.own as u64);
            Ok((links, packer.finish(run)?))
        };
        let mut links = Links::default();
        let rows: Vec<usize> = old.in_spatial_order().collect();
        for (more, block) in run.in_pool(|| old.tiles(&rows, None, &of_tile))? {
            links.shared.put(links.all.len()..links.all.len() + more.len(), block);
            links.all.extend(more);
        }
        Ok(links)
    }

    /// Adds the pairs that overlap, have no link, and share a code that no other unit has.
    pub fn add_relocated(&self, links: &mut Links, codes: &[Codes; 2], run: &Run) -> Result<()> {
        let [old, new] = [0, 1].map(|side| {
            let mut rows = HashMap::<&str, Option<usize>>::default();
            for (row, code) in (0..self.layers[side].len()).filter_map(|row| Some((row, codes[side].get(row)?))) {
                rows.entry(code).and_modify(|only| *only = None).or_insert(Some(row));
            }
            for code in links.all.iter().filter_map(|link| codes[side].get(link.units[side])) {
                rows.insert(code, None);
            }
            rows
        });
        let mut pairs: Vec<[usize; 2]> =
            old.iter().filter_map(|(code, &row)| Some([row?, (*new.get(code)?)?])).collect();
        pairs.sort_unstable();
        let met = run.map_all(pairs, |units| {
            let [old, new] = [0, 1].map(|side| self.layers[side].stock.shapes.get(units[side]));
            let old = old?;
            self.meet(units, &old, self.ground.top_size(&old).1, &Indexed::owning(new?))
        })?;
        let (more, land): (Vec<Link>, Vec<Shape>) = met.into_iter().filter(|(link, _)| link.shared > 0.0).unzip();
        links.shared.update(&ShapeStore::of((links.all.len()..).zip(land)));
        links.all.extend(more.into_iter().map(|link| Link { is_by_code: true, ..link }));
        Ok(())
    }
}
