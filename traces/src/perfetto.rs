//! Export to Perfetto: a process for each workgroup, a thread for each warp, and a slice for each
//! instruction and each stall.
//!
//! The messages are the few fields of Perfetto's `TracePacket` that this needs, with their numbers.

use std::io::Write;

use prost::Message;

use crate::{Activity, Position, Result, RunKind, Step, Trace};

const BEGIN: u32 = 1;
const END: u32 = 2;
const INSTANT: u32 = 3;
const STATE_CLEARED: u32 = 1;
const NEEDS_STATE: u32 = 2;

#[derive(Message)]
struct File {
    #[prost(message, optional, tag = "1")]
    packet: Option<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    sequence: u32,
    #[prost(message, optional, tag = "11")]
    event: Option<Event>,
    #[prost(message, optional, tag = "12")]
    interned: Option<Interned>,
    #[prost(uint32, tag = "13")]
    flags: u32,
    #[prost(message, optional, tag = "60")]
    track: Option<Track>,
}

#[derive(Message)]
struct Track {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(message, optional, tag = "3")]
    process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    thread: Option<Thread>,
}

#[derive(Message)]
struct Process {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(string, tag = "6")]
    name: String,
}

#[derive(Message)]
struct Thread {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(uint32, tag = "2")]
    tid: u32,
    #[prost(string, tag = "5")]
    name: String,
}

#[derive(Message)]
struct Event {
    #[prost(uint64, repeated, packed = "false", tag = "3")]
    categories: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    annotations: Vec<Annotation>,
    #[prost(uint32, tag = "9")]
    kind: u32,
    #[prost(uint64, tag = "10")]
    name_id: u64,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(string, tag = "23")]
    name: String,
}

#[derive(Message)]
struct Annotation {
    #[prost(uint64, tag = "1")]
    name_id: u64,
    #[prost(uint64, optional, tag = "3")]
    number: Option<u64>,
    #[prost(string, tag = "6")]
    text: String,
}

#[derive(Message)]
struct Interned {
    #[prost(message, repeated, tag = "1")]
    categories: Vec<Name>,
    #[prost(message, repeated, tag = "2")]
    events: Vec<Name>,
    #[prost(message, repeated, tag = "3")]
    annotations: Vec<Name>,
}

#[derive(Message)]
struct Name {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
}

/// The ids of names count from 1.
#[derive(Clone, Copy)]
enum Category {
    Instruction = 1,
    Stall,
    Finding,
}

const CATEGORIES: [&str; 3] = ["instruction", "stall", "finding"];
const ANNOTATIONS: [&str; 8] =
    ["cycle", "cycles", "line", "lanes", "lds_passes", "lds_conflicts", "sectors", "message"];

struct Export<'a, W> {
    trace: &'a Trace,
    file: W,
    bytes: Vec<u8>,
}

impl Trace {
    /// Time is in nanoseconds at the target's clock. In an untimed run each step takes one.
    pub fn export_perfetto(&self, file: impl Write) -> Result<()> {
        let mut export = Export { trace: self, file, bytes: Vec::new() };
        export.names()?;
        for warp in 0..self.warps.len() {
            export.track(warp)?;
            for chunk in self.warps[warp].chunks.clone() {
                let steps = self.steps(chunk)?;
                steps.list.iter().try_for_each(|step| export.step(warp, step))?;
            }
        }
        for finding in self.ending.iter().flat_map(|ending| &ending.findings) {
            let Some(at @ Position { warp, .. }) = self.step_of(finding.place)? else { continue };
            let message =
                Annotation { name_id: ANNOTATIONS.len() as u64, number: None, text: finding.message.clone() };
            let event = Event {
                name: finding.kind.clone(),
                annotations: vec![message],
                ..opening(Category::Finding)
            };
            export.event(warp, self.step(at)?.time.cycle(), Event { kind: INSTANT, ..event })?;
        }
        Ok(export.file.flush()?)
    }
}

