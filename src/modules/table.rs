//! Every built-in module, one line each.

use super::{Builtin, commands, control, facts, files, network, packages, system};

pub static BUILTINS: &[Builtin] = &[
    // Commands
    Builtin::of::<commands::async_status::AsyncStatus>(&["async_status"]),
    Builtin::of::<commands::command::Command>(&["command"]),
    Builtin::of::<commands::ping::Ping>(&["ping"]),
    Builtin::of::<commands::raw::Raw>(&["raw"]),
    Builtin::of::<commands::script::Script>(&["script"]),
    Builtin::of::<commands::shell::Shell>(&["shell"]),
    // Files
    Builtin::of::<files::assemble::Assemble>(&["assemble"]),
    Builtin::of::<files::blockinfile::Blockinfile>(&["blockinfile"]),
    Builtin::of::<files::copy::Copy>(&["copy"]),
    Builtin::of::<files::fetch::Fetch>(&["fetch"]),
    Builtin::of::<files::file::File>(&["file"]),
    Builtin::of::<files::find::Find>(&["find"]),
    Builtin::of::<files::ini_file::IniFile>(&["ini_file"]).from("community.general"),
    Builtin::of::<files::lineinfile::Lineinfile>(&["lineinfile"]),
    Builtin::of::<files::replace::Replace>(&["replace"]),
    Builtin::of::<files::slurp::Slurp>(&["slurp"]),
    Builtin::of::<files::stat::Stat>(&["stat"]),
    Builtin::of::<files::tempfile::Tempfile>(&["tempfile"]),
    Builtin::of::<files::template::Template>(&["template"]),
    Builtin::of::<files::unarchive::Unarchive>(&["unarchive"]),
    //
    // Control
    Builtin::of::<control::add_host::AddHost>(&["add_host"]),
    Builtin::of::<control::assert::Assert>(&["assert"]),
    Builtin::of::<control::debug::Debug>(&["debug"]),
    Builtin::of::<control::fail::Fail>(&["fail"]),
    Builtin::of::<control::group_by::GroupBy>(&["group_by"]),
    Builtin::of::<control::include_vars::IncludeVars>(&["include_vars"]),
    Builtin::of::<control::pause::Pause>(&["pause"]),
    Builtin::of::<control::set_fact::SetFact>(&["set_fact"]),
    Builtin::of::<control::set_stats::SetStats>(&["set_stats"]),
    Builtin::of::<control::validate_argument_spec::ValidateArgumentSpec>(&["validate_argument_spec"]),
    // Facts
    Builtin::of::<facts::setup::Setup>(&["setup"]),
    Builtin::of::<facts::setup::GatherFacts>(&["gather_facts"]),
    Builtin::of::<facts::getent::Getent>(&["getent"]),
    Builtin::of::<facts::package_facts::PackageFacts>(&["package_facts"]),
    Builtin::of::<facts::service_facts::ServiceFacts>(&["service_facts"]),
    // System
    Builtin::of::<system::user::User>(&["user"]),
    Builtin::of::<system::group::Group>(&["group"]),
    Builtin::of::<system::authorized_key::AuthorizedKey>(&["authorized_key"]).from("ansible.posix"),
    Builtin::of::<system::known_hosts::KnownHosts>(&["known_hosts"]),
    Builtin::of::<system::cron::Cron>(&["cron"]),
    Builtin::of::<system::hostname::Hostname>(&["hostname"]),
    Builtin::of::<system::sysctl::Sysctl>(&["sysctl"]).from("ansible.posix"),
    Builtin::of::<system::service::Service>(&["service"]),
    Builtin::of::<system::systemd::Systemd>(&["systemd_service", "systemd"]),
    Builtin::of::<system::reboot::Reboot>(&["reboot"]),
    Builtin::of::<system::wait_for_connection::WaitForConnection>(&["wait_for_connection"]),
    // Packages
    Builtin::of::<packages::package::Package>(&["package"]),
    Builtin::of::<packages::apt::Apt>(&["apt"]),
    Builtin::of::<packages::apt_repository::AptRepository>(&["apt_repository"]),
    Builtin::of::<packages::deb822_repository::Deb822Repository>(&["deb822_repository"]),
    Builtin::of::<packages::apt_key::AptKey>(&["apt_key"]),
    Builtin::of::<packages::dpkg_selections::DpkgSelections>(&["dpkg_selections"]),
    Builtin::of::<packages::dnf::Dnf>(&["dnf", "yum", "dnf5"]),
    Builtin::of::<packages::yum_repository::YumRepository>(&["yum_repository"]),
    Builtin::of::<packages::apk::Apk>(&["apk"]).from("community.general"),
    Builtin::of::<packages::pip::Pip>(&["pip"]),
    Builtin::of::<packages::git::Git>(&["git"]),
    // Network
    Builtin::of::<network::get_url::GetUrl>(&["get_url"]),
    Builtin::of::<network::uri::Uri>(&["uri"]),
    Builtin::of::<network::wait_for::WaitFor>(&["wait_for"]),
];
