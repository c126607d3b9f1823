//! What `rplay galaxy install` puts where.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use super::{Galaxy, TOOLS, collections, files};
use crate::support::{Need, Project, Test, peer, test};

pub const TESTS: &[Test] = &[
    test!(installs_and_lists_as_ansible_galaxy_does)
        .needs(&[Need::Peer("ansible-2.21"), Need::Program("git")]),
    test!(goes_back_to_versions_that_fit_together).needs(TOOLS),
    test!(changes_installed_collections_only_when_told_to).needs(TOOLS),
    test!(changes_installed_roles_only_when_told_to).needs(TOOLS),
    test!(one_failure_installs_nothing).needs(TOOLS),
    test!(an_archive_stays_inside_its_folder).needs(TOOLS),
    test!(locates_a_bad_requirement).needs(TOOLS),
];

const GALAXY_YML: &str = "namespace: acme\nversion: 0.3.0\nreadme: README.md\nauthors: [Someone]\n";

/// Each path's mode and content, without the time of the install and the order of a folder's listing.
fn tree(project: &Project) -> BTreeMap<String, String> {
    let mut tree = BTreeMap::new();
    for entry in ["roles", "collections"]
        .into_iter()
        .flat_map(|top| walkdir::WalkDir::new(project.path(".ansible").join(top)))
    {
        let path = entry.expect("an entry").into_path();
        let name = path.strip_prefix(project.path("")).expect("a path in the project").display().to_string();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let is_built_here = name.contains("acme/from_git") || name.contains("acme/from_folder");
        let mut lines: Vec<_> = text.lines().filter(|line| !line.starts_with("install_date: ")).collect();
        if is_built_here && name.ends_with("FILES.json") {
            lines = lines.iter().map(|line| line.trim_end_matches(',')).collect();
            lines.sort_unstable();
        } else if is_built_here && name.ends_with("MANIFEST.json") {
            lines.retain(|line| !line.contains("chksum_sha256"));
        }
        let mode = path.symlink_metadata().expect("its mode").permissions().mode();
        tree.insert(name, format!("{mode:o} {:?} {}", path.read_link().ok(), lines.join("\n")));
    }
    tree
}

