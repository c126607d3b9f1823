//! Modules for accounts, services and the machine itself.

mod accounts;
pub mod authorized_key;
pub mod cron;
pub mod group;
pub mod hostname;
pub mod known_hosts;
pub mod reboot;
pub mod selinux;
pub mod service;
mod service_state;
pub mod sysctl;
pub mod systemd;
pub mod user;
pub mod wait_for_connection;
