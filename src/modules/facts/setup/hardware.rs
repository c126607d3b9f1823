//! Facts about processors, memory and firmware.

use indexmap::IndexMap;

use super::storage;
use super::survey::{Survey, number, setting};
use crate::value::{Map, Value};

const MEBIBYTE: i128 = 1 << 20;

const FIRMWARE: [&str; 17] = [
    "bios_date",
    "bios_vendor",
    "bios_version",
    "board_asset_tag",
    "board_name",
    "board_serial",
    "board_vendor",
    "board_version",
    "chassis_asset_tag",
    "chassis_serial",
    "chassis_vendor",
    "chassis_version",
    "product_name",
    "product_serial",
    "product_uuid",
    "product_version",
    "sys_vendor",
];

/// The chassis types of the SMBIOS specification, from 0.
const FORM_FACTORS: &str = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,\
    Portable,Laptop,Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,\
    Main Server Chassis,Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,\
    Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,\
    Convertible,Detachable,IoT Gateway,Embedded PC,Mini PC,Stick PC";

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    if survey.system() != "Linux" {
        return from_sysctl(survey, facts);
    }
    processors(survey, facts);
    memory(survey, facts);
    firmware(survey, facts);
    storage::collect(survey, facts);
    facts.set("uptime_seconds", survey.line("/proc/uptime").and_then(|line| number(line.split('.').next()?)));
}

pub fn firmware_field<'a>(survey: &Survey<'a>, name: &str) -> Option<&'a str> {
    survey.line(&format!("/sys/devices/virtual/dmi/id/{name}"))
}

fn firmware(survey: &Survey<'_>, facts: &mut Map) {
    for name in FIRMWARE {
        facts.set(name.replace("sys_", "system_"), firmware_field(survey, name).unwrap_or("NA"));
    }
    let chassis = firmware_field(survey, "chassis_type").and_then(|code| code.parse().ok());
    facts.set("form_factor", chassis.and_then(|code| FORM_FACTORS.split(',').nth(code)).unwrap_or("NA"));
}

fn processors(survey: &Survey<'_>, facts: &mut Map) {
    let entries = survey.lines("/proc/cpuinfo").iter().filter_map(|line| line.split_once(':'));
    let entries = entries.map(|(key, value)| (key.trim(), value.trim()));
    let last = |name| entries.clone().filter(|(key, _)| *key == name).map(|(_, value)| value).next_back();
    let describing = ["processor", "Processor", "vendor_id", "Vendor", "model name", "cpu"];
    let threads = entries.clone().filter(|(key, _)| *key == "processor").count();
    let threads = last("# processors").and_then(number).unwrap_or(threads as i128);
    let sockets: IndexMap<_, _> =
        entries.clone().filter(|(key, _)| *key == "physical id").map(|(k, v)| (v, k)).collect();
    let cores = last("cpu cores").and_then(number).unwrap_or(1).max(1);
    let words = entries.clone().filter(|(key, _)| describing.contains(key)).map(|(_, value)| value);
    facts.set("processor", Value::list(words));
    facts.set("processor_count", if sockets.is_empty() { threads } else { sockets.len() as i128 });
    facts.set("processor_cores", cores);
    facts.set("processor_threads_per_core", (last("siblings").and_then(number).unwrap_or(1) / cores).max(1));
    facts.set("processor_vcpus", threads);
    let allowed = survey.setting("/proc/self/status", "Cpus_allowed_list").map(count_in_ranges);
    facts.set("processor_nproc", allowed.map_or(threads, |allowed| allowed.min(threads)));
    if let Some(flags) = last("flags") {
        facts.set("flags", Value::list(flags.split(' ')));
    }
}

/// How many numbers a list such as `0-3,8` holds.
fn count_in_ranges(list: &str) -> i128 {
    let span =
        |range: &str| range.split_once('-').and_then(|(low, high)| Some(number(high)? - number(low)? + 1));
    list.split(',').map(|range| span(range).unwrap_or(1)).sum()
}

