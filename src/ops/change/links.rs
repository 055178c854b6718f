//! The pairs of an old and a new unit of which one lies mostly in the other.

use super::Texts;
use crate::layer::Block;
use crate::runtime::parallel::Lazy;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::relate::Relation;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::crs::Geodesy;
use crate::error::{Error, Result};
use crate::layer::{Layer, Packer, ShapeStore, Tile};
use crate::runtime::Run;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::tolerances::TIE;
use ogrcut_kernel::{GeometryError, Indexed, Rect, Shape, measure, topology};

#[derive(Clone, Copy)]
pub struct Link {
    /// The rows of the old unit and the new, their areas, and the area that they share.
    pub units: [usize; 2],
    areas: [f64; 2],
    shared: f64,
    pub basis: Basis,
    /// The number of their shared land in [`Links::shared`].
    pub land: usize,
}

/// Why two units are linked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// One lies mostly in the other.
    Share,
    /// Neither has such a link, and they have one code.
    Code,
    /// Neither has any other link, and one lies mostly on such units.
    Overlap,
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
    lands: usize,
}

impl Links {
    /// For each link, its share of the land that its old unit has in all of its links.
    pub fn weights(&self) -> Vec<f64> {
        let mut totals = HashMap::<usize, f64>::default();
        self.all.iter().for_each(|link| *totals.entry(link.units[0]).or_default() += link.shared);
        self.all.iter().map(|link| link.shared / totals[&link.units[0]]).collect()
    }
    fn append(&mut self, links: Vec<Link>, land: Block) {
        self.shared.put(self.lands..self.lands + links.len(), land);
        self.all.extend(links.iter().zip(self.lands..).map(|(&link, land)| Link { land, ..link }));
        self.lands += links.len();
    }

    /// Where units overlap within an edition, as a town lies on its county, each is linked to more than its own next edition. A unit
    /// that has an equal loses its other links, and so does a link between two units that each have one that is the `same`.
    pub fn pair_equals_first(&mut self, same: f64, is_renamed: impl Fn([usize; 2]) -> bool) {
        const EQUAL: f64 = 1.0 - 10.0 * TIE;
        let likeness = |link: &Link| link.shares()[2].min(EQUAL);
        let mut alike: Vec<&Link> = self.all.iter().filter(|link| likeness(link) >= same.clamp(0.5, EQUAL)).collect();
        alike.sort_by(|a, b| {
            likeness(b)
                .total_cmp(&likeness(a))
                .then_with(|| (is_renamed(a.units), a.units).cmp(&(is_renamed(b.units), b.units)))
        });
        let mut pairs: [HashMap<usize, Link>; 2] = Default::default();
        for link in alike {
            if (0..2).all(|side| !pairs[side].contains_key(&link.units[side])) {
                (0..2).for_each(|side| _ = pairs[side].insert(link.units[side], *link));
            }
        }
        self.all.retain(|link| match [0, 1].map(|side| pairs[side].get(&link.units[side])) {
            [Some(pair), Some(_)] => pair.units == link.units,
            [Some(pair), None] | [None, Some(pair)] => likeness(pair) < EQUAL,
            [None, None] => true,
        });
    }
}

pub struct Editions<'a> {
    layers: [&'a Layer; 2],
    geodesy: Geodesy,
    /// Of each new unit: on the ground, and in the plane.
    new_areas: Vec<[f64; 2]>,
    /// The new units that take too long to index for each tile.
    large: HashMap<usize, Lazy<Result<Indexed<'static>>>>,
}

/// Two editions of a unit mostly have the same vertices. The topology kernel matches those by hash, where an overlay would
/// have to node them; but it reads all of both.
fn shared_land(subject: &Subject, new: &Indexed) -> Result<Shape, GeometryError> {
    let old = subject.shape;
    if old.xy == new.shape.xy {
        return Ok(old.clone());
    }
    if old.xy.len() > 64 * new.shape.xy.len() {
        return subject.clip(new);
    }
    if new.shape.xy.len() > 4 * old.xy.len() {
        return overlay::masked(old, &[new], Keep::Inside);
    }
    let mut land = topology::region(&[old, &new.shape], |cover| cover == [0, 1])?;
    land.orient_like(old);
    Heights::restore(old, &mut land);
    Ok(land)
}

