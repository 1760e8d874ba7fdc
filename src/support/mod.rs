//! What every layer uses and that knows nothing of keys: units, limits, statistics, files, disk, memory, signals and threads.

pub(crate) mod by_name;
#[cfg(feature = "suite")]
pub(crate) mod choices;
#[cfg(feature = "suite")]
pub(crate) mod disk;
#[cfg(feature = "suite")]
pub(crate) mod files;
pub(crate) mod fork;
#[cfg(feature = "suite")]
pub(crate) mod host;
#[cfg(feature = "suite")]
pub(crate) mod interrupt;
#[cfg(feature = "suite")]
pub(crate) mod limits;
#[cfg(feature = "suite")]
pub(crate) mod memory;
#[cfg(feature = "suite")]
pub(crate) mod parallel;
#[cfg(feature = "suite")]
pub(crate) mod period;
pub(crate) mod process_writes;
#[cfg(feature = "suite")]
pub(crate) mod progress;
#[cfg(feature = "suite")]
pub(crate) mod stats;
#[cfg(any(feature = "etcd", feature = "zookeeper"))]
pub(crate) mod tls;
pub(crate) mod units;
#[cfg(feature = "suite")]
pub(crate) mod wording;
