//! What the picture shows. Rows stream past, so memory is the canvas's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::canvas::{Canvas, Colour, Style};
use super::palette::Palette;
use crate::error::{Context, Error, Result, counted};
use crate::flag::PREVIEW;
use crate::io::names;
use crate::io::table::rows::Rows;
use crate::issues::IssueTable;
use crate::layer::IndexedLayer;
use crate::output::Slot;
use crate::output::finish::Finisher;
use crate::output::gathered::Gathered;
use crate::output::staging::Staged;
use ogrcut_kernel::{Kind, Rect, Shape, Xy, segment, wkb};

const MAP_SIZE: Xy = [960.0, 720.0];
const MARGIN: f64 = 20.0;
const LEGEND_WIDTH: f64 = 250.0;
const LINE_HEIGHT: f64 = 24.0;
const FILLS: [Colour; 7] = [0xa6cee3, 0xb2df8a, 0xfdd9a0, 0xcab2d6, 0x9fdccf, 0xf6c1cf, 0xe6e08e];
const STROKES: [Colour; 7] = [0x1f78b4, 0x33a02c, 0xe08214, 0x6a3d9a, 0x01857a, 0xc51b7d, 0x8c7a0b];
const BACKDROP: Style = Style { fill: None, stroke: Some((0x30343a, 0.8)) };

/// What did the cutting, to draw over the result.
pub struct Backdrop {
    pub name: &'static str,
    pub shapes: ShapesNear,
}

impl Backdrop {
    pub fn none() -> Self {
        Self { name: "", shapes: Box::new(|_, _| {}) }
    }

    pub fn of_layer(name: &'static str, layer: &Arc<IndexedLayer>) -> Self {
        let layer = layer.clone();
        Self { name, shapes: Box::new(move |near, draw| layer.each_shape_near(near, draw).unwrap_or_default()) }
    }
}

/// Passes on the shapes near a box.
type ShapesNear = Box<dyn Fn(&Rect, &mut dyn FnMut(&Shape))>;

pub struct Scene<'a> {
    pub rows: &'a Gathered,
    pub issues: &'a Gathered,
    pub backdrop: &'a Backdrop,
    /// Brings the backdrop into the CRS of the rows.
    pub finisher: &'a Finisher,
    /// The extent of the input, in its own CRS.
    pub input_extent: Rect,
    /// The column of the rows that colours them.
    pub column: Option<usize>,
}

pub fn claim(path: &Path, overwrite: bool, inputs: &[PathBuf]) -> Result<Slot> {
    let name = path.to_string_lossy();
    if !["png", "svg"].contains(&names::extension(&name).as_str()) {
        return Err(Error::Usage(format!("{PREVIEW} {name}: the name must end in .png or .svg")));
    }
    Slot::claim(&name, overwrite, inputs)
}

fn issue_style(kind: &str) -> Style {
    let colour = match kind {
        "detached-part" => 0xe31a1c,
        "micro-polygon" => 0xff7f00,
        "clip-empty" => 0x7b3294,
        "unassigned" => 0x8c510a,
        "code-mismatch" => 0x0047ab,
        "code-fallback" => 0x00a0b0,
        "invalid-geometry" => 0xe7298a,
        "overlap" => 0xd7191c,
        "gap" => 0x0059ff,
        "unmatched-edge" => 0xff7f00,
        "area-change" => 0x6a3d9a,
        _ => 0x111111,
    };
    // These are slivers, which a mere outline would not show among the borders.
    let stands_out = ["gap", "overlap"].contains(&kind);
    Style { fill: stands_out.then_some(colour), stroke: Some((colour, if stands_out { 2.5 } else { 1.8 })) }
}

/// The map from coordinates to pixels.
struct View {
    extent: Rect,
    scale: Xy,
}

impl View {
    fn new(extent: Rect, is_geographic: bool) -> Self {
        let extent = if extent.is_empty() { Rect::at([0.0; 2]) } else { extent };
        let extent = extent.grown(if extent.longest_side() > 0.0 { 0.04 * extent.longest_side() } else { 1.0 });
        let squeeze = if is_geographic { extent.centre()[1].to_radians().cos().max(0.2) } else { 1.0 };
        let scale = (MAP_SIZE[0] / (extent.width() * squeeze)).min(MAP_SIZE[1] / extent.height());
        Self { extent, scale: [scale * squeeze, scale] }
    }

    fn pixel(&self, [x, y]: Xy) -> Xy {
        [MARGIN + (x - self.extent.min[0]) * self.scale[0], MARGIN + (self.extent.max[1] - y) * self.scale[1]]
    }

    fn draw(&self, shape: &Shape, part: usize, style: Style, canvas: &mut Canvas) {
        if shape.kind(part) == Kind::Point {
            return canvas.circle(
                self.pixel(shape.outline(part)[0]),
                2.5,
                Style { fill: style.stroke.map(|stroke| stroke.0), stroke: None },
            );
        }
        canvas.paths(shape.paths_of(part).map(|path| shape.path(path).iter().map(|&xy| self.pixel(xy))), style);
    }

    /// Draws the edges of a shape that may reach far beyond the view.
    fn draw_within(&self, shape: &Shape, canvas: &mut Canvas) {
        let mut visible = Shape::default();
        for path in shape.paths().map(|path| shape.path(path)) {
            if let [point] = *path
                && self.extent.holds(point)
            {
                canvas.circle(self.pixel(point), 3.5, BACKDROP);
            }
            let near = path.windows(2).filter(|edge| Rect::spanning(edge[0], edge[1]).meets(&self.extent));
            for (from, to) in near.filter_map(|edge| segment::clip_edge(edge[0], edge[1], &self.extent)) {
                if visible.open_path().last() != Some(&from) {
                    visible.end_path();
                    visible.xy.push(from);
                }
                visible.xy.push(to);
            }
        }
        visible.end_path();
        canvas.paths(visible.paths().map(|path| visible.path(path).iter().map(|&xy| self.pixel(xy))), BACKDROP);
    }
}