fn opening(category: Category) -> Event {
    Event { kind: BEGIN, categories: vec![category as u64], ..Event::default() }
}

/// Both a track's id and its thread's. A process has the same number as its first warp's, less one.
fn track_of(warp: usize) -> u32 {
    2 * warp as u32 + 2
}

impl<W: Write> Export<'_, W> {
    fn packet(&mut self, packet: Packet) -> Result<()> {
        self.bytes.clear();
        File { packet: Some(Packet { sequence: 1, ..packet }) }.encode_raw(&mut self.bytes);
        Ok(self.file.write_all(&self.bytes)?)
    }

    /// Events are named by the activities, and then by the operations.
    fn names(&mut self) -> Result<()> {
        fn numbered<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Name> {
            names.into_iter().zip(1..).map(|(name, id)| Name { id, name: name.to_owned() }).collect()
        }
        let header = &self.trace.header;
        let events = header.activities.iter().chain(header.ops.iter().map(|op| &op.text)).map(String::as_str);
        let interned = Interned {
            categories: numbered(CATEGORIES),
            events: numbered(events),
            annotations: numbered(ANNOTATIONS),
        };
        self.packet(Packet { interned: Some(interned), flags: STATE_CLEARED, ..Packet::default() })
    }

    fn track(&mut self, warp: usize) -> Result<()> {
        let (own, tid) = (&self.trace.warps[warp], track_of(warp));
        let pid = track_of(self.trace.workgroup(own.workgroup).start) - 1;
        if pid + 1 == tid {
            let process =
                Process { pid, name: format!("{} workgroup {}", self.trace.header.kernel, own.workgroup) };
            let track = Track { uuid: pid.into(), process: Some(process), thread: None };
            self.packet(Packet { track: Some(track), ..Packet::default() })?;
        }
        let thread = Thread { pid, tid, name: format!("warp {}", own.number) };
        let track = Track { uuid: tid.into(), process: None, thread: Some(thread) };
        self.packet(Packet { track: Some(track), ..Packet::default() })
    }

    fn step(&mut self, warp: usize, step: &Step) -> Result<()> {
        let header = &self.trace.header;
        let line = |pc| u64::from(header.op(pc).site.line);
        for (activity, from, to) in step.time.stretches() {
            let (category, name, numbers) = if activity == Activity::ISSUE {
                let (lanes, lds) = (step.reached.count_ones(), step.lds);
                let counts = [lanes, lds.units, lds.conflicts, step.global.units].map(u64::from);
                let name = header.activities.len() + step.pc as usize;
                (Category::Instruction, name, [&[from, to - from, line(step.pc)][..], &counts].concat())
            } else {
                let cause = if activity == Activity::QUEUE { step.pc } else { step.time.stall.cause };
                (Category::Stall, activity.0.into(), vec![from, to - from, line(cause)])
            };
            let annotations = (1..).zip(numbers).filter(|&(id, number)| number > 0 || id == 1);
            let annotations = annotations.map(|(name_id, number)| Annotation {
                name_id,
                number: Some(number),
                text: String::new(),
            });
            let event =
                Event { name_id: name as u64 + 1, annotations: annotations.collect(), ..opening(category) };
            self.event(warp, from, event)?;
            self.event(warp, to, Event { kind: END, ..Event::default() })?;
        }
        Ok(())
    }

    fn event(&mut self, warp: usize, cycle: u64, event: Event) -> Result<()> {
        let header = &self.trace.header;
        let nanoseconds = if header.kind == RunKind::Timed { 1000.0 / header.machine.clock_mhz } else { 1.0 };
        let (timestamp, track) = (Some((cycle as f64 * nanoseconds) as u64), track_of(warp).into());
        self.packet(Packet {
            timestamp,
            event: Some(Event { track, ..event }),
            flags: NEEDS_STATE,
            ..Packet::default()
        })
    }
}