fn installs_and_lists_as_ansible_galaxy_does() {
    let galaxy = Galaxy::start("");
    for version in ["1.0.0", "1.9.0", "1.10.0", "1.11.0-rc.1", "2.0.0"] {
        galaxy.collection(&format!("acme.tools/{version}"), r#""acme.base": ">=1.0.0,!=1.2.0""#);
    }
    galaxy
        .collection("acme.base/1.1.0", "")
        .collection("acme.base/1.2.0", "")
        .collection("acme.by_url/1.0.0", "");
    galaxy.collection("acme.plain/1.0.0", "").collection("acme.needed/3.0.0", "");
    galaxy.file("collections/acme.plain/9.0.0/info.json", r#"{"requires_ansible": ">=3.0"}"#);
    galaxy
        .role("acme.web/1.9", "")
        .role("acme.web/1.2", "")
        .role("acme.web/1.10", "common, {role: acme.db, port: 1}");
    galaxy.role("acme.db/v1", "").role("acme.old/1.0", "").role("acme.old/2.0", "").role("acme.packed/1", "");
    galaxy
        .file("role/meta/main.yml", "galaxy_info: {}\n")
        .file("role/.gitattributes", "docs export-ignore\n");
    galaxy.file("role/docs/a.md", "").file("role/files/run", "").file("role/tasks/main.yml", "[]");
    let built = "name: from_git\ndependencies: {acme.needed: '*'}\nbuild_ignore: ['*.log']\nlicense: MIT\n";
    galaxy.file("many/one/galaxy.yml", &format!("{GALAXY_YML}{built}")).file("many/one/docs/a.log", "");
    galaxy.file("many/one/plugins/modules/a.py", "pass").file("many/one/tests/output/junk", "");
    galaxy
        .file("folder/galaxy.yml", &format!("{GALAXY_YML}name: from_folder\n"))
        .file("folder/README.md", "");
    let odd_files = "for at in collections/acme.tools/1.10.0 roles/acme.web/1.10 role many/one; do
        (cd $at && mkdir -p bin empty && echo true >bin/go && chmod 775 bin/go && ln -s bin/go go && ln -s bin sbin)
    done";
    galaxy.store.shell(odd_files).succeeds();
    let (role, many) = (galaxy.commit("role", "v1"), galaxy.commit("many", "v1"));
    galaxy.file("role/tasks/main.yml", "[later]").commit("role", "v2");
    let (url, folder) = (&galaxy.url, galaxy.store.path("folder").display().to_string());
    let requirements = format!(
        "roles:
  - name: acme.web
  - {{src: acme.old, version: '1.0', name: renamed}}
  - {{src: '{role}', scm: git, version: v1}}
  - {{src: 'git+{role}', name: newest}}
  - {{src: '{url}/files/roles/acme.packed/1.tar.gz', name: packed}}
collections:
  - acme.plain
  - {{name: acme.tools, version: '>=1.0.0,<2.0.0'}}
  - name: {url}/files/acme.by_url/1.0.0.tar.gz
  - {{name: '{many}', type: git, version: v1}}
  - {{source: '{folder}', type: dir}}
"
    );
    let [theirs, ours] = [(); 2].map(|()| galaxy.project().file("requirements.yml", &requirements));
    let real = peer("ansible-2.21").join("ansible-galaxy").display().to_string();
    theirs.shell(&format!("{real} install -r requirements.yml")).succeeds();
    ours.shell("ln -s \"$RPLAY\" ansible-galaxy && ./ansible-galaxy install -r requirements.yml").succeeds();
    let (expected, found) = (tree(&theirs), tree(&ours));
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()));
    for (name, content) in &expected {
        assert_eq!(&found[name], content, "{name}");
    }
    assert!(collections(&ours).ends_with("acme.plain:1.0.0 acme.tools:1.10.0"));
    for list in ["collection list", "collection list --format json", "role list | sort"] {
        let real = ours.shell(&format!("{real} {list}")).succeeds().stdout;
        assert_eq!(ours.shell(&format!("./ansible-galaxy {list}")).succeeds().stdout, real);
    }
}

