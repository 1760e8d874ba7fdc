//! The two kinds of server.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Postgres,
    /// MySQL and MariaDB.
    Mysql,
}

impl Family {
    pub(crate) const ALL: [Self; 2] = [Self::Postgres, Self::Mysql];

    /// As engines and flags spell it.
    pub(crate) fn name(self) -> &'static str {
        self.pick("postgres", "mysql")
    }

    /// The environment variable that may hold the URL of the user's server.
    pub(crate) fn url_variable(self) -> &'static str {
        self.pick("IDBENCH_POSTGRES_URL", "IDBENCH_MYSQL_URL")
    }

    pub(crate) fn pick<T>(self, postgres: T, mysql: T) -> T {
        match self {
            Self::Postgres => postgres,
            Self::Mysql => mysql,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.pick("PostgreSQL", "MySQL"))
    }
}
