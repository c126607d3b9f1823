//! Modules that install software, and those that say where it comes from.

pub mod apk;
pub mod apt;
pub mod apt_key;
pub mod apt_repository;
pub mod deb822_repository;
pub mod dnf;
pub mod dpkg_selections;
pub mod git;
mod lock;
pub mod package;
pub mod pip;
pub mod rpm;
pub mod rpm_key;
mod settings;
mod umask;
mod versions;
pub mod yum_repository;
