//! A memory budget, and the large buffers that are charged to it.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use memmap2::MmapMut;
use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Halt, Limited};
use crate::{Error, Result};

/// Below this use, the default limit is not looked up: that would cost more than a small query.
const ALWAYS_AVAILABLE: usize = 16 << 20;
/// Up to this much of a limit is left for what is not charged: small lists, the stacks of threads,
/// and pages that the allocator keeps.
const UNCOUNTED: usize = 40 << 20;
/// Buffers from this size on are mapped, so that dropping one gives its pages back at once.
const MAPPED_BYTES: usize = 256 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// The bytes that a run may hold at once. Clones share one budget.
#[derive(Clone, Debug)]
pub struct Memory(Arc<Ledger>);

#[derive(Debug)]
struct Ledger {
    limit: OnceLock<usize>,
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl Memory {
    /// A budget of `limit` bytes, or of half of what the process may still take.
    pub fn new(limit: Option<usize>) -> Self {
        let limit = limit
            .map(|bytes| OnceLock::from(bytes - (bytes / 5 * 2).min(UNCOUNTED)))
            .unwrap_or_default();
        Self(Arc::new(Ledger { limit, used: 0.into(), peak: 0.into() }))
    }

    /// The bytes that may be charged.
    pub fn limit(&self) -> usize {
        *self.0.limit.get_or_init(|| (process_allowance() / 2).max(ALWAYS_AVAILABLE))
    }

    /// The bytes not yet reserved.
    pub fn available(&self) -> usize {
        self.limit().saturating_sub(self.0.used.load(Relaxed))
    }

    /// Whether `bytes` more would fit now.
    pub fn fits(&self, bytes: usize) -> bool {
        self.allows(self.0.used.load(Relaxed).saturating_add(bytes))
    }

    /// The most bytes that were reserved at once.
    pub fn peak(&self) -> usize {
        self.0.peak.load(Relaxed)
    }

    /// Charges `bytes` until the reservation is dropped.
    pub fn reserve(&self, bytes: usize) -> Limited<Reservation> {
        let grow = |used: usize| used.checked_add(bytes).filter(|&total| self.allows(total));
        let before = self.0.used.fetch_update(Relaxed, Relaxed, grow).or(Err(Halt::MemoryLimit))?;
        self.0.peak.fetch_max(before + bytes, Relaxed);
        Ok(Reservation { memory: self.clone(), bytes })
    }

    /// A buffer of `len` zeroed items, charged until it is dropped.
    pub fn zeroed<T: Pod>(&self, len: usize) -> Limited<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let reservation = self.reserve(bytes)?;
        let storage = if bytes < MAPPED_BYTES {
            Storage::Heap(vec![T::zeroed(); len])
        } else {
            Storage::Mapped(map_pages(bytes).or(Err(Halt::MemoryLimit))?, bytes)
        };
        Ok(Buffer { storage, _reservation: reservation })
    }

    fn allows(&self, total: usize) -> bool {
        total <= self.0.limit.get().copied().unwrap_or(ALWAYS_AVAILABLE) || total <= self.limit()
    }
}

fn map_pages(bytes: usize) -> std::io::Result<MmapMut> {
    // Linux aligns a mapping to huge pages only if its length is a multiple of them.
    let pages = MmapMut::map_anon(if bytes < HUGE_PAGE {
        bytes
    } else {
        bytes.next_multiple_of(HUGE_PAGE)
    })?;
    // Huge pages save most of the cost of first touches. The advice may be declined harmlessly.
    #[cfg(target_os = "linux")]
    let _ = pages.advise_range(memmap2::Advice::HugePage, 0, bytes);
    Ok(pages)
}

/// The bytes that this process may still take: by the machine's count, by its control group's, and
/// by the limit on its address space.
fn process_allowance() -> usize {
    let (mut system, own) = (System::new(), Pid::from_u32(std::process::id()));
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, only_memory);
    let process = system.process(own);
    let groups = [system.cgroup_limits(), process.and_then(Process::cgroup_limits)];
    let in_groups =
        groups.into_iter().flatten().map(|group| group.total_memory.saturating_sub(group.rss));
    let mapped = process.map_or(0, Process::virtual_memory);
    let addressable = address_space().map(|limit| limit.saturating_sub(mapped));
    let least = in_groups.chain(addressable).fold(system.available_memory(), u64::min);
    usize::try_from(least).unwrap_or(usize::MAX)
}

#[cfg(target_os = "linux")]
fn address_space() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(target_os = "linux"))]
fn address_space() -> Option<u64> {
    None
}

/// Bytes charged to a [`Memory`] for as long as this lives.
#[derive(Debug)]
pub struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.0.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// A fixed-length slice that is charged to a [`Memory`].
#[derive(Debug)]
pub struct Buffer<T> {
    storage: Storage<T>,
    _reservation: Reservation,
}

#[derive(Debug)]
enum Storage<T> {
    Heap(Vec<T>),
    Mapped(MmapMut, usize),
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.storage {
            Storage::Heap(items) => items,
            Storage::Mapped(pages, bytes) => bytemuck::cast_slice(&pages[..*bytes]),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.storage {
            Storage::Heap(items) => items,
            Storage::Mapped(pages, bytes) => bytemuck::cast_slice_mut(&mut pages[..*bytes]),
        }
    }
}

/// A list that is charged to a [`Memory`] as it grows, and is indexed by 32 bits.
#[derive(Debug)]
pub struct ChargedVec<T> {
    items: Vec<T>,
    reservation: Reservation,
}

impl<T: Clone> ChargedVec<T> {
    /// An empty list.
    pub fn new(memory: &Memory) -> Self {
        Self { items: Vec::new(), reservation: Reservation { memory: memory.clone(), bytes: 0 } }
    }

    /// Adds `count` copies of `item`, and returns the index of the first.
    #[inline]
    pub fn append(&mut self, count: usize, item: T) -> Limited<u32> {
        let first = self.items.len();
        if first + count > self.items.capacity() {
            self.grow(count)?;
        }
        self.items.resize(first + count, item);
        Ok(first as u32)
    }

    /// Keeps the first `len` items. The room of the others stays charged.
    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    #[cold]
    fn grow(&mut self, count: usize) -> Limited<()> {
        let more = count.max(self.items.len() / 4).max(256);
        if self.items.len() + more >= u32::MAX as usize {
            return Err(Halt::MemoryLimit);
        }
        let mut charge = self.reservation.memory.reserve(more * size_of::<T>())?;
        self.items.try_reserve_exact(more).or(Err(Halt::MemoryLimit))?;
        self.reservation.bytes += std::mem::take(&mut charge.bytes);
        Ok(())
    }
}

impl<T> Deref for ChargedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for ChargedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

/// Reads a size such as `512M`, `1.5 GiB` or `2gb`. Every unit is a power of 1,024.
pub fn parse_bytes(text: &str) -> Result<usize> {
    parse_size::Config::new()
        .with_binary()
        .parse_size(text.trim())
        .map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX))
        .map_err(|_| {
            Error::Invalid(format!(
                "{text:?} is not a size: write bytes, or a number and a unit such as 512M or 2G"
            ))
        })
}
