//! A picture of a pattern.

use sparsile::{Index, Pattern, Result, io};
use std::path::Path;

/// The most pixels on a side.
const SIDE: usize = 1024;
const WHITE: u8 = 255;
/// The shade of a cell with one entry, where others have many.
const FAINT: f64 = 170.0;

/// Draws a pattern that is on the host: white where nothing is stored, and darker where more is.
pub fn draw<I: Index>(pattern: &Pattern<I>, path: &Path) -> Result<()> {
    let (offsets, columns) = pattern.as_slices()?;
    let longest = pattern.rows().max(pattern.cols()).max(1);
    // A cell covers `span` rows and columns, and is `zoom` pixels wide. One of the two is 1.
    let (span, zoom) = (longest.div_ceil(SIDE), (SIDE / longest).max(1));
    let (height, width) = (pattern.rows().div_ceil(span).max(1), pattern.cols().div_ceil(span).max(1));

    let mut counts = vec![0u64; height * width];
    for (row, ends) in offsets.windows(2).enumerate() {
        for column in &columns[ends[0].to_usize()..ends[1].to_usize()] {
            counts[row / span * width + column.to_usize() / span] += 1;
        }
    }
    let most = counts.iter().copied().max().unwrap_or(0);
    let shade = |count: u64| match count {
        0 => WHITE,
        _ if count == most => 0,
        _ => (FAINT * (1.0 - (count as f64).log(most as f64))) as u8,
    };
    let line = |y: usize| {
        counts[y / zoom * width..][..width].iter().flat_map(|&count| std::iter::repeat_n(shade(count), zoom))
    };
    let pixels: Vec<u8> = (0..height * zoom).flat_map(line).collect();

    io::write_whole(path, |out| {
        let mut image = png::Encoder::new(out, (width * zoom) as u32, (height * zoom) as u32);
        image.set_color(png::ColorType::Grayscale);
        let mut image = image.write_header()?;
        image.write_image_data(&pixels)?;
        Ok(image.finish()?)
    })
}
