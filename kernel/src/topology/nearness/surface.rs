//! What nearness is measured on: a plane, or the globe. Both lie in space, with the layer within a unit of the origin.

use std::borrow::Cow;

use super::chords::Chord;
use super::globe::Globe;
use crate::parallel;
use crate::space::{self, Xyz};
use crate::topology::boundary_edge::BoundaryEdge;
use crate::{GeometryError, Rect, Scale, Xy, segment};

#[derive(Clone, Copy)]
pub enum Surface<'a> {
    Flat(Frame),
    Round(Globe<'a>),
}

/// Coordinates in which an area lies within a unit of the origin.
#[derive(Clone, Copy)]
pub struct Frame {
    origin: Xy,
    /// From steps in the layer to steps here, and back.
    there: Scale,
    back: Scale,
    /// How far one unit here is: in metres if there was a scale, and else in the layer's units.
    unit: f64,
    /// The area, here.
    pub area: Rect,
}

impl Frame {
    /// With a `scale`, that holds for all of the area.
    pub fn around(area: &Rect, scale: Option<Scale>) -> Self {
        let scale = scale.filter(|scale| scale.area() > 0.0).unwrap_or(Scale::ONE);
        let origin = area.centre();
        let scaled = Rect::around(&area.corners().map(|corner| scale.apply(segment::step(origin, corner))));
        let unit = scaled.longest_side().log2().ceil().exp2();
        let there = Scale(scale.0.map(|step| step.map(|length| length / unit)));
        let area = Rect { min: scaled.min.map(|at| at / unit), max: scaled.max.map(|at| at / unit) };
        Self { origin, there, back: there.inverse(), unit, area }
    }

    pub fn local(&self, point: Xy) -> Xy {
        self.there.apply(segment::step(self.origin, point))
    }

    pub fn in_layer(&self, point: Xy) -> Xy {
        segment::moved(self.origin, self.back.apply(point), 1.0)
    }
}

impl Surface<'_> {
    /// A distance, in metres or else in the layer's units, as it is here.
    pub fn units(&self, distance: f64) -> f64 {
        match self {
            Self::Flat(frame) => distance / frame.unit,
            Self::Round(globe) => distance / globe.major,
        }
    }

    /// The point of the surface that is nearest to one in space.
    #[inline]
    pub fn settle(&self, point: Xyz) -> Xyz {
        if let Self::Round(_) = self { space::unit(point) } else { point }
    }

    #[inline]
    pub fn up(&self, at: Xyz) -> Xyz {
        if let Self::Round(_) = self { at } else { [0.0, 0.0, 1.0] }
    }

    /// The direction to the left of the way from one point to another.
    #[inline]
    pub fn left_of(&self, from: Xyz, to: Xyz) -> Xyz {
        space::unit(space::cross(self.up(from), space::step(from, to)))
    }

    /// The point that lies `distance` along the surface from another, in a direction along the surface there.
    #[inline]
    pub fn walk(&self, from: Xyz, direction: Xyz, distance: f64) -> Xyz {
        let Self::Round(_) = self else { return space::moved(from, direction, distance) };
        let (sin, cos) = distance.sin_cos();
        space::moved(from.map(|ordinate| ordinate * cos), direction, sin)
    }

    /// [`Self::walk`] for a distance that is true on the ellipsoid, where the sphere's scale differs a little from it.
    #[inline]
    pub fn walk_truly(&self, from: Xyz, direction: Xyz, distance: f64) -> Xyz {
        let Self::Round(globe) = self else { return self.walk(from, direction, distance) };
        let halfway = self.walk(from, direction, distance / 2.0);
        self.walk(from, direction, distance * globe.major / globe.radius_at(halfway))
    }

    /// Turns positions in the layer into those of the sheet that lines are drawn on: the frame's, or angles.
    pub fn on_sheet(&self, points: &mut [Xy]) -> bool {
        match self {
            Self::Flat(frame) => points.iter_mut().for_each(|point| *point = frame.local(*point)),
            Self::Round(globe) => return globe.projection.is_none_or(|projection| projection.to_angles(points)),
        }
        true
    }

    #[inline]
    pub fn place_of(&self, point: Xy) -> Xyz {
        if let Self::Round(globe) = self { globe.place(point) } else { [point[0], point[1], 0.0] }
    }

    /// The place of a position in the layer, if it has one.
    pub fn place(&self, point: Xy) -> Option<Xyz> {
        let mut points = [point];
        self.on_sheet(&mut points).then(|| self.place_of(points[0]))
    }

    /// Chords that follow the `borders` to within `tolerance`, with the empty land on their left.
    pub fn chords(&self, borders: &[BoundaryEdge], tolerance: f64) -> Result<Vec<Chord>, GeometryError> {
        let is_mirrored = matches!(self, Self::Round(Globe { projection: Some(map), .. }) if map.is_mirrored());
        let turned = |&BoundaryEdge { from, to, owner }: &BoundaryEdge| BoundaryEdge { from: to, to: from, owner };
        let borders: Cow<[BoundaryEdge]> =
            if is_mirrored { borders.iter().rev().map(turned).collect() } else { borders.into() };
        let of_some = |borders: &[BoundaryEdge]| {
            let mut ends: Vec<Xy> = borders.iter().flat_map(|border| [border.from, border.to]).collect();
            self.on_sheet(&mut ends).then_some(())?;
            let mut chords = Vec::with_capacity(borders.len());
            let mut last = ([f64::NAN; 2], [0.0; 3]);
            for (border, ends) in borders.iter().zip(ends.as_chunks::<2>().0) {
                let from = if last.0 == ends[0] { last.1 } else { self.place_of(ends[0]) };
                last = (ends[1], self.place_of(ends[1]));
                let chord = Chord { from, to: last.1, start: border.from, owner: border.owner };
                let is_short = matches!(self, Self::Round(globe) if segment::distance(ends[0], ends[1]) < globe.world.width() / 8.0);
                self.follow(chord, border.to, tolerance, is_short, &mut chords)?;
            }
            Some(chords)
        };
        let chunks: Option<Vec<_>> = parallel::map_chunks(&borders, 1 << 14, of_some).into_iter().collect();
        chunks
            .map(|chunks| chunks.concat())
            .ok_or_else(|| GeometryError::Check("a border has no place on the globe".into()))
    }

    /// Halves a chord, which ends at `end` in the layer, until it keeps to the edge's course. The ends of an edge that
    /// goes round the globe may be near each other, unless it `is_short`.
    fn follow(&self, chord: Chord, end: Xy, tolerance: f64, is_short: bool, out: &mut Vec<Chord>) -> Option<()> {
        let length = chord.length();
        let is_plain =
            is_short && length * length < tolerance * space::from_axis(chord.from).min(space::from_axis(chord.to));
        let middle = segment::along(chord.start, end, 0.5);
        if matches!(self, Self::Round(_)) && !is_plain && middle != chord.start && middle != end {
            let place = self.place(middle)?;
            if space::distance(place, space::nearest_point(chord.from, chord.to, place)) > tolerance {
                self.follow(Chord { to: place, ..chord }, middle, tolerance, is_short, out)?;
                return self.follow(Chord { from: place, start: middle, ..chord }, end, tolerance, is_short, out);
            }
        }
        out.extend((length > 0.0).then_some(chord));
        Some(())
    }
}
