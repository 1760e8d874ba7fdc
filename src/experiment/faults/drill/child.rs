//! Makes calls in a real child process, and brings them back through a pipe.

use std::io::{self, Read, Write};

use super::Call;

/// A call: its two times, whether it gave a key, and the key.
type Record = [[u8; 16]; 4];

/// Forks, and gives what `call` returned in the child for each request. The parent does not run `call`.
///
/// # Safety
/// Other threads may hold locks at the fork, which nothing will release in the child. So `call` must not allocate,
/// panic, or take a lock that another thread can hold.
#[allow(unsafe_code)]
pub(super) unsafe fn serve(requests: &[u64], mut call: impl FnMut(u64) -> Call) -> io::Result<Vec<Call>> {
    /// Keeps the child from ever returning into its parent's code.
    struct Exit;
    impl Drop for Exit {
        fn drop(&mut self) {
            // SAFETY: `_exit` has no preconditions, and runs none of the parent's handlers.
            unsafe { libc::_exit(0) }
        }
    }

    let mut records = vec![Record::default(); requests.len()];
    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: the child runs `call`, for which the caller answers, and then only `close`, `write` and `_exit`.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    if child == 0 {
        let _exit = Exit;
        // With no reader of its own, it cannot block on a parent that has gone.
        drop(reader);
        for (record, &at_ns) in records.iter_mut().zip(requests) {
            *record = encode(call(at_ns));
        }
        // The parent notices a short write.
        return writer.write_all(records.as_flattened().as_flattened()).map(|()| Vec::new());
    }
    drop(writer);
    let received = reader.read_exact(records.as_flattened_mut().as_flattened_mut());
    drop(reader);
    // SAFETY: the status pointer may be null.
    while unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    received.map(|()| records.into_iter().map(decode).collect())
}

fn encode(Call { asked_at_ns, answered_at_ns, key }: Call) -> Record {
    [asked_at_ns.into(), answered_at_ns.into(), key.is_some().into(), key.unwrap_or(0)].map(u128::to_ne_bytes)
}

fn decode(record: Record) -> Call {
    let [asked_at_ns, answered_at_ns, issued, key] = record.map(u128::from_ne_bytes);
    Call { asked_at_ns: asked_at_ns as u64, answered_at_ns: answered_at_ns as u64, key: (issued == 1).then_some(key) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[allow(unsafe_code)]
    fn calls_are_made_in_another_process() {
        let requests: Vec<u64> = (0..5000).collect();
        let call = |at_ns: u64| Call {
            asked_at_ns: at_ns,
            answered_at_ns: at_ns + 1,
            key: at_ns.is_multiple_of(2).then(|| std::process::id().into()),
        };
        // SAFETY: `call` only asks for the process's number.
        let calls = unsafe { serve(&requests, call) }.unwrap();
        assert_eq!(calls[4999], call(4999));
        assert!(calls[0].key.is_some() && calls[0].key != call(0).key);
    }
}