/// Visits each shape, with its attributes and its row among them.
fn each_shape(
    rows: &Gathered,
    mut visit: impl FnMut(Option<&Shape>, &arrow_array::RecordBatch, usize) -> Result<()>,
) -> Result<()> {
    let mut shape = Shape::default();
    for batch in rows.spool.read()? {
        let (attributes, shapes) = Rows::split_batch(batch?);
        for (row, bytes) in shapes.iter().enumerate() {
            let read = bytes.map(|bytes| wkb::read(bytes, &mut shape)).transpose().or_fail()?;
            visit(read.map(|()| &shape), &attributes, row)?;
        }
    }
    Ok(())
}

pub fn draw(slot: &Slot, scene: &Scene) -> Result<Staged> {
    let picture = paint(scene, names::extension(&slot.name) == "svg")?;
    let staged = Staged::new(slot)?;
    std::fs::write(&staged.path, picture).writing(&slot.name)?;
    Ok(staged)
}

/// The bytes of a PNG or SVG file.
pub fn paint(scene: &Scene, as_svg: bool) -> Result<Vec<u8>> {
    let finisher = scene.finisher;
    let result = &scene.rows.stats;
    let extent = if result.rows > 0 { result.extent } else { scene.issues.stats.extent };
    let view = View::new(extent, finisher.crs.as_ref().is_some_and(|crs| crs.is_geographic()));
    let [right, bottom] = view.pixel([view.extent.max[0], view.extent.min[1]]);
    let palette = scene.column.map(|column| Palette::of(scene.rows, column)).transpose()?;
    let legend_height = 300.0 + LINE_HEIGHT * palette.as_ref().map_or(0, |palette| palette.legend.len()) as f64;
    let size = [right + LEGEND_WIDTH, (bottom + MARGIN).max(legend_height)];
    let mut canvas = Canvas::new(size, as_svg).or_fail()?;

    let mut count = 0_usize;
    let mut chosen = Vec::new();
    each_shape(scene.rows, |shape, attributes, row| {
        if let Some(palette) = palette.as_ref().filter(|_| row == 0) {
            chosen = palette.colours(attributes)?;
        }
        count += 1;
        // Scrambled, so that rows of cells do not form stripes.
        let colour =
            if result.rows < 50 { count - 1 } else { count.wrapping_mul(0x9e37_79b9).wrapping_mul(count) >> 13 }
                % FILLS.len();
        for (shape, part) in shape.iter().flat_map(|shape| shape.parts().map(move |part| (shape, part))) {
            let area = Style {
                fill: Some(*chosen.get(row).unwrap_or(&FILLS[colour])),
                stroke: (result.rows < 20_000).then_some((0x6b7480, 0.5)),
            };
            let line = Style {
                fill: None,
                stroke: Some((
                    *chosen.get(row).unwrap_or(&STROKES[colour]),
                    if result.rows < 5000 { 2.5 } else { 1.0 },
                )),
            };
            view.draw(shape, part, if shape.kind(part) == Kind::Polygon { area } else { line }, &mut canvas);
        }
        Ok(())
    })?;
    let input = scene.input_extent;
    (scene.backdrop.shapes)(&input.grown(0.1 * input.longest_side()), &mut |shape| {
        for part in shape.parts().filter_map(|part| finisher.apply(shape.part(part))) {
            view.draw_within(&part, &mut canvas);
        }
    });
    let mut kinds = BTreeMap::<String, u64>::new();
    each_shape(scene.issues, |shape, attributes, row| {
        let kind = IssueTable::kinds(attributes).value(row);
        *kinds.entry(kind.into()).or_default() += 1;
        let Some((shape, bounds)) =
            shape.map(|shape| (shape, shape.bounds())).filter(|(_, bounds)| view.extent.holds(bounds.centre()))
        else {
            return Ok(());
        };
        if bounds.longest_side() * view.scale[1] < 8.0 || !view.extent.covers(&bounds) {
            canvas.circle(view.pixel(bounds.centre()), 5.0, Style { fill: None, ..issue_style(kind) });
        } else {
            for part in shape.parts() {
                view.draw(shape, part, issue_style(kind), &mut canvas);
            }
        }
        Ok(())
    })?;

    canvas.end_map().or_fail()?;
    let filled = |colour| Style { fill: Some(colour), stroke: None };
    let mut own = vec![(format!("result ({})", counted(result.rows, "row")), filled(FILLS[0]))];
    if let Some(Palette { title, legend, .. }) = palette {
        own = vec![(title, Style { fill: None, stroke: None })];
        own.extend(legend.into_iter().map(|(label, colour)| (label, filled(colour))));
    }
    own.push((scene.backdrop.name.into(), BACKDROP));
    let issues = kinds.iter().map(|(kind, count)| (format!("{kind} ({count})"), issue_style(kind)));
    for ((label, style), line) in own.into_iter().filter(|(label, _)| !label.is_empty()).chain(issues).zip(0..) {
        let level = MARGIN + 12.0 + LINE_HEIGHT * f64::from(line);
        canvas.circle([right + 24.0, level], 6.0, style);
        canvas.text([right + 38.0, level + 5.0], &label);
    }
    canvas.encode().or_fail()
}