fn memory(survey: &Survey<'_>, facts: &mut Map) {
    let size = |name| {
        let kibibytes =
            survey.setting("/proc/meminfo", name).and_then(|text| number(text.split(' ').next()?));
        kibibytes.unwrap_or_default() / 1024
    };
    let usage = |total: i128, free: i128| {
        Map::new().with("total", total).with("used", total - free).with("free", free)
    };
    for name in ["MemTotal", "MemFree", "SwapTotal", "SwapFree"] {
        facts.set(format!("{}_mb", name.to_lowercase()), size(name));
    }
    let mut without_cache = usage(size("MemTotal"), size("MemFree") + size("Cached") + size("Buffers"));
    without_cache.take("total");
    let memory = Map::new()
        .with("real", usage(size("MemTotal"), size("MemFree")))
        .with("nocache", without_cache)
        .with("swap", usage(size("SwapTotal"), size("SwapFree")).with("cached", size("SwapCached")));
    facts.set("memory_mb", memory);
}

/// macOS and the BSDs. Ansible leaves the processor counts as text there.
fn from_sysctl(survey: &Survey<'_>, facts: &mut Map) {
    let value = |name| setting(survey.section("sysctl").lines(), name);
    let total = value("hw.memsize").or_else(|| value("hw.physmem")).and_then(number).unwrap_or_default();
    let pages = |kind| {
        let count = setting(survey.section("pages").lines(), kind);
        count.and_then(|count| number(count.trim_end_matches('.'))).unwrap_or_default()
    };
    let used = (pages("Pages wired down") + pages("Pages active") + pages("Pages inactive")) * 4096;
    facts.set("model", value("hw.model"));
    facts.set("product_name", value("hw.model"));
    facts.set("osversion", value("kern.osversion"));
    facts.set("osrevision", value("kern.osrevision"));
    facts.set("processor", value("machdep.cpu.brand_string").or_else(|| value("hw.model")));
    facts.set("processor_cores", value("machdep.cpu.core_count").or_else(|| value("hw.physicalcpu")));
    facts.set("processor_vcpus", value("hw.logicalcpu").or_else(|| value("hw.ncpu")));
    facts.set("memtotal_mb", total / MEBIBYTE);
    facts.set("memfree_mb", (total - used) / MEBIBYTE);
    let booted = value("kern.boottime").and_then(|text| text.split([' ', ',']).find_map(number));
    if let Some((now, booted)) = number(survey.section("seconds")).zip(booted) {
        facts.set("uptime_seconds", now - booted);
    }
}

pub fn iscsi(survey: &Survey<'_>, facts: &mut Map) {
    facts.set(
        "iscsi_iqn",
        survey.setting("/etc/iscsi/initiatorname.iscsi", "InitiatorName").unwrap_or_default(),
    );
}

pub fn nvme(survey: &Survey<'_>, facts: &mut Map) {
    facts.set("hostnqn", survey.line("/etc/nvme/hostnqn").unwrap_or_default());
}

pub fn fibre_channel(survey: &Survey<'_>, facts: &mut Map) {
    let ports = survey.paths().filter(|path| path.starts_with("/sys/class/fc_host/"));
    facts.set(
        "fibre_channel_wwn",
        Value::list(ports.filter_map(|path| survey.line(path)?.strip_prefix("0x"))),
    );
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    fn counts(cpuinfo: &str) -> [Value; 4] {
        let text = output(&[("/proc/cpuinfo", cpuinfo)]);
        let mut facts = Map::new();
        processors(&Survey::parse(&text, "@"), &mut facts);
        ["count", "cores", "threads_per_core", "vcpus"]
            .map(|name| facts[&*format!("processor_{name}")].clone())
    }

    #[test]
    fn counts_sockets_cores_and_threads() {
        let thread =
            |n| format!("processor\t: {n}\nphysical id\t: {}\nsiblings\t: 4\ncpu cores\t: 2\n\n", n / 4);
        assert_eq!(counts(&(0..8).map(thread).collect::<String>()), [2, 2, 2, 8].map(Value::from));
        assert_eq!(counts("processor\t: 0\n\nprocessor\t: 1\n"), [2, 1, 1, 2].map(Value::from));
    }
}
