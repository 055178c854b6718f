//! What the picture shows. Rows stream past, so memory is the canvas's.

use crate::crs::{Crs, Geodesy};
use ogrcut_kernel::Metric;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::canvas::{Canvas, Colour, Style};
use super::palette::Palette;
use crate::error::{Context, Error, Result, counted};
use crate::flag::PREVIEW;
use crate::io::names;
use crate::issues::IssueTable;
use crate::layer::IndexedLayer;
use crate::output::Slot;
use crate::output::finish::Finisher;
use crate::output::gathered::Gathered;
use crate::output::staging::Staged;
use ogrcut_kernel::{Kind, Rect, Shape, Xy, segment};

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

pub fn issue_style(kind: &str) -> Style {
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
        "land-gained" => 0x1a9850,
        "land-lost" => 0xb35806,
        _ => 0x111111,
    };
    // These are slivers, which a mere outline would not show among the borders.
    let stands_out = ["gap", "overlap"].contains(&kind);
    Style { fill: stands_out.then_some(colour), stroke: Some((colour, if stands_out { 2.5 } else { 1.8 })) }
}

/// The map from coordinates to pixels.
pub struct View {
    pub extent: Rect,
    /// Along x, at its middle. `None` off the Earth.
    pub metres_per_pixel: Option<f64>,
    scale: Xy,
}

impl View {
    pub fn new(extent: Rect, crs: Option<&Crs>) -> Self {
        let (geodesy, is_geographic) = (Geodesy::of(crs), crs.is_some_and(Crs::is_geographic));
        let extent = if extent.is_empty() { Rect::at([0.0; 2]) } else { extent };
        let extent = extent.grown(if extent.longest_side() > 0.0 { 0.04 * extent.longest_side() } else { 1.0 });
        let squeeze = if is_geographic { extent.centre()[1].to_radians().cos().max(0.2) } else { 1.0 };
        let scale = (MAP_SIZE[0] / (extent.width() * squeeze)).min(MAP_SIZE[1] / extent.height());
        let metres = geodesy
            .is_earth()
            .then(|| geodesy.scale_at(extent.centre()))
            .flatten()
            .map(|local| local.length([1.0, 0.0]));
        Self {
            extent,
            metres_per_pixel: metres.map(|metres| metres / (scale * squeeze)),
            scale: [scale * squeeze, scale],
        }
    }

    pub fn pixel(&self, [x, y]: Xy) -> Xy {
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

/// A bar of a round length at the lower left, where it is true at the map's middle.
fn draw_scale_bar(view: &View, [left, level]: Xy, canvas: &mut Canvas) {
    const LONGEST: f64 = 140.0;
    let Some(metres) = view.metres_per_pixel.map(|metres| metres * LONGEST) else { return };
    let power = 10_f64.powf(metres.log10().floor());
    let length =
        [5.0, 2.0, 1.0].into_iter().map(|digit| digit * power).find(|&length| length <= metres).unwrap_or(power);
    let right = left + LONGEST * length / metres;
    let bar = [[left, level - 5.0], [left, level], [right, level], [right, level - 5.0]];
    canvas.paths([bar.into_iter()].into_iter(), Style { fill: None, stroke: Some((0x30343a, 1.5)) });
    let label = if length >= 1000.0 { format!("{} km", length / 1000.0) } else { format!("{} m", length as f32) };
    canvas.text([right + 8.0, level + 1.0], &label);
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
    let view = View::new(extent, finisher.crs.as_ref());
    let [right, bottom] = view.pixel([view.extent.max[0], view.extent.min[1]]);
    let palette = scene.column.map(|column| Palette::of(scene.rows, column)).transpose()?;
    let legend_height = 300.0 + LINE_HEIGHT * palette.as_ref().map_or(0, |palette| palette.legend.len()) as f64;
    let size = [right + LEGEND_WIDTH, (bottom + MARGIN).max(legend_height)];
    let mut canvas = Canvas::new(size, as_svg).or_fail()?;

    let mut count = 0_usize;
    let mut chosen = Vec::new();
    scene.rows.each_shape(|shape, attributes, row| {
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
    scene.issues.each_shape(|shape, attributes, row| {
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
    draw_scale_bar(&view, [MARGIN, bottom + MARGIN - 8.0], &mut canvas);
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
