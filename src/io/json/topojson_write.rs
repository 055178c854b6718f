//! Writing TopoJSON, which holds each arc once, however many layers have it. Coordinates keep every digit; if they are on a
//! step, they are quantized and delta-encoded.

use crate::crs::Crs;
use crate::options::EarlierLayers;
use crate::runtime::locked;
use ogrcut_kernel::Rect;
use ogrcut_kernel::Xy;
use ogrcut_kernel::coverage::EdgeMatching;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::members::IdSource;
use super::members::{self, Properties, write, write_geometry, write_list, write_position};
use crate::error::{Context, Fallible, Result, Stream};
use crate::flag::OUTPUT_CRS_EPSG_4326;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::runtime::Report;
use ogrcut_kernel::Dims;
use ogrcut_kernel::coverage::Leg;
use ogrcut_kernel::{Coverage, Kind, Shape, wkb};

pub struct TopoJsonOutput {
    pub path: PathBuf,
    pub label: String,
    pub step: Option<f64>,
    /// The [`Topology`] of the layers that the file has so far.
    pub earlier: Arc<EarlierLayers>,
    pub report: Report,
}

#[derive(Default)]
struct Topology {
    crs: Option<Crs>,
    /// Each layer's name, and the members of each of its features other than the geometry.
    objects: Vec<(String, Vec<Vec<u8>>)>,
    shapes: Vec<Shape>,
}

/// The shapes in whole steps from an origin, with that origin. `None` if a position is not on the `step`.
fn quantized(shapes: &[Shape], extent: &Rect, step: f64) -> Option<(Vec<Shape>, Xy)> {
    let steps = |ordinate: f64| {
        Some((ordinate / step).round()).filter(|steps| (steps * step - ordinate).abs() <= extent.rounding())
    };
    let (origin, mut shapes) = ([steps(extent.min[0])?, steps(extent.min[1])?], shapes.to_vec());
    for vertex in shapes.iter_mut().flat_map(|shape| &mut shape.xy) {
        *vertex = [steps(vertex[0])? - origin[0], steps(vertex[1])? - origin[1]];
    }
    (extent.longest_side() / step < f64::from(i32::MAX)).then_some((shapes, extent.min))
}

/// A position in whole steps, as its difference from another.
fn write_steps(shape: &Shape, vertex: usize, from: Xy, has_z: bool, out: &mut Vec<u8>) {
    let [x, y] = ogrcut_kernel::segment::step(from, shape.xy[vertex]).map(|steps| steps as i64);
    if has_z { write(&(x, y, shape.zm_at(vertex)[0]), out) } else { write(&[x, y], out) }
}

fn write_object(shape: &Shape, legs: &[Leg], is_quantized: bool, out: &mut Vec<u8>) {
    let path = |path: usize, out: &mut Vec<u8>| {
        let own = legs[legs.partition_point(|leg| leg.path < path)..].iter().take_while(|leg| leg.path == path);
        write_list(own, out, |leg, out| write(&if leg.is_reversed { !(leg.arc as i64) } else { leg.arc as i64 }, out));
    };
    let part = |part, out: &mut Vec<u8>| match (shape.kind(part), shape.paths_of(part)) {
        (Kind::Point, paths) if is_quantized => {
            write_steps(shape, shape.vertices_of(paths.start).start, [0.0; 2], shape.dims.z, out)
        }
        (Kind::Point, paths) => write_position(shape, shape.vertices_of(paths.start).start, out),
        (Kind::Line, paths) => path(paths.start, out),
        (Kind::Polygon, paths) => write_list(paths, out, path),
    };
    write_geometry(shape, |kind| if kind == Kind::Point { "coordinates" } else { "arcs" }, &part, out);
}

/// Gives arcs the heights of the `shapes` along them. Where those differ along a border, each side gets an arc of its own.
fn add_heights(coverage: &mut Coverage, shapes: &[Shape]) -> Vec<bool> {
    let (mut arcs, mut has_z) = (Shape::with_dims(Dims { z: true, m: false }), Vec::new());
    let mut numbers = HashMap::<(usize, Option<Vec<u64>>), usize>::new();
    for (shape, legs) in shapes.iter().zip(&mut coverage.legs) {
        for leg in legs {
            let points = coverage.arcs.path(leg.arc);
            let heights: Vec<f64> = leg.vertices(shape, points).map(|vertex| shape.zm_at(vertex)[0]).collect();
            let key = (leg.arc, shape.dims.z.then(|| heights.iter().map(|z| z.to_bits()).collect()));
            leg.arc = *numbers.entry(key).or_insert_with(|| {
                points.iter().zip(heights).for_each(|(&xy, z)| arcs.push(xy, [z, 0.0]));
                arcs.end_path();
                has_z.push(shape.dims.z);
                has_z.len() - 1
            });
        }
    }
    coverage.arcs = arcs;
    has_z
}

