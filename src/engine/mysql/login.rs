//! Logs in, and explains the authentication plugins that the driver cannot answer.
//!
//! For MariaDB's `ed25519` and `parsec` the driver needs curve arithmetic that is not built in. It panics when a server
//! asks for one of them, and a client cannot learn an account's plugin beforehand.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use mysql::{Conn, DriverError, Error, OptsBuilder};

const PANICKING_PLUGINS: [&str; 2] = ["ed25519", "parsec"];

thread_local! {
    static IS_LOGGING_IN: Cell<bool> = const { Cell::new(false) };
}

/// As `Conn::new`, but a plugin that the driver would panic on is an unknown one.
pub(super) fn connect(options: OptsBuilder) -> mysql::Result<Conn> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !(IS_LOGGING_IN.get() && missing_plugin(panic.payload()).is_some()) {
                report(panic);
            }
        }));
    });
    IS_LOGGING_IN.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| Conn::new(options)));
    IS_LOGGING_IN.set(false);
    outcome.unwrap_or_else(|payload| match missing_plugin(&*payload) {
        Some(plugin) => Err(Error::DriverError(DriverError::UnknownAuthPlugin(plugin.to_owned()))),
        None => panic::resume_unwind(payload),
    })
}

fn missing_plugin(panic: &(dyn std::any::Any + Send)) -> Option<&'static str> {
    let message = panic.downcast_ref::<&str>()?;
    PANICKING_PLUGINS.into_iter().find(|plugin| message.contains(&format!("`{plugin}` authentication plugin")))
}

pub(super) fn unsupported(plugin: &str) -> String {
    format!(
        "the account logs in with the plugin {plugin}, which idbench does not support; use an account that has \
         mysql_native_password (in MariaDB, that of CREATE USER ... IDENTIFIED BY) or caching_sha2_password"
    )
}
