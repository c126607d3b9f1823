//! What each rule lets through, and why. An entry whose reason is `TO_FIX` may be removed but not added.

type List = &'static [(&'static str, &'static str)];

pub const UPWARD_IMPORTS: List = &[];

pub const CIRCLES: List = &[];

pub const SPLITS_AT_DOTS: List = &[];

pub const AMBIENT_STATE: List = &[];

pub const READS_MESSAGES: List = &[];
