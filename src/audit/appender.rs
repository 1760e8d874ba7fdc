//! A long vector whose memory is first touched by a second thread.
//!
//! The system clears each new page, and a virtual machine may first have to get it from its host. For a gigabyte of
//! IDs that takes about as long as parsing them, so the two go on side by side.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow};

const BATCH: usize = 1 << 14;
const WAITING_BATCHES: usize = 64;

#[derive(Default)]
pub(super) struct Appender {
    batch: Vec<u128>,
    sent: usize,
    /// The second thread, which is started only once the first batch is full.
    collector: Option<Collector>,
}

struct Collector {
    batches: SyncSender<Vec<u128>>,
    thread: JoinHandle<anyhow::Result<Vec<u128>>>,
}

impl Appender {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.sent + self.batch.len()
    }

    #[inline]
    pub(super) fn push(&mut self, key: u128) -> anyhow::Result<()> {
        self.batch.push(key);
        if self.batch.len() == BATCH { self.send() } else { Ok(()) }
    }

    #[cold]
    fn send(&mut self) -> anyhow::Result<()> {
        let collector = self.collector.take().map_or_else(Collector::start, Ok)?;
        self.sent += self.batch.len();
        if collector.batches.send(std::mem::replace(&mut self.batch, Vec::with_capacity(BATCH))).is_err() {
            return collector.finish().map(drop);
        }
        self.collector = Some(collector);
        Ok(())
    }

    pub(super) fn finish(mut self) -> anyhow::Result<Vec<u128>> {
        if self.collector.is_some() {
            self.send()?;
        }
        self.collector.map_or(Ok(self.batch), Collector::finish)
    }
}

impl Collector {
    fn start() -> anyhow::Result<Self> {
        let (batches, arrivals) = sync_channel::<Vec<u128>>(WAITING_BATCHES);
        let append = move || {
            let mut all = Vec::new();
            for batch in arrivals {
                all.try_reserve(batch.len())
                    .map_err(|_| anyhow!("the IDs do not fit in memory; audit them in parts"))?;
                all.extend_from_slice(&batch);
            }
            Ok(all)
        };
        Ok(Self { batches, thread: thread::Builder::new().spawn(append).context("cannot start a thread")? })
    }

    fn finish(self) -> anyhow::Result<Vec<u128>> {
        drop(self.batches);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

#[test]
fn keeps_every_key_in_order() {
    for count in [0, 1, BATCH - 1, BATCH, 3 * BATCH + 7] {
        let mut keys = Appender::default();
        (0..count as u128).try_for_each(|key| keys.push(key)).unwrap();
        assert_eq!(keys.len(), count);
        assert!(keys.finish().unwrap().into_iter().eq(0..count as u128));
    }
}
