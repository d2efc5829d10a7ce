//! Pixels from the screen.

use x11rb::{
    connection::Connection,
    protocol::xproto::{ConnectionExt, ImageFormat, ImageOrder},
};

use crate::{Desktop, DesktopError, Result};

/// A blinking caret or a hover effect stays under these: one pixel in so many, differing by so much.
const NOISE_SHARE: usize = 20;
const NOISE_LEVEL: u8 = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Area {
    pub fn holds(&self, x: i32, y: i32) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    pub fn within(self, outer: Self) -> Self {
        let (x, y) = (self.x.max(outer.x), self.y.max(outer.y));
        let width = (self.x + self.width).min(outer.x + outer.width) - x;
        let height = (self.y + self.height).min(outer.y + outer.height) - y;
        Self { x, y, width: width.max(0), height: height.max(0) }
    }
}

pub(crate) struct Pixels {
    pub area: Area,
    colours: Vec<[u8; 3]>,
}

impl Desktop {
    pub(crate) fn pixels(&self, area: Area) -> Result<Pixels> {
        let area @ Area { x, y, width, height } = area.within(self.screen);
        let request = self.x.get_image(
            ImageFormat::Z_PIXMAP,
            self.root,
            x as i16,
            y as i16,
            width as u16,
            height as u16,
            !0,
        );
        let image = request?.reply()?;
        let is_usual = image.depth == 24 && self.x.setup().image_byte_order == ImageOrder::LSB_FIRST;
        if !is_usual || image.data.len() != (4 * width * height) as usize {
            return Err(DesktopError::Colours);
        }
        let colours = image.data.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue]);
        Ok(Pixels { area, colours: colours.collect() })
    }
}

impl Pixels {
    pub fn resembles(&self, other: &Self) -> bool {
        let differ = |(one, other): &(&[u8; 3], &[u8; 3])| {
            one != other && one.iter().zip(*other).any(|(one, other)| one.abs_diff(*other) > NOISE_LEVEL)
        };
        self.colours.iter().zip(&other.colours).filter(differ).count() * NOISE_SHARE <= self.colours.len()
    }

    /// `is_painted` gets positions on the screen.
    pub fn paint(&mut self, colour: [u8; 3], is_painted: impl Fn(i32, i32) -> bool) {
        for (y, row) in (self.area.y..).zip(self.colours.chunks_mut(self.area.width.max(1) as usize)) {
            for (x, pixel) in (self.area.x..).zip(row) {
                if is_painted(x, y) {
                    *pixel = colour;
                }
            }
        }
    }

    pub fn png(&self, scale: u16) -> Result<Vec<u8>> {
        let (scale, full_width) = (usize::from(scale), self.area.width as usize);
        let (width, height) = (full_width / scale, self.area.height as usize / scale);
        let average = |at: usize| {
            let corner = at / width * scale * full_width + at % width * scale;
            let block = (0..scale * scale)
                .filter_map(|n| self.colours.get(corner + n / scale * full_width + n % scale));
            let sum = block.fold([0; 3], |[r, g, b], &[red, green, blue]| {
                [r + usize::from(red), g + usize::from(green), b + usize::from(blue)]
            });
            sum.map(|sum| (sum / (scale * scale)) as u8)
        };
        let shrunk: Option<Vec<_>> = (scale > 1).then(|| (0..width * height).map(average).collect());
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(shrunk.as_ref().unwrap_or(&self.colours).as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}
