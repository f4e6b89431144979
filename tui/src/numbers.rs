//! A lane's bits as a number.

use half::{bf16, f16};
use lanesim_traces::{Header, Kind, Memory, Region, Type};

/// A float in a table keeps to about this many characters.
const BRIEF: usize = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// As the instruction reads it.
    #[default]
    Typed,
    Unsigned,
    Signed,
    Float,
    Hex,
}

impl Format {
    pub fn next(self) -> Format {
        use Format::*;
        match self {
            Typed => Unsigned,
            Unsigned => Signed,
            Signed => Float,
            Float => Hex,
            Hex => Typed,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Format::Typed => "as typed",
            Format::Unsigned => "as unsigned",
            Format::Signed => "as signed",
            Format::Float => "as floats",
            Format::Hex => "in hex",
        }
    }

    fn kind(self, ty: Type) -> Kind {
        match (self, ty.kind) {
            (Format::Typed, kind) | (_, kind @ Kind::Bool) | (Format::Float, kind @ Kind::BrainFloat) => kind,
            (Format::Unsigned, _) => Kind::Unsigned,
            (Format::Signed, _) => Kind::Signed,
            (Format::Float, _) if ty.bits >= 16 => Kind::Float,
            (Format::Float | Format::Hex, _) => Kind::Bits,
        }
    }

    /// With every digit that it takes to tell the value from all others.
    pub fn exact(self, bits: u64, ty: Type) -> String {
        let unused = 64 - u32::from(ty.bits);
        let bits = bits << unused >> unused;
        match (self.kind(ty), ty.bits) {
            (Kind::Bool, _) => (bits != 0).to_string(),
            (Kind::Unsigned, _) => bits.to_string(),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).to_string(),
            (Kind::Float, 64) => format!("{:?}", f64::from_bits(bits)),
            (Kind::Float, 32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f16::from_bits(bits as u16).to_f32()),
            (Kind::BrainFloat, _) => format!("{:?}", bf16::from_bits(bits as u16).to_f32()),
            (Kind::Bits, _) => format!("{bits:#x}"),
        }
    }

    /// For a cell of a table.
    pub fn brief(self, bits: u64, ty: Type) -> String {
        let exact = self.exact(bits, ty);
        match self.kind(ty) {
            Kind::Bool => if bits != 0 { "T" } else { "F" }.to_owned(),
            Kind::Bits => exact.trim_start_matches("0x").to_owned(),
            Kind::Float | Kind::BrainFloat if exact.len() > BRIEF => exact.parse().map_or(exact, rounded),
            _ => exact,
        }
    }

    /// The buffer that a value points into, and how far.
    pub fn pointer(self, header: &Header, bits: u64, ty: Type) -> Option<(&Region, u64)> {
        let may_point = self == Format::Typed && ty.bits == 64 && ty.kind != Kind::Float;
        let mut buffers =
            header.regions.iter().filter(|region| may_point && matches!(region.memory, Memory::Buffer(_)));
        buffers.find_map(|region| {
            Some((region, bits.checked_sub(region.address).filter(|&at| at <= region.bytes.into())?))
        })
    }

    /// As [`Self::exact`], but a pointer by the name of its buffer.
    pub fn spelt(self, header: &Header, bits: u64, ty: Type) -> String {
        self.pointer(header, bits, ty)
            .map_or_else(|| self.exact(bits, ty), |(region, at)| format!("{}+{at}", region.name))
    }
}

fn rounded(value: f64) -> String {
    match value.abs() {
        size @ 0.01..1e5 => format!("{value:.*}", 4usize.saturating_sub(size.log10().max(0.0) as usize)),
        _ => format!("{value:.1e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_bits_read_in_each_format() {
        let (ty, bits) = (Type { kind: Kind::Float, bits: 32 }, u64::from((-std::f32::consts::PI).to_bits()));
        let formats = std::iter::successors(Some(Format::Typed), |format| Some(format.next())).take(5);
        let texts: Vec<String> = formats.map(|format| format.brief(bits, ty)).collect();
        assert_eq!(texts, ["-3.1416", "3226013659", "-1068953637", "-3.1416", "c0490fdb"]);
        assert_eq!(Format::Typed.exact(bits, ty), "-3.1415927");
        assert_eq!(Format::Typed.brief(0x3c00, Type { bits: 16, ..ty }), "1.0");
        assert_eq!(Format::Signed.brief(0xff, Type { kind: Kind::Unsigned, bits: 8 }), "-1");
    }
}
