//! A picture that is saved as PNG or SVG. An SVG map with too many shapes is embedded as pixels.

use ab_glyph::{Font, FontRef, OutlineCurve};
use base64::Engine;
use tiny_skia::{Color, FillRule, LineJoin, Paint, PathBuilder, Pixmap, Stroke, Transform};

use ogrcut_kernel::{Rect, Xy};

const MAX_SVG_BYTES: usize = 4 << 20;
const FONT_SIZE: f32 = 16.0;
const MAX_LETTERS: usize = 26;
/// Vertices nearer than this many pixels to the last one drawn are passed over.
const FINEST: f64 = 0.4;

/// 0xRRGGBB.
pub type Colour = u32;

#[derive(Clone, Copy)]
pub struct Style {
    pub fill: Option<Colour>,
    /// With its width in pixels.
    pub stroke: Option<(Colour, f32)>,
}

pub struct Canvas {
    pixels: Pixmap,
    /// The elements so far, if SVG is wanted.
    svg: Option<String>,
    font: FontRef<'static>,
}

fn paint(colour: Colour) -> Paint<'static> {
    let [_, red, green, blue] = colour.to_be_bytes();
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, 255);
    paint
}

impl Canvas {
    pub fn new([width, height]: Xy, as_svg: bool) -> Result<Self, String> {
        let mut pixels = Pixmap::new(width as u32, height as u32).ok_or("the picture has no size")?;
        pixels.fill(Color::WHITE);
        let font = FontRef::try_from_slice(epaint_default_fonts::UBUNTU_LIGHT).map_err(|error| error.to_string())?;
        Ok(Self { pixels, svg: as_svg.then(String::new), font })
    }

