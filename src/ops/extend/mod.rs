//! Growing features over the empty land around them, each point going to the nearest.

mod seeds;

use crate::flag::EXTENT;
use crate::layer::Holding;
use seeds::Seeds;
use std::borrow::Cow;

use crate::crs::{Crs, Distance, GlobeView};
use crate::error::{Error, Result, explained};
use crate::flag::{DISTANCE, PRECISION};
use crate::issues::IssueLog;
use crate::layer::{
    CheckedRules, FeatureId, Layer, Patch, Reshape, ShapeStore, cannot_stitch, mending_issues, verified,
};
use crate::runtime::Run;
use ogrcut_kernel::topology::{self, Defect, DefectKind, Growth, Tier};
use ogrcut_kernel::{GeometryError, Metric, Rect, Shape};

/// The default precision, unless a thousandth of the layer is less.
const PRECISION_DEGREES: f64 = 1e-4;
const PRECISION_METRES: f64 = 11.0;
/// The default is never finer than this share of the layer, which matters only for one larger than the Earth.
const FINEST_SHARE: f64 = 1e-7;
/// A small area is worked on as flat, if that puts no distance off by more than this share of the precision.
const FLAT_ERROR: f64 = 1.0 / 16.0;

/// The share of the precision by which a point or a line is widened to a polygon.
const SEED_RADIUS: f64 = 1e-3;

pub struct Extender {
    rules: CheckedRules,
    extent: Option<Rect>,
    distance: Option<Distance>,
    precision: Option<Distance>,
}

/// The places in a patch of features that are to fill a box together.
pub struct Group {
    pub rows: Vec<usize>,
    pub extent: Rect,
}

impl Extender {
    pub fn new(rules: CheckedRules, precision: Option<Distance>, crs: Option<&Crs>) -> Result<Self> {
        let precision = precision.map(|precision| precision.checked(PRECISION, crs)).transpose()?;
        if precision.is_some_and(|precision| precision.number() == 0.0 || precision.number().is_infinite()) {
            return Err(Error::usage(format!("{PRECISION} must be above 0")));
        }
        Ok(Self { rules, extent: None, distance: None, precision })
    }

    /// Fills no more than an `extent`, and grows no farther than a `distance`.
    pub fn limited(self, extent: Option<Rect>, distance: Option<Distance>, crs: Option<&Crs>) -> Result<Self> {
        let distance = distance.map(|distance| distance.checked(DISTANCE, crs)).transpose()?;
        Ok(Self { extent, distance: distance.filter(|distance| distance.number().is_finite()), ..self })
    }

    /// The precision for a layer of those `bounds`: in its units, and in metres.
    fn precision(&self, bounds: &Rect, crs: Option<&Crs>) -> [f64; 2] {
        let metres_per_unit = self.rules.geodesy.scale_at(bounds.centre()).map_or(1.0, |scale| scale.extremes()[1]);
        let usual = |crs: &Crs| {
            if crs.is_geographic() { PRECISION_DEGREES / crs.unit() } else { PRECISION_METRES / metres_per_unit }
        };
        let units = match self.precision {
            Some(Distance::Metres(metres)) => metres / metres_per_unit,
            Some(units) => units.number(),
            None => crs
                .map_or(f64::INFINITY, usual)
                .max(FINEST_SHARE * bounds.longest_side())
                .min(bounds.longest_side() / 1000.0),
        };
        [units, units * metres_per_unit]
    }

    /// The box to fill around a layer of those `bounds`, within the world.
    fn surroundings(&self, bounds: &Rect, crs: Option<&Crs>) -> Rect {
        let margin = |distance| 2.0 * self.rules.geodesy.tolerance(distance).margin(bounds);
        let grown = bounds.grown(self.distance.map_or(bounds.longest_side(), margin));
        let Some(period) = crs.and_then(Crs::period) else { return grown };
        let world = period.world_of(bounds).union(bounds);
        let mut within = Rect { min: world.clamp(grown.min), max: world.clamp(grown.max) };
        // What passes 180° or a pole goes on at other longitudes.
        if matches!(self.distance, Some(Distance::Metres(_))) && within != grown {
            (within.min[0], within.max[0]) = (world.min[0], world.max[0]);
        }
        within
    }

