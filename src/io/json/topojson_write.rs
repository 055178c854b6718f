//! Writing TopoJSON, which holds each arc once. Coordinates keep every digit.

use ogrcut_kernel::Rect;
use ogrcut_kernel::coverage::EdgeMatching;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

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
    pub report: Report,
}

fn write_object(shape: &Shape, legs: &[Leg], out: &mut Vec<u8>) {
    let path = |path: usize, out: &mut Vec<u8>| {
        let own = legs[legs.partition_point(|leg| leg.path < path)..].iter().take_while(|leg| leg.path == path);
        write_list(own, out, |leg, out| write(&if leg.is_reversed { !(leg.arc as i64) } else { leg.arc as i64 }, out));
    };
    let part = |part, out: &mut Vec<u8>| match (shape.kind(part), shape.paths_of(part)) {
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
    fn write_all(&self, plan: &LayerPlan, batches: &[Rows]) -> Fallible<()> {
        let all = batches.iter().flat_map(|rows| &rows.geometry.wkb);
        let mut shapes =
            all.map(|bytes| bytes.map_or(Ok(Shape::default()), wkb::from_bytes)).collect::<Result<Vec<_>, _>>()?;
        for shape in &mut shapes {
            // On the sphere, as D3 draws it, a shell that runs the other way holds all the rest of the world.
            shape.orient(false);
        }
        // Where one side of a border has a vertex that the other lacks, they are one arc all the same.
        let extent = shapes.iter().fold(Rect::EMPTY, |extent, shape| extent.union(&shape.bounds()));
        let matching = EdgeMatching::of(&shapes.iter().collect::<Vec<_>>(), extent.hairline(), 0.0);
        for (place, shape) in shapes.iter_mut().enumerate().filter(|(_, shape)| shape.has(Kind::Polygon)) {
            if let Some(matched) = matching.matched(place, shape) {
                *shape = matched;
            }
        }
        let mut coverage = Coverage::of(&shapes.iter().collect::<Vec<_>>());
        let has_z =
            if shapes.iter().any(|shape| shape.dims.z) { add_heights(&mut coverage, &shapes) } else { Vec::new() };
        let mut file = BufWriter::new(File::create(&self.path)?);
        let (name, crs) = (serde_json::Value::from(plan.name), members::crs_member(plan.crs));
        write!(file, r#"{{"type":"Topology",{crs}"objects":{{{name}:{{"type":"GeometryCollection","geometries":["#)?;
        let (mut out, mut number) = (Vec::new(), 0);
        for rows in batches {
            let properties = Properties::of(&rows.attributes, IdSource::of(plan.schema), &self.label, &self.report)?;
            for row in 0..rows.attributes.num_rows() {
                out.extend(if number == 0 { &b"\n{"[..] } else { b",\n{" });
                write_object(&shapes[number], &coverage.legs[number], &mut out);
                out.push(b',');
                properties.write(row, &mut out);
                out.push(b'}');
                number += 1;
            }
            file.write_all(&std::mem::take(&mut out))?;
        }
        file.write_all(b"\n]}},\"arcs\":[")?;
        for arc in coverage.arcs.paths() {
            file.write_all(if arc == 0 { b"\n" } else { b",\n" })?;
            if has_z.get(arc) == Some(&true) {
                write_list(coverage.arcs.vertices_of(arc), &mut out, |at, out| write_position(&coverage.arcs, at, out));
                file.write_all(&std::mem::take(&mut out))?;
            } else {
                serde_json::to_writer(&mut file, coverage.arcs.path(arc))?;
            }
        }
        file.write_all(b"\n]}\n")?;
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
        self.write_all(plan, &rows.collect::<Result<Vec<_>>>()?).writing(&self.label)
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
