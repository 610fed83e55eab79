//! `login`, `logout` and `license`, against a server that follows Lemon Squeezy's License API.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::assert_holds;
use super::loopback::{Loopback, Received, Reply};
use crate::support::Project;

const KEY: &str = "38b1460a-0000-4067-a91d-77b872934d51";

#[derive(Default)]
struct Shop {
    instances: Vec<String>,
    is_down: bool,
}

fn field<'r>(request: &'r Received, name: &str) -> Option<&'r str> {
    request.body.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

impl Shop {
    fn answer(&mut self, request: &Received, serial: usize) -> Reply {
        if self.is_down {
            return Reply::text(503, "<html>Down");
        }
        let is_form = request.header("content-type") == Some("application/x-www-form-urlencoded");
        if !is_form || request.header("accept") != Some("application/json") {
            return Reply::json(422, json!({"error": "wrong headers"}));
        }
        let flag = match request.path.as_str() {
            "/v1/licenses/activate" => "activated",
            "/v1/licenses/deactivate" => "deactivated",
            _ => "valid",
        };
        let held =
            self.instances.iter().position(|id| Some(id.as_str()) == field(request, "instance_id"));
        let (status, error, state) = match (field(request, "license_key"), flag, held) {
            (Some("expired"), ..) => (400, Some("This license key is expired."), "expired"),
            (Some(KEY), "activated", _) if self.instances.len() == 2 => {
                (400, Some("This license key has reached the activation limit."), "active")
            }
            (Some(KEY), "activated", _) => {
                self.instances.push(format!("instance-{serial}"));
                (200, None, "active")
            }
            (Some(KEY), _, Some(index)) => {
                (flag == "deactivated").then(|| self.instances.remove(index));
                (200, None, "active")
            }
            _ => return Reply::json(404, json!({flag: false, "error": "license_key not found."})),
        };
        let usage = self.instances.len();
        let details = json!({"status": state, "activation_limit": 2, "activation_usage": usage, "expires_at": "2099-01-24T14:15:07.000000Z"});
        Reply::json(
            status,
            json!({flag: error.is_none(), "error": error, "license_key": details, "instance": {"id": self.instances.last()}}),
        )
    }
}

fn open_shop() -> (Loopback, Arc<Mutex<Shop>>, String) {
    let shop = Arc::<Mutex<Shop>>::default();
    let shared = shop.clone();
    let server =
        Loopback::start(move |request, serial| shared.lock().unwrap().answer(request, serial));
    let login = format!("login {KEY} --server {}", server.url);
    (server, shop, login)
}

fn is_activated(machine: &Project) -> bool {
    machine.json("license")[0]["activated"] == true
}

#[test]
fn two_devices_activate_and_a_third_must_wait_for_a_logout() {
    let (server, _shop, login) = open_shop();
    let [first, second, third] = [(); 3].map(|()| Project::bare());
    assert_holds(&first.ok(&login), &["Activated", "1 of 2", "2099-01-24", "4d51"], &[KEY]);
    second.ok(&login);
    third.run(&login).fails(1, "activation limit.\nhint: if all its devices are in use");
    let calls = server.requests().len();
    assert_eq!([&first, &second, &third].map(is_activated), [true, true, false]);
    assert_eq!(server.requests().len(), calls);
    first.ok("logout");
    third.ok(&login);
    assert_eq!([&first, &third].map(is_activated), [false, true]);

    let request = &server.requests()[0];
    let name = field(request, "instance_name").unwrap();
    assert!(name.len() == 32 && name.bytes().all(|digit| digit.is_ascii_hexdigit()));
    assert_eq!(request.body, format!("license_key={KEY}&instance_name={name}"));
    assert_ne!(machine_uid::get().ok().as_deref(), Some(name));
}

#[test]
fn a_repeated_login_takes_no_second_slot_unless_the_first_was_freed() {
    let (server, shop, login) = open_shop();
    let machine = Project::bare();
    machine.ok(&login);
    assert_holds(&machine.ok(&login), &["already activated"], &[]);
    machine.run(&format!("login other --server {}", server.url)).fails(1, "`whydid logout` first");
    assert_eq!(shop.lock().unwrap().instances.drain(..).count(), 1);
    assert_holds(&machine.ok(&login), &["Activated"], &[]);
    assert_eq!(shop.lock().unwrap().instances.drain(..).count(), 1);
    machine.ok("logout");
    assert!(!is_activated(&machine));
}

#[test]
fn a_bad_or_expired_key_is_refused_with_the_reason() {
    let (server, ..) = open_shop();
    let machine = Project::bare();
    machine.run(&format!("login wrong --server {}", server.url)).fails(1, "not found");
    machine.run(&format!("login expired --server {}", server.url)).fails(1, "ask the seller");
    machine.run("login key --server nonsense").fails(1, "not a URL");
    assert!(!is_activated(&machine));
}

#[test]
fn an_outage_loses_nothing() {
    let (_server, shop, login) = open_shop();
    let machine = Project::bare();
    machine.ok(&login);
    shop.lock().unwrap().is_down = true;
    Project::bare().run(&login).fails(1, "try again later");
    machine.run(&login).fails(1, "HTTP 503");
    machine.run("logout").fails(1, "still activated");
    assert!(is_activated(&machine));
    assert_holds(&machine.ok("logout --force"), &["slot is still taken"], &[]);
    assert!(!is_activated(&machine));
}

#[test]
fn a_build_without_a_server_needs_no_licence() {
    if whydid::license::BUILT_IN_SERVER.is_none() {
        for command in ["login key", "logout", "license"] {
            assert_eq!(Project::bare().ok(command), "This build needs no licence.\n");
        }
    }
}
