//! Positions in space, and on the unit sphere. Ordinates are spelled out, since `array::map` is not always inlined.

/// A position in space, or a step there.
pub type Xyz = [f64; 3];

#[inline]
pub fn step(from: Xyz, to: Xyz) -> Xyz {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

#[inline]
pub fn dot(a: Xyz, b: Xyz) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline]
pub fn cross(a: Xyz, b: Xyz) -> Xyz {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline]
pub fn length(step: Xyz) -> f64 {
    dot(step, step).sqrt()
}

#[inline]
pub fn distance(a: Xyz, b: Xyz) -> f64 {
    length(step(a, b))
}

/// How far a point is from the axis through the poles.
#[inline]
pub fn from_axis([x, y, _]: Xyz) -> f64 {
    (x * x + y * y).sqrt()
}

/// The signed area of a triangle on the unit sphere (Van Oosterom and Strackee).
pub fn triangle_area(a: Xyz, b: Xyz, c: Xyz) -> f64 {
    2.0 * dot(a, cross(step(a, b), step(a, c))).atan2(1.0 + dot(a, b) + dot(b, c) + dot(c, a))
}

/// `point`, moved by `amount` times `direction`.
#[inline]
pub fn moved(point: Xyz, direction: Xyz, amount: f64) -> Xyz {
    [point[0] + amount * direction[0], point[1] + amount * direction[1], point[2] + amount * direction[2]]
}

#[inline]
pub fn along(a: Xyz, b: Xyz, t: f64) -> Xyz {
    if t == 1.0 { b } else { moved(a, step(a, b), t) }
}

/// The same direction with a length of one; zero if it has none.
#[inline]
pub fn unit(direction: Xyz) -> Xyz {
    let length = length(direction);
    if length > 0.0 { [direction[0] / length, direction[1] / length, direction[2] / length] } else { direction }
}

/// Some direction at a right angle to another.
pub fn perpendicular(direction: Xyz) -> Xyz {
    unit(cross(direction, if direction[0].abs() < 0.5 { [1.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0] }))
}

/// The angle between two places on the unit sphere.
#[inline]
pub fn angle(a: Xyz, b: Xyz) -> f64 {
    2.0 * (distance(a, b) / 2.0).min(1.0).asin()
}

/// The point of the line from `a` to `b` that is nearest to `point`.
#[inline]
pub fn nearest_point(a: Xyz, b: Xyz, point: Xyz) -> Xyz {
    let course = step(a, b);
    let (reach, length) = (dot(step(a, point), course), dot(course, course));
    if reach <= 0.0 { a } else { along(a, b, if reach < length { reach / length } else { 1.0 }) }
}

/// A position as a key, with -0.0 and 0.0 as one.
#[inline]
pub fn bits(point: Xyz) -> [u64; 3] {
    point.map(|ordinate| (ordinate + 0.0).to_bits())
}
