//! The types of geometry that formats declare.

use super::{Dims, Kind};

/// A geometry type without its dimensions, numbered as in ISO WKB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BaseType {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
}

impl BaseType {
    const ALL: [Self; 7] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::GeometryCollection,
    ];

    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|base| *base as u32 == code)
    }

    /// From a name such as `MultiPolygon`, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|base| base.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }

    #[inline]
    pub fn single(kind: Kind) -> Self {
        match kind {
            Kind::Point => Self::Point,
            Kind::Line => Self::LineString,
            Kind::Polygon => Self::Polygon,
        }
    }

    #[inline]
    pub fn multi(kind: Kind) -> Self {
        match kind {
            Kind::Point => Self::MultiPoint,
            Kind::Line => Self::MultiLineString,
            Kind::Polygon => Self::MultiPolygon,
        }
    }

    /// `None` for a collection.
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::Point | Self::MultiPoint => Some(Kind::Point),
            Self::LineString | Self::MultiLineString => Some(Kind::Line),
            Self::Polygon | Self::MultiPolygon => Some(Kind::Polygon),
            Self::GeometryCollection => None,
        }
    }

    pub fn is_single(self) -> bool {
        self <= Self::Polygon
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeometryType {
    pub base: BaseType,
    pub dims: Dims,
}

impl GeometryType {
    /// The number that ISO WKB gives it.
    pub fn code(self) -> u32 {
        self.base as u32 + 1000 * u32::from(self.dims.z) + 2000 * u32::from(self.dims.m)
    }

    /// The name that GeoParquet gives it, such as `Polygon Z`.
    pub fn name(self) -> String {
        let suffix = ["", " Z", " M", " ZM"][self.code() as usize / 1000];
        format!("{}{suffix}", self.base.name())
    }
}

/// A set of geometry types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeSet(u32);

impl TypeSet {
    #[inline]
    pub fn insert(&mut self, member: GeometryType) {
        self.0 |= 1 << (member.base as u32 * 4 + u32::from(member.dims.z) + 2 * u32::from(member.dims.m));
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn iter(self) -> impl Iterator<Item = GeometryType> {
        let member = |bit: u32| GeometryType {
            base: BaseType::ALL[bit as usize / 4 - 1],
            dims: Dims { z: bit & 1 != 0, m: bit & 2 != 0 },
        };
        (4..32).filter(move |bit| self.0 >> bit & 1 != 0).map(member)
    }

    /// The one kind that all members are of, if there is one.
    pub fn kind(self) -> Option<Kind> {
        let kind = self.iter().next()?.base.kind()?;
        self.iter().all(|member| member.base.kind() == Some(kind)).then_some(kind)
    }

    /// Every ordinate that any member has.
    pub fn dims(self) -> Dims {
        Dims { z: self.iter().any(|member| member.dims.z), m: self.iter().any(|member| member.dims.m) }
    }
}
