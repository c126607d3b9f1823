//! Reads what `update-alternatives --display` prints, on Debian and on Red Hat systems.

use crate::value::{Map, Value};

/// All that is registered under one name.
#[derive(Debug, Default, PartialEq)]
pub struct Group {
    pub is_manual: bool,
    /// Red Hat's program does not show it.
    pub link: Option<String>,
    /// Where the link leads now.
    pub current: Option<String>,
    pub alternatives: Vec<Alternative>,
}

#[derive(Debug, PartialEq)]
pub struct Alternative {
    pub path: String,
    pub family: Option<String>,
    pub priority: i64,
    pub followers: Vec<Follower>,
}

/// A link that is switched together with the main one.
#[derive(Clone, Debug, PartialEq)]
pub struct Follower {
    pub name: String,
    pub path: String,
    /// Red Hat's program does not show it.
    pub link: Option<String>,
}

impl Follower {
    pub fn matches(&self, wanted: &Self) -> bool {
        self.name == wanted.name
            && self.path == wanted.path
            && (self.link.is_none() || self.link == wanted.link)
    }

    pub fn to_value(&self) -> Value {
        Map::new().with("name", &self.name).with("path", &self.path).with("link", self.link.as_ref()).into()
    }
}

impl Group {
    pub fn parse(display: &str) -> Self {
        let mut lines = display.lines().map(str::trim);
        let heading = lines.next().unwrap_or_default();
        let is_manual = heading.ends_with(" - manual mode") || heading.ends_with(" - status is manual.");
        let mut group = Self { is_manual, ..Self::default() };
        let mut links = Vec::new();
        for line in lines {
            let follower = line.strip_prefix("slave ").or_else(|| line.strip_prefix("follower "));
            if let Some(path) = line.strip_prefix("link currently points to ") {
                group.current = Some(path.into());
            } else if let Some(rest) = line.strip_prefix("link ") {
                // The name is one word, unlike in "link best version is".
                if let Some(link) = rest.split_once(' ').and_then(|(_, rest)| rest.strip_prefix("is ")) {
                    group.link = Some(link.into());
                }
            } else if let Some((name, rest)) = follower.and_then(|rest| rest.split_once(' ')) {
                match (name.strip_suffix(':'), group.alternatives.last_mut()) {
                    (Some(_), _) if rest == "(null)" => {}
                    (Some(name), Some(alternative)) => {
                        let link = links
                            .iter()
                            .find(|(known, _)| *known == name)
                            .map(|(_, link)| String::from(*link));
                        alternative.followers.push(Follower { name: name.into(), path: rest.into(), link });
                    }
                    _ => links.extend(rest.strip_prefix("is ").map(|link| (name, link))),
                }
            } else {
                group.alternatives.extend(Alternative::parse(line));
            }
        }
        group
    }

    pub fn find(&self, path: &str) -> Option<&Alternative> {
        self.alternatives.iter().find(|alternative| alternative.path == path)
    }
}

impl Alternative {
    /// Reads `PATH - [family NAME ]priority NUMBER`.
    fn parse(line: &str) -> Option<Self> {
        let (path, rest) = line.rsplit_once(" - ")?;
        let (family, priority) = rest.rsplit_once("priority ")?;
        let family = family.strip_prefix("family ").map(|family| family.trim().into());
        Some(Self { path: path.into(), family, priority: priority.parse().ok()?, followers: Vec::new() })
    }
}
