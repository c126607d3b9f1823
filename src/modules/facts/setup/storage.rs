//! Facts about Linux's mounts, block devices and logical volumes.

use indexmap::IndexSet;

use super::survey::{Survey, number, number_or_text};
use crate::value::{Map, Value};

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    let links = Links::read(survey);
    facts.set(
        "mounts",
        Value::list(survey.lines("/proc/mounts").iter().filter_map(|line| mount(survey, line, &links))),
    );
    let devices: Map = names_below(survey, "/sys/block")
        .into_iter()
        .map(|name| (name, device(survey, name, &links)))
        .collect();
    facts.set("devices", devices);
    facts.set("device_links", links.by_kind());
    facts.set("lvm", logical_volumes(survey));
}

/// The folders directly below `folder` that have a `size` file.
fn names_below<'a>(survey: &Survey<'a>, folder: &str) -> IndexSet<&'a str> {
    let name = |path: &'a str| path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix("/size");
    survey.paths().filter_map(name).filter(|name| !name.contains('/')).collect()
}

/// The other names of devices: kind, device and name.
struct Links<'a>(Vec<(&'static str, &'a str, &'a str)>);

impl<'a> Links<'a> {
    const KINDS: [&'static str; 4] = ["ids", "uuids", "labels", "masters"];

    fn read(survey: &Survey<'a>) -> Self {
        let mut links = Vec::new();
        let mut kind = "ids";
        for line in survey.section("links").lines() {
            if let Some(folder) = line.strip_prefix("/dev/disk/by-") {
                kind = Self::KINDS
                    .into_iter()
                    .find(|kind| folder.starts_with(kind.trim_end_matches('s')))
                    .unwrap_or(kind);
            } else if let Some((link, target)) = line.split_once(" -> ") {
                links.extend(
                    target.rsplit('/').next().zip(link.rsplit(' ').next()).map(|(to, name)| (kind, to, name)),
                );
            }
        }
        for entry in survey.entries("/sys/block") {
            if let Some((path, holder)) = entry.split_once("/holders/") {
                links.extend(path.rsplit('/').next().map(|device| ("masters", device, holder)));
            }
        }
        Self(links)
    }

    fn names(&self, kind: &str, device: &str) -> Vec<&'a str> {
        self.0.iter().filter(|link| (link.0, link.1) == (kind, device)).map(|link| link.2).collect()
    }

    fn of(&self, device: &str) -> Map {
        Self::KINDS.into_iter().map(|kind| (kind, Value::list(self.names(kind, device)))).collect()
    }

    fn by_kind(&self) -> Map {
        let devices = |kind| {
            let linked = self.0.iter().filter(|link| link.0 == kind);
            linked.map(|link| (link.1, Value::list(self.names(kind, link.1)))).collect::<Map>()
        };
        Self::KINDS.into_iter().map(|kind| (kind, devices(kind))).collect()
    }

    fn uuid(&self, path: &str) -> Option<&'a str> {
        let name = path.rsplit('/').next()?;
        let mapped = self.0.iter().find(|link| link.2.strip_prefix("dm-name-") == Some(name));
        self.names("uuids", mapped.map_or(name, |link| link.1)).first().copied()
    }
}