fn goes_back_to_versions_that_fit_together() {
    let galaxy = Galaxy::start("");
    galaxy
        .collection("acme.app/2.0.0", r#""acme.lib": ">=2.0.0""#)
        .collection("acme.app/1.0.0", r#""acme.lib": "*""#);
    galaxy.collection("acme.old/1.0.0", r#""acme.lib": "<2.0.0""#);
    galaxy.collection("acme.lib/1.0.0", "").collection("acme.lib/2.0.0", "");
    galaxy.collection("acme.other/1.0.0", "").collection("acme.other/2.0.0", "");
    let project = galaxy.project();
    project
        .rplay("galaxy collection install acme.app:2.0.0 acme.other acme.old")
        .exits(1)
        .complains("no version of acme.lib meets the requirements")
        .complains("acme.app:2.0.0 asks for acme.lib:>=2.0.0")
        .complains("acme.old:1.0.0 asks for acme.lib:<2.0.0");
    assert!(!galaxy.requests().contains("other/versions/1.0.0"), "it has no part in the conflict");
    project.rplay("galaxy collection install acme.app acme.other acme.old").succeeds();
    assert_eq!(collections(&project), "acme.app:1.0.0 acme.lib:1.0.0 acme.old:1.0.0 acme.other:2.0.0");
}

fn changes_installed_collections_only_when_told_to() {
    let galaxy = Galaxy::start("");
    galaxy.collection("acme.app/1.0.0", r#""acme.lib": "*""#).collection("acme.lib/1.0.0", "");
    let project = galaxy.project();
    let install = |arguments: &str| {
        project.rplay(&format!("galaxy collection install {arguments}")).succeeds();
        collections(&project)
    };
    assert_eq!(install("acme.app --no-deps"), "acme.app:1.0.0");
    assert_eq!(install("acme.app"), "acme.app:1.0.0 acme.lib:1.0.0");
    galaxy.collection("acme.app/2.0.0", r#""acme.lib": "*""#).collection("acme.lib/2.0.0", "");
    galaxy.collection("acme.lib/3.0.0-beta", "").requests();
    project.rplay("galaxy collection install acme.app").succeeds().prints("Nothing to do");
    project.rplay("galaxy collection install acme.app:2.0.0 --offline").exits(1).complains("--offline");
    assert_eq!(galaxy.requests(), "");
    assert_eq!(install("acme.app --force"), "acme.app:2.0.0 acme.lib:1.0.0");
    assert_eq!(install("acme.app -U"), "acme.app:2.0.0 acme.lib:2.0.0");
    assert_eq!(install("acme.app --force-with-deps --pre"), "acme.app:2.0.0 acme.lib:3.0.0-beta");
    assert_eq!(install("'acme.app:<2'"), "acme.app:1.0.0 acme.lib:3.0.0-beta");
    let entries = project.shell("ls -A .ansible/collections/ansible_collections").stdout;
    assert_eq!(entries, "acme\nacme.app-1.0.0.info\nacme.lib-3.0.0-beta.info\n");
    project.rplay("galaxy collection install acme.app -f -p here").succeeds();
    assert_eq!(project.read("here/ansible_collections/acme/app/README.md"), "acme.app/2.0.0");
}

fn changes_installed_roles_only_when_told_to() {
    let galaxy = Galaxy::start("");
    galaxy.role("acme.web/1.0", "acme.tools.inner").role("acme.web/2.0", "");
    let project = galaxy.project().file("roles/mine/tasks/main.yml", "mine").file("source/meta/main.yml", "");
    let version = || project.rplay("galaxy role list acme.web -p roles").succeeds();
    project.rplay("galaxy role install acme.web,1.0 -p roles").succeeds().complains("collection acme.tools");
    project.rplay("galaxy install acme.web,1.0 -p roles").succeeds().prints("is already installed");
    project.rplay("galaxy install acme.web,2.0 -p roles").succeeds().complains("use --force");
    project.rplay("galaxy install acme.web,3.0 -fp roles").exits(1).complains("its newest are 2.0, 1.0");
    version().prints("- acme.web, 1.0");
    project.rplay("galaxy -vv install acme.web -fp roles").succeeds();
    version().prints("- acme.web, 2.0");
    project.rplay("galaxy install acme.web,2.0,mine -p roles").exits(1).complains("exists already");
    project.rplay("galaxy install acme.web,2.0,mine -fp roles").exits(1).complains("does not hold a role");
    assert_eq!(project.read("roles/mine/tasks/main.yml"), "mine");
    project.rplay("galaxy install ./source -p roles").succeeds();
    assert!(project.path("roles/source/meta/main.yml").exists());
}

fn one_failure_installs_nothing() {
    let galaxy = Galaxy::start("");
    galaxy.role("acme.web/1.0", "").collection("acme.good/1.0.0", "").collection("acme.bad/1.0.0", "");
    let project = galaxy.project().file("all.yml", "{roles: [acme.web], collections: [acme.good, acme.bad]}");
    project.rplay("galaxy collection install acme.bad").succeeds();
    let before = files(&project, ".ansible");
    galaxy.file("collections/acme.bad/2.0.0/info.json", r#"{"sha256": "00"}"#);
    project.rplay("galaxy install -fr all.yml").exits(1).complains("acme.bad:2.0.0").complains("checksum");
    assert_eq!(files(&project, ".ansible"), before);
    project
        .rplay("galaxy install -fir all.yml")
        .succeeds()
        .complains("checksum")
        .prints("acme.web (1.0) was");
    assert_eq!(collections(&project), "acme.bad:1.0.0 acme.good:1.0.0");
}

fn an_archive_stays_inside_its_folder() {
    let pack = r#"
        import io, json, sys, tarfile
        with tarfile.open("bad.tar.gz", "w:gz") as archive:
            about = {"collection_info": {"namespace": "acme", "name": "bad", "version": "1.0.0"}}
            files = {"files": [{"name": name, "ftype": "file", "chksum_sha256": "00"} for name in sys.argv[2:]]}
            for name, content in {"meta/main.yml": {}, "MANIFEST.json": about, "FILES.json": files}.items():
                member = tarfile.TarInfo(name)
                member.size = len(json.dumps(content))
                archive.addfile(member, io.BytesIO(json.dumps(content).encode()))
            for name, _, target in (word.partition("=") for word in sys.argv[1].split()):
                member = tarfile.TarInfo(name)
                if target:
                    member.type = tarfile.LNKTYPE if name == "hard" else tarfile.SYMTYPE
                    member.linkname = target
                archive.addfile(member)
    "#;
    let galaxy = Galaxy::start("");
    let project = galaxy.project().file("pack.py", pack).file("outside/kept", "kept");
    let cases = [
        "../../../../outside/new",
        "$PWD/outside/new",
        "out=$PWD/outside out/new",
        "out=../../../../outside out/kept",
        "out=$PWD/outside/kept out",
        "hard=$PWD/outside/kept hard",
        "meta/top=.. sly=meta/top/..",
    ];
    for members in cases {
        project.shell(&format!("python3 pack.py \"{members}\"")).succeeds();
        for kind in ["role", "collection"] {
            project
                .rplay(&format!("galaxy {kind} install ./bad.tar.gz"))
                .exits(1)
                .complains("Nothing was installed");
        }
        assert_eq!(files(&project, ".ansible outside"), "outside/kept\n", "{members}");
        assert_eq!(project.read("outside/kept"), "kept", "{members}");
    }
    for (listed, complaint) in
        [("../kept", "leads outside"), ("plain", "checksum"), ("absent", "cannot read")]
    {
        project.shell(&format!("python3 pack.py plain {listed}")).succeeds();
        project.rplay("galaxy collection install ./bad.tar.gz").exits(1).complains(complaint);
    }
    project.shell("python3 pack.py 'plain hard=plain'").succeeds();
    project.rplay("galaxy role install ./bad.tar.gz").succeeds();
    project.rplay("galaxy collection install ./bad.tar.gz").succeeds();
    project.rplay("galaxy collection install ./pack.py").exits(1).complains("archive");
}

fn locates_a_bad_requirement() {
    let galaxy = Galaxy::start("");
    galaxy.collection("acme.tools/1.0.0", "");
    let cases = [
        ("collections:\n  - name: acme.tools\n    version: newest", "r.yml:2", "not a range"),
        ("collections:\n  - name: acme.tools\n    version: '>1'", "r.yml:2", "its newest versions are 1.0.0"),
        ("collections:\n  - acme.tools\n  - acme.none", "r.yml:3", "acme.none was not found"),
        ("collections:\n  - {name: acme.tools, signatures: [a]}", "r.yml:2", "signatures"),
        ("roles: []\ncolections: []", "r.yml:2", "did you mean `collections`"),
        ("- version: 1", "r.yml:1", "needs a `name`"),
        ("- include: r.yml", "r.yml:1", "include each other"),
        ("\n\n- {src: 'git+file:///none', version: --help}", "r.yml:2", "not a branch"),
    ];
    for (text, place, complaint) in cases {
        galaxy
            .project()
            .file("r.yml", text)
            .rplay("galaxy install -r r.yml")
            .exits(1)
            .complains(place)
            .complains(complaint);
    }
    let saved_on_windows = "\u{feff}---\r\ncollections:\r\n  - acme.tools\r\n";
    galaxy
        .project()
        .file("r.yml", saved_on_windows)
        .rplay("galaxy install -r r.yml")
        .succeeds()
        .prints("acme.tools:1.0.0");
}