impl<'a> Editions<'a> {
    pub fn new(layers: [&'a Layer; 2], run: &Run) -> Result<Self> {
        let geodesy = Geodesy::of(layers[1].crs.as_ref());
        let areas = |tile: Tile| {
            Ok(tile.shapes.iter().map(|shape| [geodesy.top_size(shape).1, measure::area(shape)]).collect())
        };
        let rows: Vec<usize> = (0..layers[1].len()).collect();
        let new_areas: Vec<Vec<_>> = run.in_pool(|| layers[1].geometries.tiles(&rows, None, &areas))?;
        let large = rows
            .into_iter()
            .filter(|&row| layers[1].geometries.sizes[row].vertices >= 1 << 15)
            .map(|row| (row, Lazy::default()))
            .collect();
        Ok(Self { layers, geodesy, new_areas: new_areas.concat(), large })
    }

    /// The link that two units would be, with their shared land.
    fn meet(&self, units: [usize; 2], old: &Subject, old_area: f64, new: &Indexed) -> Result<(Link, Shape)> {
        let id = self.layers[0].id(units[0]);
        let land = shared_land(old, new).map_err(|fault| Error::feature(&id.source_file, id.fid, fault))?;
        let shared = if land.is_empty() { 0.0 } else { self.geodesy.top_size(&land).1 };
        Ok((Link { units, areas: [old_area, self.new_areas[units[1]][0]], shared, basis: Basis::Share, land: 0 }, land))
    }

    /// The pairs of which one has `min_share` of its area in the other.
    pub fn links(&self, min_share: f64, run: &Run) -> Result<Links> {
        self.links_among(&|_, _| true, min_share, &run.stage("change", Some(self.layers[0].len() as u64)), run)
    }

    /// Links the units that have no link yet, where one lies mostly on such units of the other edition.
    pub fn add_redrawn(&self, links: &mut Links, run: &Run) -> Result<()> {
        /// A smaller share of both units is a sliver along a border.
        const LEAST_SHARE: f64 = 0.02;
        let mut is_linked = self.layers.map(|layer| vec![false; layer.len()]);
        links.all.iter().for_each(|link| (0..2).for_each(|side| is_linked[side][link.units[side]] = true));
        let overlaps = self.links_among(&|side, row| !is_linked[side][row], LEAST_SHARE, &|_| (), run)?;
        let mut covered: [HashMap<usize, f64>; 2] = Default::default();
        for (link, side) in overlaps.all.iter().flat_map(|link| [(link, 0), (link, 1)]) {
            *covered[side].entry(link.units[side]).or_default() += link.shares()[side];
        }
        let redrawn =
            overlaps.all.iter().filter(|link| (0..2).any(|side| covered[side][&link.units[side]] > 0.5 + TIE));
        let mut land = Packer::default();
        let redrawn = redrawn.map(|link| {
            overlaps
                .shared
                .get(link.land)
                .map(|shape| land.push(&shape))
                .map(|()| Link { basis: Basis::Overlap, ..*link })
        });
        let redrawn = redrawn.collect::<Result<_>>()?;
        links.append(redrawn, land.finish(run)?);
        Ok(())
    }

    /// [`Self::links`] among the units that are `wanted`, by their edition and row.
    fn links_among(
        &self,
        wanted: &(dyn Fn(usize, usize) -> bool + Sync),
        min_share: f64,
        advance: &(dyn Fn(u64) + Sync),
        run: &Run,
    ) -> Result<Links> {
        let [old, new] = self.layers.map(|layer| &layer.geometries);
        let of_tile = |tile: Tile| {
            let (mut links, mut packer) = (Vec::new(), Packer::default());
            let mut indexes = HashMap::<usize, Indexed>::default();
            for (&row, shape) in tile.numbers.iter().zip(tile.shapes) {
                let (area, in_plane) = (self.geodesy.top_size(shape).1, measure::area(shape));
                let (own, mut near) = (Subject::new(shape, old.boxes[row]), Vec::new());
                new.each_near(&old.boxes[row], |other| near.extend(wanted(1, other).then_some(other)));
                near.sort_unstable();
                for other in near {
                    let least = min_share * in_plane.min(self.new_areas[other][1]);
                    let (ours, theirs) = (&old.boxes[row], &new.boxes[other]);
                    let common = Rect::spanning(ours.clamp(theirs.min), ours.clamp(theirs.max));
                    let least = least / self.geodesy.unevenness(&common, &ours.union(theirs));
                    if common.width() * common.height() < least {
                        continue;
                    }
                    let read = || new.shapes.get(other).map(Indexed::owning);
                    let index = match (self.large.get(&other), indexes.entry(other)) {
                        (Some(large), _) => large.get(read).as_ref().map_err(Error::clone)?,
                        (None, Entry::Occupied(known)) => known.into_mut(),
                        (None, Entry::Vacant(place)) => place.insert(read()?),
                    };
                    let is_too_little = || {
                        own.common_area(index, None)
                            .map_or_else(|| own.relate(index) == Relation::Outside, |area| area < least)
                    };
                    if shape.xy != index.shape.xy && is_too_little() {
                        continue;
                    }
                    let (link, land) = self.meet([row, other], &own, area, index)?;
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
        let rows: Vec<usize> = old.in_spatial_order().filter(|&row| wanted(0, row)).collect();
        for (more, block) in run.in_pool(|| old.tiles(&rows, None, &of_tile))? {
            links.append(more, block);
        }
        Ok(links)
    }

    /// Adds the pairs that overlap, have no link, and share a code that no other unit has.
    pub fn add_relocated(&self, links: &mut Links, codes: &[Texts; 2], run: &Run) -> Result<()> {
        let [old, new] = [0, 1].map(|side| {
            let mut rows = HashMap::<u128, Option<usize>>::default();
            for (row, code) in (0..self.layers[side].len()).filter_map(|row| Some((row, codes[side][row]?))) {
                rows.entry(code).and_modify(|only| *only = None).or_insert(Some(row));
            }
            for code in links.all.iter().filter_map(|link| codes[side][link.units[side]]) {
                rows.insert(code, None);
            }
            rows
        });
        let mut pairs: Vec<[usize; 2]> =
            old.iter().filter_map(|(code, &row)| Some([row?, (*new.get(code)?)?])).collect();
        pairs.sort_unstable();
        let met = run.map_all(pairs, |units| {
            let [old, new] = [0, 1].map(|side| self.layers[side].geometries.shapes.get(units[side]));
            let old = old?;
            self.meet(units, &Subject::new(&old, old.bounds()), self.geodesy.top_size(&old).1, &Indexed::owning(new?))
        })?;
        let (more, land): (Vec<Link>, Vec<Shape>) = met.into_iter().filter(|(link, _)| link.shared > 0.0).unzip();
        links.append(more.into_iter().map(|link| Link { basis: Basis::Code, ..link }).collect(), Block::Shapes(land));
        Ok(())
    }
}
