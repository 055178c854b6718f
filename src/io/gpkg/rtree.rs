//! The spatial index: SQLite's R-tree, packed in bulk, and the triggers that keep it true afterwards.
//!
//! Boxes are packed a bounded chunk at a time, in sorted tiles. The leaves of all chunks then get their parents together.

use rusqlite::Connection;

use super::sql;
use ogrcut_kernel::Rect;

/// The tables in which SQLite keeps an R-tree.
pub const SHADOW_SUFFIXES: [&str; 3] = ["_node", "_rowid", "_parent"];
const ROOT: i64 = 1;
const HEADER_BYTES: usize = 4;
const CELL_BYTES: usize = 24;
/// Rows in one statement.
const ROWS_AT_ONCE: usize = 256;

/// A row or a node, with its box as xmin, xmax, ymin, ymax.
#[derive(Clone, Copy)]
struct Entry {
    id: i64,
    sides: [f32; 4],
}

pub fn name_for(table: &str, column: &str) -> String {
    format!("rtree_{table}_{column}")
}

/// Fills an empty R-tree.
pub struct Packer<'a> {
    database: &'a Connection,
    name: String,
    node_bytes: usize,
    max_rows: usize,
    /// Rows that are in no leaf yet. Their ids are ascending.
    rows: Vec<Entry>,
    leaves: Vec<Entry>,
    last_node: i64,
}

impl<'a> Packer<'a> {
    pub fn new(database: &'a Connection, name: String, max_bytes: usize) -> rusqlite::Result<Self> {
        let query = format!("SELECT length(data) FROM {} WHERE nodeno = {ROOT}", sql::quoted(&format!("{name}_node")));
        let node_bytes = database.query_row(&query, [], |row| row.get::<_, u32>(0))? as usize;
        let max_rows = (max_bytes / (2 * size_of::<Entry>())).max(node_bytes);
        Ok(Self { database, name, node_bytes, max_rows, rows: Vec::new(), leaves: Vec::new(), last_node: ROOT })
    }

    fn fan_out(&self) -> usize {
        (self.node_bytes - HEADER_BYTES) / CELL_BYTES
    }

    /// Ids must come in ascending order.
    pub fn add(&mut self, id: i64, bounds: &Rect) -> rusqlite::Result<()> {
        if self.rows.len() == self.max_rows {
            self.pack_rows()?;
        }
        let below = |side: f64| if f64::from(side as f32) > side { (side as f32).next_down() } else { side as f32 };
        let above = |side: f64| -below(-side);
        let sides = [below(bounds.min[0]), above(bounds.max[0]), below(bounds.min[1]), above(bounds.max[1])];
        self.rows.push(Entry { id, sides });
        Ok(())
    }

    pub fn finish(mut self) -> rusqlite::Result<()> {
        if self.leaves.is_empty() && self.rows.len() <= self.fan_out() {
            return self.write_root(0, &self.rows, "_rowid");
        }
        self.pack_rows()?;
        let mut level = std::mem::take(&mut self.leaves);
        let mut depth = 1;
        while level.len() > self.fan_out() {
            level = self.pack(level, "_parent")?;
            depth += 1;
        }
        self.write_root(depth, &level, "_parent")
    }

    fn pack_rows(&mut self) -> rusqlite::Result<()> {
        let rows = std::mem::take(&mut self.rows);
        let leaves = self.pack(rows, "_rowid")?;
        self.leaves.extend(leaves);
        Ok(())
    }

    /// Writes `entries` into new nodes, and returns those. The shadow table `links` says which node each went to.
    fn pack(&mut self, mut entries: Vec<Entry>, links: &str) -> rusqlite::Result<Vec<Entry>> {
        let fan_out = self.fan_out();
        let middle = |entry: &Entry, axis: usize| entry.sides[2 * axis] / 2.0 + entry.sides[2 * axis + 1] / 2.0;
        let by_axis = |axis| move |a: &Entry, b: &Entry| middle(a, axis).total_cmp(&middle(b, axis));
        let strip = fan_out * (entries.len().div_ceil(fan_out).isqrt() + 1);
        entries.sort_unstable_by(by_axis(0));
        for strip in entries.chunks_mut(strip) {
            strip.sort_unstable_by(by_axis(1));
        }
        let mut nodes = Vec::new();
        let mut homes = Vec::with_capacity(entries.len());
        for members in entries.chunks(fan_out) {
            self.last_node += 1;
            self.write_node(self.last_node, 0, members)?;
            homes.extend(members.iter().map(|member| [member.id, self.last_node]));
            let widen = |[a, b, c, d]: [f32; 4], [e, f, g, h]: [f32; 4]| [a.min(e), b.max(f), c.min(g), d.max(h)];
            let sides = members.iter().map(|member| member.sides).fold(members[0].sides, widen);
            nodes.push(Entry { id: self.last_node, sides });
        }
        self.write_links(links, homes)?;
        Ok(nodes)
    }

