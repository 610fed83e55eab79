//! A small project with a morning's work by two agents and a person.

use whydid::engine::{query, record};
use whydid::model::{EventKind, EventSource, Risk, Summary, Tool, WriteScope};

use crate::support::{Project, report_event};

const CLIENT: &str = r#""""A small client for the weather service."""

import json
from urllib.request import urlopen

BASE_URL = "https://weather.example/v1"
TIMEOUT = 10


def fetch(path: str) -> dict:
    """Return the decoded answer for one path."""
    with urlopen(f"{BASE_URL}/{path}", timeout=TIMEOUT) as answer:
        return json.load(answer)


def forecast(city: str, days: int = 3) -> list[dict]:
    return fetch(f"forecast/{city}")["days"][:days]


def to_celsius(fahrenheit: float) -> float:
    return (fahrenheit - 32) * 5 / 9
"#;

const CARD: &str = r#"import type { Day } from "./types";

export function Card({ day }: { day: Day }) {
  return (
    <article className="card">
      <h2>{day.name}</h2>
      <p>{day.high} degrees</p>
    </article>
  );
}
"#;

const OLD_FETCH: &str = r#"    with urlopen(f"{BASE_URL}/{path}", timeout=TIMEOUT) as answer:
        return json.load(answer)
"#;

const NEW_FETCH: &str = r#"    for attempt in range(RETRIES):
        try:
            with urlopen(f"{BASE_URL}/{path}", timeout=TIMEOUT) as answer:
                return json.load(answer)
        except TimeoutError:
            time.sleep(0.5 * 2**attempt)  # back off
    raise TimeoutError(path)
"#;

pub const CLIENT_PATH: &str = "weather/client.py";

/// Fails from the change that rounds temperatures on.
const CHECK: &str = "grep -q ' 5 / 9' weather/client.py && echo '1 passed' && exit\n\
                     echo 'FAILED to_celsius(100): expected 37.8, got 37'; exit 1\n";

/// One prompt, for which the agent's edit tool writes `files`.
pub fn turn(
    project: &Project,
    agent: &str,
    (prompt, reply): (&str, &str),
    files: &[&str],
    work: impl FnOnce(),
) {
    let engine = project.engine();
    let session = if agent == "claude" { "7c1e40d2" } else { "b93f55a8" };
    let report = |kind| {
        report_event(&engine, EventSource::Hook, agent, session, kind);
    };
    let reach = WriteScope::Files(files.iter().map(|file| project.path(file)).collect());
    let tool = Tool {
        id: Some(prompt.into()),
        reach,
        lasted: Default::default(),
        mentions: Default::default(),
    };
    report(EventKind::Prompt { text: prompt.into(), record: None });
    report(EventKind::ToolStarted(tool.clone()));
    work();
    report(EventKind::ToolEnded(tool));
    report(EventKind::Reply { text: Some(reply.into()) });
}

/// Stands in for a model's summary of the newest change.
fn summarise(project: &Project, risk: Risk, summary: &str, reason: &str) {
    let engine = project.engine();
    let change = query::resolve_change(&engine.snapshot().unwrap(), "1").unwrap().id;
    let summary = summary.into();
    let reason = reason.into();
    let by = "codex".into();
    record::put_summary(
        &engine,
        change,
        Some(&Summary { summary, reason, decisions: Vec::new(), risk, by }),
    )
    .unwrap();
}

/// Newest first: 1 timeout again, 2 cards, 3 rounding, 4 to 6 by hand, 7 retries, 8 timeout.
pub fn project() -> Project {
    let project = Project::unwatched(&[
        (CLIENT_PATH, CLIENT),
        ("web/Card.tsx", CARD),
        ("pyproject.toml", "[project]\nname = \"weather\"\nversion = \"0.3.0\"\n"),
        ("README.md", "# weather\n"),
        ("check.sh", CHECK),
    ]);
    let edit = |old, new| project.edit(CLIENT_PATH, old, new);
    turn(
        &project,
        "claude",
        ("Give slow servers more time", "Raised the timeout to 30 seconds."),
        &[CLIENT_PATH, "pyproject.toml"],
        || {
            edit("TIMEOUT = 10", "TIMEOUT = 30");
            project.edit("pyproject.toml", "0.3.0", "0.3.1");
        },
    );
    let reply = "fetch() now tries three times, and waits twice as long after each timeout.";
    turn(
        &project,
        "claude",
        ("Retry requests that time out", reply),
        &[CLIENT_PATH, "README.md"],
        || {
            edit("import json\n", "import json\nimport time\n");
            edit("BASE_URL = ", "RETRIES = 3\nBASE_URL = ");
            edit(OLD_FETCH, NEW_FETCH);
            project.write(
                "README.md",
                "# weather\n\nA request that times out is tried **three** times.\n",
            );
        },
    );
    for note in ["cache", "cache\nwind\n", "cache\nwind\nalerts\n"] {
        project.write("TODO.txt", note);
        project.checkpoint();
    }
    turn(
        &project,
        "codex",
        ("Show whole degrees only", "Temperatures are whole numbers now."),
        &[CLIENT_PATH, "pyproject.toml"],
        || {
            edit("days: int = 3", "days: int = 5");
            edit("* 5 / 9", "* 5 // 9");
            project.edit("pyproject.toml", "[project]", "# Whole degrees from here on.\n[project]");
        },
    );
    summarise(&project, Risk::High, "Rounds every temperature down.", "Decimals looked noisy.");
    turn(
        &project,
        "codex",
        ("Add the day's low to each card", "Cards show the low beside the high."),
        &["web/Card.tsx"],
        || {
            project.edit("web/Card.tsx", "{day.high} degrees", "{day.low} to {day.high} degrees");
        },
    );
    turn(
        &project,
        "claude",
        ("Read the timeout from the environment", "WEATHER_TIMEOUT sets it."),
        &[CLIENT_PATH],
        || {
            edit("import json\n", "import json\nimport os\n");
            edit("TIMEOUT = 30", "TIMEOUT = int(os.getenv(\"WEATHER_TIMEOUT\", 45))");
        },
    );
    project
}
