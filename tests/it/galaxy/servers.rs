//! Several servers, their logins, certificates and proxies.

use super::{Galaxy, TOOLS, collections};
use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(each_server_gets_only_its_own_login).needs(TOOLS),
    test!(a_token_does_not_follow_a_download_elsewhere).needs(TOOLS),
    test!(passes_over_a_server_that_fails).needs(TOOLS),
    test!(no_login_is_shown_or_stored).needs(TOOLS),
    test!(checks_certificates).needs(&[Need::Program("python3"), Need::Program("openssl")]),
    test!(goes_through_the_proxy_of_the_scheme).needs(TOOLS),
];

fn each_server_gets_only_its_own_login() {
    let logins = ["Token s3cret", "Basic bWU6cHc=", "Bearer for-offline"];
    let [hub, basic, sso] = logins.map(|login| Galaxy::start(&format!("--busy 1 --authorization '{login}'")));
    let open = Galaxy::start("");
    hub.collection("acme.one/1.0.0", r#""acme.two": "*""#).collection("acme.four/9.0.0", "");
    basic.collection("acme.two/1.0.0", "").collection("acme.one/1.0.0", "").role("acme.web/1", "");
    sso.collection("acme.three/1.0.0", "");
    open.collection("acme.four/1.0.0", "");
    let settings = format!(
        "[galaxy]\nserver_list = hub, basic, sso\n[galaxy_server.hub]\nurl = {}/api/\n\
         [galaxy_server.basic]\nurl = {}\nusername = me\npassword = pw\n\
         [galaxy_server.sso]\nurl = {url}\nauth_url = {url}/login\ntoken = offline\n",
        hub.url,
        basic.url,
        url = sso.url
    );
    let wanted =
        format!("acme.one, {{name: acme.three, source: sso}}, {{name: acme.four, source: '{}'}}", open.url);
    let project =
        open.project().file("ansible.cfg", &settings).env("ANSIBLE_GALAXY_SERVER_HUB_TOKEN", "s3cret");
    let project = project.file("r.yml", &format!("{{roles: [acme.web], collections: [{wanted}]}}"));
    project.rplay("galaxy install -r r.yml --token other").succeeds();
    assert_eq!(collections(&project), "acme.four:1.0.0 acme.one:1.0.0 acme.three:1.0.0 acme.two:1.0.0");
    for (server, login) in [hub, basic, sso, open].iter().zip(logins.into_iter().chain(["None"])) {
        let requests = server.requests();
        assert!(
            requests.lines().all(|line| line.ends_with(login) || line == "POST /login None"),
            "{requests}"
        );
    }
}

fn a_token_does_not_follow_a_download_elsewhere() {
    for way in ["--downloads", "--redirect"] {
        let storage = Galaxy::start("");
        let galaxy = Galaxy::start(&format!("--authorization 'Token s3cret' {way} {}", storage.url));
        storage.collection("acme.one/1.0.0", "").role("acme.web/1", "");
        // The checksum covers the files' times.
        galaxy.store.shell(&format!("cp -a {}/*s .", storage.store.path("").display())).succeeds();
        let project = galaxy.project().file(".ansible/galaxy_token", "token: s3cret");
        let project = project.file("r.yml", "{roles: [acme.web], collections: [acme.one]}");
        project.rplay("galaxy install -r r.yml").succeeds().never_says("s3cret");
        let expected = "GET /files/roles/acme.web/1.tar.gz None\nGET /files/acme.one/1.0.0.tar.gz None\n";
        assert_eq!(storage.requests(), expected);
    }
}

fn passes_over_a_server_that_fails() {
    let (closed, open) = (Galaxy::start("--authorization other"), Galaxy::start(""));
    open.collection("acme.one/1.0.0", "");
    let project = open.project().env("ANSIBLE_GALAXY_SERVER_LIST", "a,b");
    let project =
        project.env("ANSIBLE_GALAXY_SERVER_A_URL", &closed.url).env("ANSIBLE_GALAXY_SERVER_B_URL", &open.url);
    project.rplay("galaxy collection install acme.one").succeeds().complains("401");
    project.rplay("galaxy collection install acme.two").exits(1).complains("401").never_says("was not found");
}

fn no_login_is_shown_or_stored() {
    let galaxy = Galaxy::start("--authorization 'Basic bWU6czNjcmV0'");
    galaxy.collection("acme.one/1.0.0", "");
    let url = galaxy.url.replace("://", "://me:s3cret@");
    let project =
        galaxy.project().file("r.yml", &format!("- src: git+{url}/a.git\n- src: {url}/b.tar.gz?key=s3cret"));
    project
        .rplay("galaxy collection install acme.one --token s3cret")
        .exits(1)
        .complains("401")
        .never_says("s3cret");
    project
        .rplay("galaxy install -r r.yml")
        .exits(1)
        .complains("r.yml:1")
        .complains("r.yml:2")
        .never_says("s3cret");
    project.rplay(&format!("galaxy collection install acme.one -s {url}")).succeeds().never_says("s3cret");
    project.shell("grep -r s3cret .ansible").exits(1);
}

fn checks_certificates() {
    let keys = Project::new();
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let script = format!(
        "{request} -subj /CN=authority -keyout ca.key -out ca.pem &&
        {request} -subj /CN=server -keyout key.pem -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE && cat key.pem >>server.pem"
    );
    keys.shell(&script).succeeds();
    let galaxy = Galaxy::start(&format!("--certificate {}", keys.path("server.pem").display()));
    galaxy.collection("acme.one/1.0.0", "");
    galaxy.project().rplay("galaxy collection install acme.one").exits(1).complains("certificate");
    galaxy.project().rplay("galaxy collection install acme.one --ignore-certs").succeeds();
    // macOS asks its keychain, and not this variable.
    if cfg!(target_os = "linux") {
        galaxy
            .project()
            .env("SSL_CERT_FILE", keys.path("ca.pem"))
            .rplay("galaxy collection install acme.one")
            .succeeds();
    }
}

fn goes_through_the_proxy_of_the_scheme() {
    let (galaxy, proxy) = (Galaxy::start(""), Galaxy::start(""));
    galaxy.collection("acme.one/1.0.0", "");
    proxy.collection("acme.one/2.0.0", "");
    let install = |project: Project| {
        project.rplay("galaxy collection install acme.one").succeeds();
        collections(&project)
    };
    assert_eq!(install(galaxy.project().env("http_proxy", &proxy.url)), "acme.one:2.0.0");
    assert_eq!(install(galaxy.project().env("HTTPS_PROXY", &proxy.url)), "acme.one:1.0.0");
    assert_eq!(
        install(galaxy.project().env("http_proxy", &proxy.url).env("no_proxy", "127.0.0.1")),
        "acme.one:1.0.0"
    );
}
