//! The way from a core to memory: its L1 and its link, the shared L2, and DRAM.

use lanesim_configs::Memory;

use super::cache::Cache;

/// Something that serves one request at a time.
///
/// Cores run one after another through each epoch, so requests come out of order by up to an epoch.
/// Queueing from the epoch's start, not from each request's time, keeps that from making up delays.
#[derive(Default)]
pub struct Port {
    free: f64,
    pub busy_cycles: f64,
}

/// When a request is made.
#[derive(Clone, Copy)]
pub struct Moment {
    pub epoch: u64,
    pub now: u64,
}

impl Port {
    /// The cycle at which the request has been served.
    fn serve(&mut self, at: Moment, cycles: f64) -> u64 {
        self.free = self.free.max(at.epoch as f64) + cycles;
        self.busy_cycles += cycles;
        at.now.max(self.free as u64)
    }
}

/// The sectors of one line that an access needs.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub line: u64,
    pub sectors: u8,
}

/// What each core has for itself.
pub struct Near {
    l1: Cache,
    pub link: Port,
}

/// What all cores share.
pub struct Far<'a> {
    config: &'a Memory,
    l2: Cache,
    pub l2_port: Port,
    pub dram_port: Port,
    /// The longest that atomics have queued on one line without a break.
    pub longest_atomic_queue: u64,
}

impl Near {
    pub fn new(config: &Memory) -> Self {
        Self {
            l1: Cache::new(config.l1.bytes, config.sector_bytes * config.line_sectors),
            link: Port::default(),
        }
    }

    /// The cycle at which the data is in registers.
    pub fn load(&mut self, far: &mut Far, at: Moment, request: Request) -> u64 {
        let mut line = self.l1.line(request.line);
        let sectors = line.missing(request.sectors);
        if sectors != 0 {
            line.fill(sectors, far.load(&mut self.link, at, Request { sectors, ..request }));
        }
        line.ready().max(at.now + u64::from(far.config.l1.latency_cycles))
    }
}

impl<'a> Far<'a> {
    pub fn new(config: &'a Memory) -> Self {
        let l2 = Cache::new(config.l2.bytes, config.sector_bytes * config.line_sectors);
        Self { config, l2, l2_port: Port::default(), dram_port: Port::default(), longest_atomic_queue: 0 }
    }

    fn cycles(&self, sectors: u8, bytes_per_cycle: u32) -> f64 {
        f64::from(sectors.count_ones() * self.config.sector_bytes) / f64::from(bytes_per_cycle)
    }

    /// The cycle by which the sectors have had their turn on the core's link and at the L2.
    fn cross(&mut self, link: &mut Port, at: Moment, sectors: u8) -> u64 {
        let on_link = link.serve(at, self.cycles(sectors, self.config.link_bytes_per_cycle));
        on_link.max(self.l2_port.serve(at, self.cycles(sectors, self.config.l2.bytes_per_cycle)))
    }

    /// Brings the sectors into the L2, and gives the cycle from which it can serve them.
    fn fetch(&mut self, at: Moment, request: Request) -> u64 {
        let per_sector = self.cycles(1, self.config.dram_bytes_per_cycle);
        let beyond_l2 = self.config.dram_latency_cycles.saturating_sub(self.config.l2.latency_cycles);
        let mut line = self.l2.line(request.line);
        let sectors = line.missing(request.sectors);
        if sectors != 0 {
            let served = self.dram_port.serve(at, per_sector * f64::from(sectors.count_ones()));
            line.fill(sectors, served + u64::from(beyond_l2));
        }
        line.ready()
    }

    pub fn load(&mut self, link: &mut Port, at: Moment, request: Request) -> u64 {
        self.cross(link, at, request.sectors).max(self.fetch(at, request))
            + u64::from(self.config.l2.latency_cycles)
    }

    /// A store goes through the L1 and fetches nothing. Gives the cycle at which the L2 has it.
    pub fn store(&mut self, link: &mut Port, at: Moment, request: Request) -> u64 {
        self.l2.line(request.line).fill(request.sectors, 0);
        self.cross(link, at, request.sectors)
    }

    /// `turns` is the most lanes on one address. Gives the cycle at which the old values are back.
    pub fn atomic(&mut self, link: &mut Port, at: Moment, request: Request, turns: u32) -> u64 {
        let arrived = self.cross(link, at, request.sectors);
        let free = self.fetch(at, request).max(at.epoch);
        let done = free + (f64::from(turns) * self.config.atomic_cycles).round() as u64;
        self.l2.line(request.line).fill(0, done);
        self.longest_atomic_queue = self.longest_atomic_queue.max(done.saturating_sub(arrived));
        done.max(arrived) + u64::from(self.config.atomic_latency_cycles)
    }
}
