//! Modules for accounts, services and the machine itself.

mod accounts;
pub mod alternatives;
pub mod authorized_key;
pub mod capabilities;
pub mod cron;
pub mod firewall;
pub mod group;
pub mod hostname;
pub mod known_hosts;
pub mod locale_gen;
pub mod modprobe;
pub mod mount;
pub mod openssh_keypair;
pub mod pam_limits;
pub mod pamd;
mod programs;
pub mod reboot;
pub mod selinux;
pub mod service;
mod service_state;
pub mod sysctl;
pub mod systemd;
pub mod timezone;
pub mod user;
pub mod wait_for_connection;