fn unescape(field: &str) -> String {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

fn mount(survey: &Survey<'_>, line: &str, links: &Links<'_>) -> Option<Map> {
    let fields: Vec<_> = line.split(' ').map(unescape).collect();
    let [device, point, kind, options, dump, pass] = &fields[..] else { return None };
    if kind == "none" || !(device.starts_with(['/', '\\']) || device.contains(":/")) {
        return None;
    }
    let mut mount = Map::new()
        .with("mount", point)
        .with("device", device)
        .with("fstype", kind)
        .with("options", options)
        .with("dump", number_or_text(dump))
        .with("passno", number_or_text(pass));
    mount.update(&survey.section("sizes").lines().find_map(|line| usage(line, point)).unwrap_or_default());
    Some(mount.with("uuid", links.uuid(device).unwrap_or("N/A")))
}

fn usage(line: &str, point: &str) -> Option<Map> {
    let numbers: Vec<_> =
        line.strip_suffix(point)?.strip_suffix(' ')?.split(' ').map(number).collect::<Option<_>>()?;
    let [unit, block_size, blocks, free_blocks, inodes, free_inodes] = numbers[..] else { return None };
    let fields = [
        ("size_total", unit * blocks),
        ("size_available", unit * free_blocks),
        ("block_size", block_size),
        ("block_total", blocks),
        ("block_available", free_blocks),
        ("block_used", blocks - free_blocks),
        ("inode_total", inodes),
        ("inode_available", free_inodes),
        ("inode_used", inodes - free_inodes),
    ];
    Some(fields.into_iter().collect())
}

fn device(survey: &Survey<'_>, name: &str, links: &Links<'_>) -> Map {
    let folder = format!("/sys/block/{name}");
    let file = |path: &str| survey.line(&format!("{folder}/{path}"));
    let sector_size = file("queue/logical_block_size").unwrap_or("512");
    // The kernel counts in units of 512 bytes, whatever the disk's own sectors are.
    let common = |name: &str, size: Option<&str>, sector_size: Option<i128>| {
        let bytes = size.and_then(number).unwrap_or_default() * 512;
        Map::new()
            .with("links", links.of(name))
            .with("holders", Value::list(links.names("masters", name)))
            .with("sectors", sector_size.and_then(|size| bytes.checked_div(size)))
            .with("size", readable_size(bytes))
    };
    let partition = |name: &str| {
        common(name, file(&format!("{name}/size")), Some(512))
            .with("start", file(&format!("{name}/start")))
            .with("sectorsize", 512)
            .with("uuid", links.uuid(name))
    };
    let partitions: Map =
        names_below(survey, &folder).into_iter().map(|name| (name, partition(name))).collect();
    let scheduler = file("queue/scheduler").and_then(|line| Some(line.split_once('[')?.1.split_once(']')?.0));
    let mut device = common(name, file("size"), number(sector_size));
    for field in ["vendor", "model", "sas_address", "sas_device_handle"] {
        device.set(field, file(&format!("device/{field}")));
    }
    if let Some(serial) = file("device/serial") {
        device.set("serial", serial);
    }
    if let Some(wwn) = links.names("ids", name).into_iter().find_map(|id| id.strip_prefix("wwn-")) {
        device.set("wwn", wwn);
    }
    let discard = match file("queue/discard_max_hw_bytes") {
        Some("0") => Some("0"),
        _ => file("queue/discard_granularity"),
    };
    device
        .with("virtual", 1)
        .with("removable", file("removable"))
        .with("support_discard", discard)
        .with("partitions", partitions)
        .with("rotational", file("queue/rotational"))
        .with("scheduler_mode", scheduler.unwrap_or_default())
        .with("sectorsize", sector_size)
        .with("host", "")
}

fn readable_size(bytes: i128) -> String {
    let units = [("PB", 50), ("TB", 40), ("GB", 30), ("MB", 20), ("KB", 10)];
    let (unit, shift) = units.into_iter().find(|(_, shift)| bytes >= 1 << shift).unwrap_or(("Bytes", 0));
    format!("{:.2} {unit}", bytes as f64 / (1_u64 << shift) as f64)
}

fn logical_volumes(survey: &Survey<'_>) -> Value {
    if !survey.sections().any(|(name, _)| name == "vgs") {
        return "N/A".into();
    }
    let table = |section, columns: &[&str]| {
        let row = |line: &str| {
            let mut cells = line.trim().split(',');
            (Value::from(cells.next()), columns.iter().copied().zip(cells).collect::<Map>())
        };
        survey.section(section).lines().map(row).collect::<Map>()
    };
    Map::new()
        .with("vgs", table("vgs", &["num_pvs", "num_lvs", "size_g", "free_g"]))
        .with("lvs", table("lvs", &["vg", "size_g"]))
        .with("pvs", table("pvs", &["vg", "size_g", "free_g"]))
        .into()
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    #[test]
    fn describes_a_disk_with_large_sectors() {
        let text = output(&[
            ("links", "/dev/disk/by-id/:\nlrwxrwxrwx 1 root root 9 Jan 1 00:00 wwn-0x50 -> ../../sda"),
            ("/sys/block/sda/size", "4194304"),
            ("/sys/block/sda/queue/logical_block_size", "4096"),
            ("/sys/block/sda/device/serial", "S1  "),
        ]);
        let mut facts = Map::new();
        collect(&Survey::parse(&text, "@"), &mut facts);
        let disk = facts["devices"].get("sda").unwrap();
        let fields = ["sectors", "size", "serial", "wwn"].map(|name| disk.get(name).unwrap().to_string());
        assert_eq!(fields, ["524288", "2.00 GB", "S1", "0x50"]);
    }

    #[test]
    fn joins_mounts_to_their_sizes_and_devices() {
        let text = output(&[
            ("/proc/mounts", "proc /proc proc rw 0 0\n/dev/sda1 /my\\040disk ext4 rw 0 0"),
            ("sizes", "4096 4096 10 4 100 90 /my disk"),
            (
                "links",
                "/dev/disk/by-uuid/:\ntotal 0\nlrwxrwxrwx 1 root root 10 Jan 1 00:00 ab-12 -> ../../sda1",
            ),
            ("/sys/block/sda/size", "4194304"),
            ("/sys/block/sda/sda1/size", "2048"),
        ]);
        let mut facts = Map::new();
        collect(&Survey::parse(&text, "@"), &mut facts);
        let [mount] = facts["mounts"].one_or_many() else { panic!("{:?}", facts["mounts"]) };
        assert_eq!(mount.get("size_available"), Some(&16384.into()));
        assert_eq!(mount.get("uuid"), Some(&"ab-12".into()));
        let disk = facts["devices"].get("sda").unwrap();
        assert_eq!(disk.get("size"), Some(&"2.00 GB".into()));
        assert_eq!(disk.get("partitions").unwrap().get("sda1").unwrap().get("size"), Some(&"1.00 MB".into()));
    }
}
