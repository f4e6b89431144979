//! Files that are cut off, corrupt, or made to deceive.

use lanesim_traces::{Error, Link, Position, Result, Trace};

use crate::{read, sample};

const FIRST_FRAME: usize = 16;
const HEAD: usize = 9;

/// Where each frame's payload lies.
fn payloads(bytes: &[u8]) -> Vec<std::ops::Range<usize>> {
    let payload = |at: usize| {
        let length = u32::from_le_bytes(*bytes.get(at + 1..at + HEAD)?.first_chunk()?) as usize;
        Some(at + HEAD..at + HEAD + length)
    };
    std::iter::successors(payload(FIRST_FRAME), |last| payload(last.end)).collect()
}

/// Asks all that a viewer would of each warp's last step, which replays the rest.
fn use_all(trace: &Trace) -> Result<String> {
    let mut seen = String::new();
    for (warp, own) in trace.warps.iter().enumerate() {
        let at = Position { warp, step: own.steps - 1 };
        seen += &format!("{:?}", trace.state(at)?);
        trace.timeline(warp, own.cycles.start, 7, 80)?;
        for step in 0..own.steps {
            let link = Link { at: Position { warp, step }, lane: 0, element: 0 };
            trace.origins(link).and(trace.value(link))?;
        }
    }
    trace.export_perfetto(std::io::sink()).map(|()| seen)
}

#[test]
fn a_cut_keeps_every_whole_chunk_before_it() {
    let bytes = sample("columns-32");
    let (whole, frames) = (read(&*bytes).unwrap(), payloads(&bytes));
    let chunks = &frames[1..frames.len() - 1];
    for length in
        (0..bytes.len()).step_by(41).chain(frames.iter().flat_map(|frame| [frame.end - 1, frame.end]))
    {
        let Ok(cut) = read(&bytes[..length]) else {
            assert!(length < frames[0].end, "{length}");
            continue;
        };
        assert_eq!(
            (cut.warps.len(), &cut.ending),
            (chunks.iter().filter(|chunk| chunk.end <= length).count(), &None)
        );
        assert!(cut.notes()[0].contains("cut off"));
        if cut.warps.len() == whole.warps.len() {
            assert_eq!((use_all(&cut).unwrap(), cut.totals()), (use_all(&whole).unwrap(), whole.totals()));
        }
    }
}

#[test]
fn a_flipped_bit_is_never_taken_for_data() {
    let bytes = sample("race-32");
    let right = use_all(&read(&*bytes).unwrap()).unwrap();
    for at in (0..bytes.len()).step_by(7) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        match read(flipped).and_then(|trace| Ok((use_all(&trace)?, trace.ending))) {
            Ok((seen, ending)) => assert!(seen == right && ending.is_none(), "byte {at}"),
            Err(error) => assert!(!matches!(error, Error::Io(_)), "byte {at}: {error}"),
        }
    }
}

#[test]
fn nonsense_with_the_right_checksum_is_refused_or_shown_but_never_a_panic() {
    let mut refused = 0;
    for name in ["sum-6", "race-32"] {
        let bytes = sample(name);
        for payload in payloads(&bytes).into_iter().rev().take(4) {
            for at in payload.clone().step_by(1 + payload.len() / 150) {
                let mut forged = bytes.clone();
                forged[at] = [0, 0xff, forged[at] ^ 1, forged[at].wrapping_add(64)][at % 4];
                let checksum = crc32fast::hash(&forged[payload.clone()]).to_le_bytes();
                forged[payload.start - 4..payload.start].copy_from_slice(&checksum);
                refused += usize::from(read(forged).and_then(|trace| use_all(&trace)).is_err());
            }
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn other_files_and_other_versions_are_told_apart() {
    assert!(matches!(read("kernel k() {}"), Err(Error::NotATrace)));
    assert!(matches!(read(*b"lanesim trace\n\x02\0"), Err(Error::Version(2))));
}
