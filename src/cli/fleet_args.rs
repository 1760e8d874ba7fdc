//! The fleet flags that several verbs share.