impl TopoJsonOutput {
    fn add_layer(&self, plan: &LayerPlan, batches: &[Rows], topology: &mut Topology) -> Fallible<()> {
        let is_alike = topology.crs.as_ref().zip(plan.crs).is_none_or(|(a, b)| a.same_as(b));
        if !is_alike {
            return Err(format!("its layers would differ in CRS; bring them to one with {OUTPUT_CRS_EPSG_4326}").into());
        }
        topology.crs = topology.crs.take().or(plan.crs.cloned());
        let mut members = Vec::new();
        for rows in batches {
            let properties = Properties::of(&rows.attributes, IdSource::of(plan.schema), &self.label, &self.report)?;
            for (row, bytes) in rows.geometry.wkb.iter().enumerate() {
                let (mut shape, mut own) = (bytes.map_or(Ok(Shape::default()), wkb::from_bytes)?, Vec::new());
                // On the sphere, as D3 draws it, a shell that runs the other way holds all the rest of the world.
                shape.orient(false);
                topology.shapes.push(shape);
                properties.write(row, &mut own);
                members.push(own);
            }
        }
        topology.objects.push((plan.name.into(), members));
        Ok(())
    }

    fn write_all(&self, Topology { crs, objects, shapes }: &mut Topology) -> Fallible<()> {
        // Where one side of a border has a vertex that the other lacks, they are one arc all the same.
        let extent = shapes.iter().fold(Rect::EMPTY, |extent, shape| extent.union(&shape.bounds()));
        let matching = EdgeMatching::of(&shapes.iter().collect::<Vec<_>>(), extent.hairline(), 0.0);
        for (place, shape) in shapes.iter_mut().enumerate().filter(|(_, shape)| shape.has(Kind::Polygon)) {
            if let Some(matched) = matching.matched(place, shape) {
                *shape = matched;
            }
        }
        let quantized = self.step.and_then(|step| Some((quantized(shapes, &extent, step)?, step)));
        let shapes = quantized.as_ref().map_or(&*shapes, |((shapes, _), _)| shapes);
        let mut coverage = Coverage::of(&shapes.iter().collect::<Vec<_>>());
        let has_z =
            if shapes.iter().any(|shape| shape.dims.z) { add_heights(&mut coverage, shapes) } else { Vec::new() };

        let (mut file, mut out) = (BufWriter::new(File::create(&self.path)?), Vec::new());
        write!(file, r#"{{"type":"Topology",{}"#, members::crs_member(crs.as_ref()))?;
        if let Some(((_, [x, y]), step)) = quantized {
            write!(file, r#""transform":{{"scale":[{step},{step}],"translate":[{x},{y}]}},"#)?;
        }
        file.write_all(br#""objects":{"#)?;
        // A quantized file is for the web, where line breaks only take room.
        let line_break = if quantized.is_some() { "" } else { "\n" };
        let separator = |at: usize| if at == 0 { "" } else { "," };
        let mut features = shapes.iter().zip(&coverage.legs);
        for (number, (name, members)) in objects.iter().enumerate() {
            let name = serde_json::Value::from(name.as_str());
            write!(file, r#"{}{name}:{{"type":"GeometryCollection","geometries":["#, separator(number))?;
            for ((row, members), (shape, legs)) in members.iter().enumerate().zip(&mut features) {
                write!(out, "{}{line_break}{{", separator(row))?;
                write_object(shape, legs, quantized.is_some(), &mut out);
                [b",", &members[..], b"}"].into_iter().for_each(|text| out.extend(text));
                file.write_all(&std::mem::take(&mut out))?;
            }
            write!(file, "{line_break}]}}")?;
        }
        file.write_all(br#"},"arcs":["#)?;
        let arcs = &coverage.arcs;
        for arc in arcs.paths() {
            write!(file, "{}{line_break}", separator(arc))?;
            let (vertices, has_z) = (arcs.vertices_of(arc), has_z.get(arc) == Some(&true));
            let before = |at: usize| if at == vertices.start { [0.0; 2] } else { arcs.xy[at - 1] };
            match (&quantized, has_z) {
                (Some(_), _) => {
                    write_list(vertices.clone(), &mut out, |at, out| write_steps(arcs, at, before(at), has_z, out))
                }
                (None, true) => write_list(vertices, &mut out, |at, out| write_position(arcs, at, out)),
                (None, false) => write(&arcs.path(arc), &mut out),
            }
            file.write_all(&std::mem::take(&mut out))?;
        }
        writeln!(file, "{line_break}]}}")?;
        Ok(file.flush()?)
    }
}

impl LayerWriter for TopoJsonOutput {
    fn streams(&self) -> bool {
        true
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        if let Some(crs) = plan.crs.filter(|crs| !crs.is_geographic()) {
            self.report.note(format!("{} is in {crs}; web maps expect {OUTPUT_CRS_EPSG_4326}", self.label));
        }
        let mut earlier = locked(&self.earlier);
        let mut topology: Box<Topology> =
            earlier.take().and_then(|earlier| earlier.downcast().ok()).unwrap_or_default();
        self.add_layer(plan, &rows.collect::<Result<Vec<_>>>()?, &mut topology).writing(&self.label)?;
        self.write_all(&mut topology).writing(&self.label)?;
        *earlier = Some(topology);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
