//! `sparsile devices`

use crate::report::Report;
use serde_json::json;

pub fn run() -> Report {
    let (mut report, mut executors) = (Report::default(), Vec::new());
    for listing in sparsile::executor::list() {
        let (name, available) = (listing.name(), listing.status().is_ok());
        let detail = listing.status().map_or_else(ToString::to_string, str::to_owned);
        report = report.line(name, if available { detail.clone() } else { format!("missing: {detail}") });
        executors.push(json!({ "name": name, "available": available, "detail": detail }));
    }
    report.key("executors", executors)
}
