//! What a run's tasks have read through `hostvars`, once for all the hosts of a task.
//!
//! Often every host reads all the others, as for `/etc/hosts`. A task then has only the numbers of its reads, in ranges.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::reads::is_same_definition;
use crate::value::Value;

#[derive(Clone)]
pub struct HostvarsRead {
    pub host: Arc<str>,
    /// The host had failed, and so lacked what its remaining tasks would set.
    pub has_failed: bool,
    pub name: Arc<str>,
    /// As in `VariableRead`. Of a host that has failed, it is what tasks have set.
    pub definition: Option<Value>,
}

#[derive(Default)]
pub struct HostvarsReads(Mutex<Table>);

#[derive(Default)]
struct Table {
    reads: Vec<HostvarsRead>,
    names: HashMap<Arc<str>, usize>,
    /// By the task, the address of the host's name, which the read keeps alive, and the number of the variable's.
    latest: HashMap<(u64, usize, usize, bool), usize>,
}

impl HostvarsReads {
    /// Adds the read's number to `own`, which are those of one host's turn at `task`.
    pub(super) fn note(
        &self,
        task: u64,
        own: &mut Vec<Range<usize>>,
        (host, has_failed): (&Arc<str>, bool),
        name: &str,
        definition: Option<Cow<'_, Value>>,
    ) {
        let table = &mut *self.0.lock();
        let is_same = |read: &HostvarsRead| {
            Arc::ptr_eq(&read.host, host)
                && (read.has_failed, &*read.name) == (has_failed, name)
                && is_same_definition(read.definition.as_ref(), definition.as_deref())
        };
        // Hosts mostly read in the same order, which spares the tables.
        if let Some(last) = own.last_mut().filter(|last| table.reads.get(last.end).is_some_and(is_same)) {
            last.end += 1;
            return;
        }
        if !table.names.contains_key(name) {
            table.names.insert(name.into(), table.names.len());
        }
        let Some((name, number)) = table.names.get_key_value(name) else { return };
        let latest =
            table.latest.entry((task, Arc::as_ptr(host).addr(), *number, has_failed)).or_insert(usize::MAX);
        if !table.reads.get(*latest).is_some_and(is_same) {
            *latest = table.reads.len();
            let definition = definition.map(Cow::into_owned);
            table.reads.push(HostvarsRead {
                host: Arc::clone(host),
                has_failed,
                name: Arc::clone(name),
                definition,
            });
        }
        match own.last_mut() {
            Some(last) if last.end == *latest => last.end += 1,
            Some(last) if last.contains(latest) => {}
            _ => own.push(*latest..*latest + 1),
        }
    }

    pub fn of(&self, ranges: &[Range<usize>]) -> Vec<HostvarsRead> {
        let table = self.0.lock();
        ranges.iter().filter_map(|range| table.reads.get(range.clone())).flatten().cloned().collect()
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        size_of_val(self.0.lock().reads.as_slice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_that_read_all_the_others_share_their_reads() {
        let (all, hosts) = (HostvarsReads::default(), ["a", "b", "c", "d"].map(Arc::<str>::from));
        let read_by = |reader: &str, offset: i32| {
            let mut own = Vec::new();
            for (number, host) in (offset..).zip(&hosts).filter(|(_, host)| &***host != reader) {
                (0..2)
                    .for_each(|_| all.note(1, &mut own, (host, false), "n", Some(Cow::Owned(number.into()))));
            }
            own
        };
        let shown = |own: &[_]| Value::list(all.of(own).into_iter().map(|read| read.definition)).to_string();
        let (whole, without_b, changed) = (read_by("", 0), read_by("b", 0), read_by("b", 5));
        assert_eq!((whole.len(), &without_b[..]), (1, &[0..1, 2..4][..]));
        assert_eq!(
            [shown(&whole), shown(&without_b), shown(&changed)],
            ["[0, 1, 2, 3]", "[0, 2, 3]", "[5, 7, 8]"]
        );
    }
}
