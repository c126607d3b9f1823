//! Whether the host is a container, a virtual machine or a hypervisor.

use indexmap::IndexSet;

use super::hardware::firmware_field;
use super::survey::Survey;
use crate::value::{Map, Value};

/// A firmware field, how it starts, and the technology that this gives away.
const FIRMWARE_SIGNS: [(&str, &str, &str); 22] = [
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_family", "RHV", "RHV"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Hetzner", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack", "openstack"),
    ("product_name", "BHYVE", "bhyve"),
];

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    let mut guest = containers(survey);
    if !guest.is_empty() {
        guest.insert("container");
    }
    guest.extend(machines(survey));
    let host = hypervisors(survey);
    let unknown = if survey.system() == "Linux" { "NA" } else { "" };
    let (kind, role) = match (guest.first(), host.first()) {
        (Some(kind), _) => (*kind, "guest"),
        (None, Some(kind)) => (*kind, "host"),
        (None, None) => (unknown, unknown),
    };
    facts.set("virtualization_type", kind);
    facts.set("virtualization_role", role);
    facts.set("virtualization_tech_guest", Value::list(guest));
    facts.set("virtualization_tech_host", Value::list(host));
}

fn mentions(survey: &Survey<'_>, path: &str, text: &str) -> bool {
    survey.lines(path).iter().any(|line| line.contains(text))
}

fn containers<'a>(survey: &Survey<'a>) -> IndexSet<&'a str> {
    let in_group = |text| mentions(survey, "/proc/1/cgroup", text);
    let declared = survey.section("container").lines().find_map(|line| line.strip_prefix("container="));
    let declared = declared.map(|name| if ["lxc", "podman"].contains(&name) { name } else { "container" });
    let signs = [
        (in_group("/docker/") || in_group("/docker-")).then_some("docker"),
        (in_group("/lxc/") || in_group("/machine.slice/machine-lxc")).then_some("lxc"),
        in_group("/system.slice/containerd.service").then_some("containerd"),
        declared,
        (survey.exists("/proc/vz") && !survey.exists("/proc/bc")).then_some("openvz"),
        survey.line("/run/systemd/container"),
        (survey.exists("/.dockerenv") || survey.exists("/.dockerinit")).then_some("docker"),
        survey.exists("/run/.containerenv").then_some("podman"),
    ];
    signs.into_iter().flatten().collect()
}

fn is_xen_host(survey: &Survey<'_>) -> bool {
    mentions(survey, "/proc/xen/capabilities", "control_d")
}

fn machines(survey: &Survey<'_>) -> Vec<&'static str> {
    let is_shown = |field, start| firmware_field(survey, field).is_some_and(|text| text.starts_with(start));
    let by_firmware = FIRMWARE_SIGNS.iter().filter(move |(field, start, _)| is_shown(field, start));
    let xen = (survey.exists("/proc/xen") && !is_xen_host(survey)).then_some("xen");
    let qemu = mentions(survey, "/proc/cpuinfo", "QEMU Virtual CPU").then_some("kvm");
    xen.into_iter().chain(by_firmware.map(|(.., kind)| *kind)).chain(qemu).collect()
}

fn hypervisors(survey: &Survey<'_>) -> Vec<&'static str> {
    let is_loaded =
        |name| survey.lines("/proc/modules").iter().any(|line| line.split(' ').next() == Some(name));
    let signs = [
        survey.exists("/proc/bc").then_some("openvz"),
        is_xen_host(survey).then_some("xen"),
        (is_loaded("kvm") || survey.exists("/dev/kvm")).then_some("kvm"),
        is_loaded("vboxdrv").then_some("virtualbox"),
    ];
    signs.into_iter().flatten().collect()
}