    /// Stitches some features and grows them to fill `extent`, if that is given. Returns their defects.
    fn grow(
        &self,
        shapes: &mut [Cow<Shape>],
        tiers: &[Tier],
        ids: &[FeatureId],
        extent: Option<Rect>,
        crs: Option<&Crs>,
        precision: [f64; 2],
    ) -> Result<Vec<Defect>> {
        let rules = &self.rules;
        let land = shapes.iter().fold(Rect::EMPTY, |bounds, shape| bounds.union(&shape.bounds()));
        let mut area = extent.unwrap_or_else(|| self.surroundings(&land, crs));
        let is_in_metres = matches!(self.distance, Some(Distance::Metres(_)));
        let scale = (rules.is_geodesic() && self.distance.is_none())
            .then(|| rules.geodesy.scale_true_to(FLAT_ERROR * precision[1], &area.union(&land)))
            .flatten();
        let globe_view = crs
            .filter(|_| is_in_metres || (rules.is_geodesic() && scale.is_none()))
            .and_then(|crs| GlobeView::new(crs, &rules.geodesy, &land, &area));
        if let Some(globe_view) =
            globe_view.as_ref().filter(|globe_view| extent.is_none() && globe_view.leaves_the_domain())
        {
            area = globe_view.extent().union(&land);
        }
        let globe = globe_view.as_ref().and_then(GlobeView::globe);
        if is_in_metres && globe.is_none() {
            return Err(Error::step(format!(
                "{DISTANCE} is in metres, and {land} with its surroundings has no place on the Earth in {}; check the layer's CRS",
                Crs::describe(crs)
            )));
        }
        let distance = self.distance.map(|distance| (distance.number(), globe.filter(|_| is_in_metres)));
        let growth = Growth { extent: area, distance, globe: globe.filter(|_| rules.is_geodesic()), scale, precision };
        let mut defects =
            topology::extend(shapes, tiers, &rules.for_kernel(), &growth).map_err(|fault| match fault {
                GeometryError::FixedOverlap(_) => cannot_stitch(fault, ids),
                GeometryError::TooPrecise(_) => {
                    Error::step(explained(format!("cannot extend: {fault}; give a larger {PRECISION}"), fault))
                }
                _ => Error::step(explained(format!("cannot extend: {fault}"), fault)),
            })?;
        // A gap that stitching leaves open is no defect here.
        defects.retain(|defect| defect.kind != DefectKind::WideGap);
        Ok(defects)
    }

    /// Stitches and grows each group on its own. Returns a flat shape for each of the patch, which is empty for a
    /// feature that is in no group or that others absorbed.
    pub fn grow_groups(
        &self,
        patch: &Patch,
        groups: &[Group],
        crs: Option<&Crs>,
        log: &IssueLog,
        run: &Run,
    ) -> Result<Vec<Shape>> {
        let advance = run.stage("extend", Some(groups.iter().map(|group| group.rows.len() as u64).sum()));
        let precision = self.precision(&patch.bounds, crs);
        let grown = run.map_all(groups, |Group { rows, extent }| {
            let mut shapes: Vec<_> = rows.iter().map(|&row| Cow::Borrowed(&patch.shapes[row])).collect();
            let ids: Vec<FeatureId> = rows.iter().map(|&row| patch.ids[row].clone()).collect();
            let defects = self.grow(&mut shapes, &[], &ids, Some(*extent), crs, precision)?;
            let issues = mending_issues(defects, &ids, &shapes, |at| &patch.shapes[rows[at]]);
            advance(rows.len() as u64);
            Ok((shapes, issues))
        })?;
        let mut all = vec![Shape::default(); patch.shapes.len()];
        let mut issues = Vec::new();
        for (group, (shapes, more)) in groups.iter().zip(grown) {
            issues.extend(more);
            for (&row, shape) in group.rows.iter().zip(shapes) {
                all[row] = shape.into_owned();
                all[row].flatten();
            }
        }
        log.add_all(issues, run)?;
        Ok(all)
    }
}

impl Reshape for Extender {
    const KEEPS_AREAS: bool = false;
    const HOLDING: Holding = Holding::All;

    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let (crs, advance) = (layer.crs.as_ref(), run.stage("extend", Some(layer.len() as u64)));
        let (mut bounds, snap) = (layer.geometries.bounds(), self.rules.for_kernel().snap);
        if layer.len() > 0 && bounds.longest_side() == 0.0 {
            bounds = self.extent.unwrap_or_else(|| self.surroundings(&bounds, crs));
            if bounds.longest_side() == 0.0 {
                return Err(Error::usage(format!(
                    "the layer is all at one place, so say how far it goes with {EXTENT} or {DISTANCE}"
                )));
            }
        }
        let precision = self.precision(&bounds, crs);
        let seeds = Seeds::of(layer, (SEED_RADIUS * precision[0]).max(4.0 * snap.margin(&bounds)), log, run)?;
        seeds.layer.on_one_patch(&[snap], run, |patch| {
            let mut draft: Vec<_> = patch.shapes.iter().map(Cow::Borrowed).collect();
            let mut defects =
                run.in_pool(|| self.grow(&mut draft, &patch.tiers, &patch.ids, self.extent, crs, precision))?;
            if !patch.is_rest_spared(&defects, &draft) {
                return Ok(None);
            }
            // The seeds of lines that meet overlap, which is no fault of the layer's.
            let is_seed = |&place: &usize| seeds.is_seeded(patch.rows[place]);
            defects.retain(|defect| defect.kind == DefectKind::Duplicate || !defect.features.iter().all(is_seed));
            log.add_all(mending_issues(defects, &patch.ids, &draft, |place| &patch.shapes[place]), run)?;
            advance(layer.len() as u64);
            seeds.outlines(verified(draft, |place| patch.rows[place], run)?).map(Some)
        })
    }
}
