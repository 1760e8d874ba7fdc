//! The layout flags that several verbs share.