    fn write_root(&self, depth: u16, members: &[Entry], links: &str) -> rusqlite::Result<()> {
        self.write_node(ROOT, depth, members)?;
        self.write_links(links, members.iter().map(|member| [member.id, ROOT]).collect())
    }

    /// Only the root says its `depth`.
    fn write_node(&self, number: i64, depth: u16, members: &[Entry]) -> rusqlite::Result<()> {
        let mut bytes = Vec::with_capacity(self.node_bytes);
        bytes.extend(depth.to_be_bytes());
        bytes.extend((members.len() as u16).to_be_bytes());
        for member in members {
            bytes.extend(member.id.to_be_bytes());
            bytes.extend(member.sides.map(f32::to_be_bytes).as_flattened());
        }
        bytes.resize(self.node_bytes, 0);
        let statement = format!("REPLACE INTO {} VALUES (?, ?)", sql::quoted(&format!("{}_node", self.name)));
        self.database.prepare_cached(&statement)?.execute((number, bytes)).map(drop)
    }

    /// In the order of their ids, so that the table only grows at its end.
    fn write_links(&self, suffix: &str, mut homes: Vec<[i64; 2]>) -> rusqlite::Result<()> {
        homes.sort_unstable_by_key(|[id, _]| *id);
        let table = sql::quoted(&format!("{}{suffix}", self.name));
        for chunk in homes.chunks(ROWS_AT_ONCE) {
            let statement = format!("INSERT INTO {table} VALUES (?,?){}", ",(?,?)".repeat(chunk.len() - 1));
            self.database.prepare_cached(&statement)?.execute(rusqlite::params_from_iter(chunk.as_flattened()))?;
        }
        Ok(())
    }
}

/// The statements that make the triggers which the standard asks for in a file of that `user_version`.
pub fn triggers(table: &str, key: &str, geometry: &str, user_version: i32) -> String {
    const VERSION_1_4: i32 = 10400;
    let name = name_for(table, geometry);
    let [index, table, key, geometry] = [&name, table, key, geometry].map(sql::quoted);
    let is_filled = |row: &str| format!("({row}.{geometry} NOTNULL AND NOT ST_IsEmpty({row}.{geometry}))");
    let is_blank = |row: &str| format!("({row}.{geometry} ISNULL OR ST_IsEmpty({row}.{geometry}))");
    let [xmin, xmax, ymin, ymax] = ["MinX", "MaxX", "MinY", "MaxY"].map(|side| format!("ST_{side}(NEW.{geometry})"));

    let add = format!("INSERT OR REPLACE INTO {index} VALUES (NEW.{key}, {xmin}, {xmax}, {ymin}, {ymax});");
    let remove = format!("DELETE FROM {index} WHERE id = OLD.{key};");
    let reshaped = format!("UPDATE OF {geometry} ON {table} WHEN OLD.{key} = NEW.{key} AND");
    let renumbered = format!("UPDATE ON {table} WHEN OLD.{key} != NEW.{key} AND");
    let mut triggers = vec![
        ("insert", format!("INSERT ON {table} WHEN {}", is_filled("NEW")), add.clone()),
        ("update2", format!("{reshaped} {}", is_blank("NEW")), remove.clone()),
        (
            "update4",
            format!("{renumbered} {}", is_blank("NEW")),
            format!("DELETE FROM {index} WHERE id IN (OLD.{key}, NEW.{key});"),
        ),
        ("delete", format!("DELETE ON {table} WHEN OLD.{geometry} NOT NULL"), remove.clone()),
    ];
    let moved = if user_version < VERSION_1_4 { "update3" } else { "update5" };
    triggers.push((moved, format!("{renumbered} {}", is_filled("NEW")), format!("{remove} {add}")));
    let filled = format!("{reshaped} {}", is_filled("NEW"));
    if user_version < VERSION_1_4 {
        triggers.push(("update1", filled, add));
    } else {
        let update = format!(
            "UPDATE {index} SET minx = {xmin}, maxx = {xmax}, miny = {ymin}, maxy = {ymax} WHERE id = NEW.{key};"
        );
        triggers.push(("update6", format!("{filled} AND {}", is_filled("OLD")), update));
        triggers.push(("update7", format!("{filled} AND {}", is_blank("OLD")), add.replacen(" OR REPLACE", "", 1)));
    }
    let statement = |(suffix, event, action): (&str, String, String)| {
        format!("CREATE TRIGGER {} AFTER {event} BEGIN {action} END;", sql::quoted(&format!("{name}_{suffix}")))
    };
    triggers.into_iter().map(statement).collect()
}
