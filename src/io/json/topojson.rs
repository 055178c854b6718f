//! Writing TopoJSON, which holds each arc once. Coordinates keep every digit.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use super::members::{self, Properties, write, write_geometry, write_list, write_position};
use crate::error::{Context, Fallible, Result, Stream};
use crate::flag::OUTPUT_CRS_EPSG_4326;
use crate::geom::coverage::Leg;
use crate::geom::{Coverage, Kind, Shape, wkb};
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::runtime::Report;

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

impl TopoJsonOutput {
    fn write_all(&self, plan: &LayerPlan, batches: &[Rows]) -> Fallible<()> {
        let all = batches.iter().flat_map(|rows| &rows.geometry.wkb);
        let mut shapes =
            all.map(|bytes| bytes.map_or(Ok(Shape::default()), wkb::from_bytes)).collect::<Result<Vec<_>, _>>()?;
        for shape in &mut shapes {
            if !shape.dims.is_flat() {
                self.report.warn(format!("{}: TopoJSON is written without Z values", self.label));
                shape.flatten();
            }
            // On the sphere, as D3 draws it, a shell that runs the other way holds all the rest of the world.
            shape.orient(false);
        }
        let coverage = Coverage::of(&shapes.iter().collect::<Vec<_>>());
        let mut file = BufWriter::new(File::create(&self.path)?);
        let (name, crs) = (serde_json::Value::from(plan.name), members::crs_member(plan.crs));
        write!(file, r#"{{"type":"Topology",{crs}"objects":{{{name}:{{"type":"GeometryCollection","geometries":["#)?;
        let (mut out, mut number) = (Vec::new(), 0);
        for rows in batches {
            let properties = Properties::of(&rows.attributes, &self.label, &self.report)?;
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
            serde_json::to_writer(&mut file, coverage.arcs.path(arc))?;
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
