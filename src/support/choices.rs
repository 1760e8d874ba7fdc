//! Enums whose variants have names in scenario files, flags and measurement ids.

/// Declares such an enum. A variant's title, for readers, is its name unless one follows `=>`.
macro_rules! choices {
    ($(#[$doc:meta])* $type:ident, $noun:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal $(=> $title:literal)?),+ $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $type {
            $($(#[$variant_doc])* $variant),+
        }

        #[allow(dead_code, reason = "not every enum needs all of these")]
        impl $type {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            pub(crate) const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub(crate) const fn title(self) -> &'static str {
                match self { $(Self::$variant => [$($title,)? $name][0]),+ }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                crate::support::choices::parse(text, $noun, Self::ALL)
            }
        }
    };
}
pub(crate) use choices;

/// Finds the choice that prints as `text`, in any case.
pub(crate) fn parse<T: Copy + ToString>(text: &str, noun: &str, all: &[T]) -> Result<T, String> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    let found = names.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
    found.map(|index| all[index]).ok_or_else(|| format!("there is no {noun} `{text}`; use one of {}", names.join(", ")))
}
