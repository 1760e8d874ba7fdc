//! The processor's cycle counter.

pub(super) use counter::{count, is_invariant};

// These instructions may be forbidden inside an SGX enclave, and Miri cannot run them.
#[cfg(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri)))]
#[allow(unsafe_code)]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    use std::sync::atomic::{AtomicU8, Ordering};

    #[inline]
    pub(in crate::clock) fn count() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// Whether the counter keeps one rate in every power state.
    pub(in crate::clock) fn is_invariant() -> bool {
        const UNKNOWN: u8 = 2;
        // CPUID is slow under a hypervisor, so its answer is kept. A `OnceLock` could hang a forked child.
        static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
        if ANSWER.load(Ordering::Relaxed) == UNKNOWN {
            ANSWER.store(query_cpuid().into(), Ordering::Relaxed);
        }
        ANSWER.load(Ordering::Relaxed) == 1
    }

    // Newer compilers take `__cpuid` as safe.
    #[allow(unused_unsafe)]
    fn query_cpuid() -> bool {
        const HIGHEST_LEAF: u32 = 0x8000_0000;
        const POWER_LEAF: u32 = 0x8000_0007;
        const INVARIANT: u32 = 1 << 8;
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { __cpuid(HIGHEST_LEAF).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT != 0 }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri))))]
mod counter {
    pub(in crate::clock) fn count() -> u64 {
        0
    }

    pub(in crate::clock) fn is_invariant() -> bool {
        false
    }
}