    fn add_element(&mut self, style: Style, element: impl FnOnce() -> String) {
        let Some(svg) = self.svg.as_mut().filter(|svg| svg.len() <= MAX_SVG_BYTES) else { return };
        let fill = style.fill.map_or(String::new(), |colour| format!(r##" fill="#{colour:06x}""##));
        let stroke = style
            .stroke
            .map_or(String::new(), |(colour, width)| format!(r##" stroke="#{colour:06x}" stroke-width="{width}""##));
        svg.push_str(&format!("<{}{fill}{stroke}/>\n", element()));
    }

    fn render(&mut self, path: Option<tiny_skia::Path>, style: Style) {
        let Some(path) = path else { return };
        if let Some(colour) = style.fill {
            self.pixels.fill_path(&path, &paint(colour), FillRule::EvenOdd, Transform::identity(), None);
        }
        if let Some((colour, width)) = style.stroke {
            self.pixels.stroke_path(
                &path,
                &paint(colour),
                &Stroke { width, line_join: LineJoin::Round, ..Stroke::default() },
                Transform::identity(),
                None,
            );
        }
    }

    pub fn circle(&mut self, [x, y]: Xy, radius: f32, style: Style) {
        self.render(PathBuilder::from_circle(x as f32, y as f32, radius), style);
        self.add_element(style, || format!(r#"circle cx="{x:.1}" cy="{y:.1}" r="{radius}""#));
    }

    pub fn paths(&mut self, paths: impl Iterator<Item = impl Iterator<Item = Xy>>, style: Style) {
        let mut kept: Vec<Vec<Xy>> = paths.map(Iterator::collect).collect();
        let bounds = kept.iter().fold(Rect::EMPTY, |bounds, path| bounds.union(&Rect::around(path)));
        if bounds.is_empty() {
            return;
        }
        if bounds.longest_side() < 1.5 {
            return self.dot(bounds.centre(), style.fill.or(style.stroke.map(|stroke| stroke.0)).unwrap_or_default());
        }
        let mut builder = PathBuilder::new();
        for path in &mut kept {
            let end = path.pop();
            path.dedup_by(|next, last| (next[0] - last[0]).abs().max((next[1] - last[1]).abs()) < FINEST);
            path.extend(end);
            builder.move_to(path[0][0] as f32, path[0][1] as f32);
            for &[x, y] in &path[1..] {
                builder.line_to(x as f32, y as f32);
            }
        }
        self.render(builder.finish(), style);
        let points = |path: &Vec<Xy>| path.iter().map(|[x, y]| format!("{x:.1} {y:.1}")).collect::<Vec<_>>().join(" ");
        self.add_element(style, || format!(r#"path d="M{}""#, kept.iter().map(points).collect::<Vec<_>>().join("M")));
    }

    /// One pixel, for a shape too small to draw.
    fn dot(&mut self, [x, y]: Xy, colour: Colour) {
        let at = y as usize * self.pixels.width() as usize + x as usize;
        let [_, red, green, blue] = colour.to_be_bytes();
        if let Some(pixel) = self.pixels.data_mut().as_chunks_mut().0.get_mut(at) {
            *pixel = [red, green, blue, 255];
        }
        self.add_element(Style { fill: Some(colour), stroke: None }, || format!(r#"path d="M{x:.0} {y:.0}h1v1h-1z""#));
    }

    /// Call once the map is drawn, and before the legend.
    pub fn end_map(&mut self) -> Result<(), String> {
        // The legend needs room too.
        if let Some(svg) = self.svg.as_mut().filter(|svg| svg.len() > MAX_SVG_BYTES - 10_000) {
            let png =
                base64::prelude::BASE64_STANDARD.encode(self.pixels.encode_png().map_err(|error| error.to_string())?);
            *svg = format!("<image width=\"100%\" height=\"100%\" href=\"data:image/png;base64,{png}\"/>\n");
        }
        Ok(())
    }

    /// One line, cut to the width of the legend.
    pub fn text(&mut self, [left, baseline]: Xy, text: &str) {
        let mut letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        let shown: String = letters.by_ref().take(MAX_LETTERS).collect();
        let text = if letters.next().is_some() { shown + "…" } else { shown };
        let scale = FONT_SIZE / self.font.units_per_em().unwrap_or(1000.0);
        let mut builder = PathBuilder::new();
        let mut pen = left as f32;
        for glyph in text.chars().map(|letter| self.font.glyph_id(letter)) {
            let place = |point: ab_glyph::Point| (pen + point.x * scale, baseline as f32 - point.y * scale);
            for curve in self.font.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
                let [from, first, second, to] = match curve {
                    OutlineCurve::Line(from, to) => [from, from, to, to],
                    OutlineCurve::Quad(from, control, to) => {
                        let toward = |end: ab_glyph::Point| {
                            ab_glyph::point((end.x + 2.0 * control.x) / 3.0, (end.y + 2.0 * control.y) / 3.0)
                        };
                        [from, toward(from), toward(to), to]
                    }
                    OutlineCurve::Cubic(from, first, second, to) => [from, first, second, to],
                }
                .map(place);
                if builder.last_point() != Some(from.into()) {
                    builder.move_to(from.0, from.1);
                }
                builder.cubic_to(first.0, first.1, second.0, second.1, to.0, to.1);
            }
            pen += self.font.h_advance_unscaled(glyph) * scale;
        }
        self.render(builder.finish(), Style { fill: Some(0), stroke: Some((0, 0.25)) });
        if let Some(svg) = &mut self.svg {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            svg.push_str(&format!("<text x=\"{left:.0}\" y=\"{baseline:.0}\" fill=\"black\">{text}</text>\n"));
        }
    }

    pub fn encode(&self) -> Result<Vec<u8>, String> {
        let Some(elements) = &self.svg else { return self.pixels.encode_png().map_err(|error| error.to_string()) };
        let width = self.pixels.width();
        let height = self.pixels.height();
        let document = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" fill=\"none\" \
             fill-rule=\"evenodd\" stroke-linejoin=\"round\" font-family=\"sans-serif\" font-size=\"15\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{elements}</svg>\n"
        );
        Ok(document.into_bytes())
    }
}
