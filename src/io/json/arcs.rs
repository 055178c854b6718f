//! The arcs of a TopoJSON file, which its geometries name by number.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::coordinates::{Cursor, Position, push};
use crate::error::Fallible;
use ogrcut_kernel::{Rect, Shape};

/// How whole numbers become coordinates, in a quantized topology.
#[derive(Deserialize)]
pub struct Transform {
    scale: Vec<f64>,
    translate: Vec<f64>,
}

pub struct Arcs {
    transform: Option<Transform>,
    arcs: Vec<Vec<Position>>,
}

impl Arcs {
    /// `json` is the topology's `arcs`. With a `transform`, each position after an arc's first is a difference.
    pub fn decode(json: Option<&RawValue>, transform: Option<Transform>) -> Fallible<Self> {
        if transform.as_ref().is_some_and(|it| it.scale.len() < 2 || it.translate.len() < 2) {
            return Err("its transform needs two numbers each for scale and translate".into());
        }
        let mut this = Self { transform, arcs: Vec::new() };
        let read = Cursor::over(json.map_or("[]", RawValue::get)).list(|cursor| {
            let (mut arc, mut sum) = (Vec::new(), [0.0; 2]);
            cursor.list(|cursor| {
                let mut position = cursor.position()?;
                if this.transform.is_some() {
                    sum = [sum[0] + position.xy[0], sum[1] + position.xy[1]];
                    position.xy = sum;
                }
                arc.push(this.transformed(position));
                Some(())
            })?;
            this.arcs.push(arc);
            Some(())
        });
        read.ok_or_else(|| format!("its arc {} is not a list of positions", this.arcs.len()))?;
        Ok(this)
    }

    pub fn transformed(&self, position: Position) -> Position {
        let Some(Transform { scale, translate }) = &self.transform else { return position };
        Position { xy: [0, 1].map(|axis| position.xy[axis] * scale[axis] + translate[axis]), ..position }
    }

    /// Adds an arc to the open path of `shape`. A negative `index` is the complement of one that is run backwards.
    pub fn follow(&self, index: i64, shape: &mut Shape) -> Option<()> {
        let arc = self.arcs.get(index.max(!index) as usize)?;
        for step in 0..arc.len() {
            let position = arc[if index < 0 { arc.len() - 1 - step } else { step }];
            if step > 0 || shape.open_path().last() != Some(&position.xy) {
                push(position, shape);
            }
        }
        Some(())
    }

    pub fn bounds(&self) -> Rect {
        self.arcs.iter().flatten().fold(Rect::EMPTY, |bounds, position| bounds.union(&Rect::at(position.xy)))
    }
}
