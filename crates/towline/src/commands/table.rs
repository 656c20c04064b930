//! Tables as Helm prints them.

/// Pads each cell to the width of its column, and separates the cells with tabs. A `max_width` of 0 means no limit.
pub(super) fn table<const N: usize>(rows: &[[&str; N]], max_width: usize) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widest = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        if max_width == 0 { widest } else { widest.min(max_width) }
    });
    let cell = |(text, width): (&&str, usize)| match width.checked_sub(text.chars().count()) {
        Some(padding) => format!("{text}{}", " ".repeat(padding)),
        None => text.chars().take(width.saturating_sub(3)).chain("...".chars()).collect(),
    };
    let line = |row: &[&str; N]| Vec::from_iter(row.iter().zip(widths).map(cell)).join("\t") + "\n";
    rows.iter().map(line).collect()
}
