//! Samples by row and column, printed as a Markdown table of medians.

use std::time::Duration;

use whydid::model::wording::size;

/// The first column is whydid's. Each row ends with the best other column as a multiple of it.
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
    has_ratios: bool,
}

struct Row {
    name: String,
    is_time: bool,
    /// For each column: microseconds or bytes.
    samples: Vec<Vec<u64>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl ToString>) -> Self {
        let columns = columns.into_iter().map(|name| name.to_string()).collect();
        Self { columns, rows: Vec::new(), has_ratios: true }
    }

    /// For columns that are not rivals.
    pub fn without_ratios(self) -> Self {
        Self { has_ratios: false, ..self }
    }

    pub fn time(&mut self, row: &str, column: &str, time: Duration) {
        self.add(row, column, true, time.as_micros() as u64);
    }

    pub fn bytes(&mut self, row: &str, column: &str, bytes: u64) {
        self.add(row, column, false, bytes);
    }

    fn add(&mut self, name: &str, column: &str, is_time: bool, sample: u64) {
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row {
                name: name.into(),
                is_time,
                samples: vec![Vec::new(); self.columns.len()],
            });
            self.rows.len() - 1
        });
        let column = self.columns.iter().position(|name| name == column).expect("a known column");
        self.rows[index].samples[column].push(sample);
    }

    pub fn print(mut self) {
        let names =
            [&self.columns[..], &["Ratio".to_owned()][..usize::from(self.has_ratios)]].concat();
        println!("\n| | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
        for row in &mut self.rows {
            for samples in row.samples.iter_mut() {
                samples.sort_unstable();
            }
            let medians: Vec<_> =
                row.samples.iter().map(|samples| samples.get(samples.len() / 2).copied()).collect();
            let show = |value| {
                if row.is_time { super::millis(Duration::from_micros(value)) } else { size(value) }
            };
            let mut cells: Vec<_> =
                medians.iter().map(|median| median.map_or(String::new(), show)).collect();
            let ratio = medians[1..].iter().flatten().min().zip(medians[0]);
            let ratio = ratio.map_or(String::new(), |(best, first)| {
                format!("{:.1}x", *best as f64 / first as f64)
            });
            cells.extend(self.has_ratios.then_some(ratio));
            println!("| {} | {} |", row.name, cells.join(" | "));
        }
    }
}
