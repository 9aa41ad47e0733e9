//! The `graph` commands.

use crate::{Shell, common};
use serde_json::{Value as Json, json};
use sparsile::{Exec, Result};
use std::fs;

impl Shell {
    /// Adds a file of these lines, with `/` for a line end.
    pub fn with_lines(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text.replace('/', "\n")).unwrap();
        self
    }

    /// A tab-separated file, with spaces for tabs and `/` for a line end.
    fn table(&self, name: &str) -> String {
        self.text(name).replace('\t', " ")
    }
}

/// The edges 0 to 2 make the chain 10 > 20 > 30 > 40. Edge 3 is 10 > 30, with weight 0.
fn chain() -> Shell {
    Shell::new().with_lines("g.txt", "# from to weight/10 20 1/20 30 2/30 40 0.5/10 30 0")
}

#[test]
fn the_public_graphs_give_their_expected_values() -> Result<()> {
    let Some(folder) = common::data("graphs") else { return Ok(()) };
    let (shell, table) = (Shell::new(), fs::read_to_string(folder.join("expected.tsv")).unwrap());
    let (names, lines) = table.split_once('\n').unwrap();
    assert_eq!(lines.lines().count() + 1, fs::read_dir(&folder).unwrap().count());
    for line in lines.lines() {
        let (file, values) = line.split_once('\t').unwrap();
        fs::copy(folder.join(file), shell.0.path().join(file)).unwrap();
        let (mut stats, mut search) = (json!({}), json!({}));
        for (name, value) in names.split('\t').skip(1).zip(values.split('\t')) {
            *match name.strip_prefix("bfs_") {
                Some(name) => &mut search[name],
                None => &mut stats[name.replace("edge_lines", "edges")],
            } = value.parse::<Json>().unwrap();
        }
        shell.reports(&format!("graph stats {file}"), stats);
        let smallest = sparsile::io::read_graph(folder.join(file))?.ids().id(0).unwrap().to_string();
        shell.reports(&format!("graph bfs {file} --from {smallest} --undirected"), search);
    }
    Ok(())
}

fn commands_run(exec: &Exec) -> Result<()> {
    let shell = chain().with_lines("seeds", "40/30/40").with_lines("parts", "node part/40 2/30 2/20 0/10 0");
    let on = format!("g.txt --executor {exec}");
    let counts = json!({ "vertices": 4, "simple_edges": 4, "components": 1, "triangles": 1, "max_degree": 3 });
    shell.reports(&format!("graph stats {on}"), counts);

    shell.reports(&format!("graph bfs {on} --from 20 -o out"), json!({ "depth": 2, "reached": 3 }));
    assert_eq!(shell.table("out"), "node level/10 -1/20 0/30 1/40 2");

    shell.reports(&format!("graph paths {on} --from 20 -o out"), json!({ "reached": 3, "weighted": true }));
    assert_eq!(shell.table("out"), "node distance predecessor/10 inf /20 0 /30 2 20/40 2.5 30");
    shell.reports(&format!("graph paths {on} --from 20 --undirected -o out.csv"), json!({ "reached": 4 }));
    assert_eq!(shell.text("out.csv"), "node,distance,predecessor/10,1,20/20,0,/30,1,10/40,1.5,30");

    shell.reports(&format!("graph components {on}"), json!({ "components": 1, "largest": 4 }));
    shell.reports(&format!("graph components {on} --strong -o out"), json!({ "components": 4 }));
    assert_eq!(shell.table("out"), "node component/10 0/20 1/30 2/40 3");

    shell.reports(
        &format!("graph walk {on} --seeds seeds --length 2 --weighted -o out"),
        json!({ "walks": 3, "steps": 1 }),
    );
    assert_eq!(shell.table("out"), "walk step node/0 0 40/1 0 30/1 1 40/2 0 40");

    shell.succeed(&format!("graph sample {on} --seeds seeds --fanouts 5,all -o out"));
    let first_hop = "hop node neighbour edge/1 40 30 2/1 30 10 3/1 30 20 1";
    assert_eq!(shell.table("out"), format!("{first_hop}/2 40 30 2/2 30 10 3/2 30 20 1/2 20 10 0"));

    let sizes = json!({ "parts": 3, "edge_cut": 2, "part_sizes": [2, 0, 2], "halo_sizes": [0, 0, 2] });
    shell.reports(&format!("graph partition {on} --assignment parts --weighted -o p"), sizes);
    assert_eq!(shell.table("p/assignment.tsv"), "node part/10 0/20 0/30 2/40 2");
    assert_eq!(shell.table("p/part-1.nodes.tsv"), "node inner");
    assert_eq!(shell.table("p/part-2.nodes.tsv"), "node inner/30 1/40 1/10 0/20 0");
    assert_eq!(
        shell.table("p/part-2.edges.tsv"),
        "source target edge inner weight/20 30 1 1 2.0/30 40 2 1 0.5/10 30 3 1 0.0"
    );
    Ok(())
}

common::on_every_executor!(commands_run);

#[test]
fn paths_and_walks_follow_edges_both_ways_when_asked() {
    let shell = Shell::new()
        .with_lines("g.txt", "a b 5/b a 2/c b 1e300")
        .with_lines("bare.txt", "a b")
        .with_lines("seeds", "b");
    shell.succeed("graph paths g.txt --from a --undirected -o out");
    assert_eq!(shell.table("out"), "node distance predecessor/a 0 /b 2 a/c 1e300 b");
    for graph in ["g.txt --unweighted", "bare.txt"] {
        shell.reports(
            &format!("graph paths {graph} --from a"),
            json!({ "reached": 2, "farthest": 1.0, "weighted": false }),
        );
    }
    shell.reports("graph components g.txt --strong --undirected", json!({ "components": 1 }));
    shell.succeed("graph walk bare.txt --seeds seeds --length 2 --undirected -o out");
    assert_eq!(shell.table("out"), "walk step node/0 0 b/0 1 a/0 2 b");
    shell.reports(
        "graph sample g.txt --seeds seeds --fanouts all,all --undirected -o out",
        json!({ "hop_edges": [2, 4] }),
    );
    shell.fails("graph walk bare.txt --seeds seeds --length 2 --restart 2 -o out", 1, "restart probability is 2");
    shell.fails("graph walk bare.txt --seeds seeds --length 2 -o seeds", 1, "seeds");
    shell.fails("graph components g.txt -o out.json", 1, "json");
    let shell = shell.with_lines("nan.txt", "a b 1/b c nan");
    shell.fails("graph paths nan.txt --from a", 1, "from b to c has the length NaN");
}

#[test]
fn pagerank_follows_weights_when_asked() {
    // With d = 1/2, the hub has 1/6 + (1 - hub) / 2 = 4/9, and passes half of that on.
    let shell = Shell::new().with_lines("g.csv", "from,to,weight/\"H, b\",a,3/\"H, b\",c,1/a,\"H, b\",1/c,\"H, b\",1");
    for (option, a) in [("", 1.0 / 6.0 + 1.0 / 9.0), ("--weighted", 1.0 / 6.0 + 1.0 / 6.0)] {
        let found =
            shell.reports(&format!("graph pagerank g.csv --damping 0.5 {option} -o out"), json!({ "converged": true }));
        assert_eq!(found["top"][0]["node"], "H, b");
        let text = shell.text("out");
        let rows = Vec::from_iter(text.split('/').map(|row| row.split_once('\t').unwrap()));
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.0)), ["node", "\"H, b\"", "a", "c"]);
        for (row, expected) in rows[1..].iter().zip([4.0 / 9.0, a, 5.0 / 9.0 - a]) {
            assert!((row.1.parse::<f64>().unwrap() - expected).abs() < 1e-9, "{option}: {text}");
        }
    }
    assert_eq!(shell.run("graph pagerank g.csv --max-iterations 1").status.code(), Some(1));
}

#[test]
fn sampling_takes_weights_replacement_and_a_seed() {
    let shell = chain().with_lines("seeds", "30");
    let draw = |options: &str| {
        shell.succeed(&format!("graph sample g.txt --seeds seeds -o out {options}"));
        shell.table("out")
    };
    assert_eq!(draw("--fanouts 2 --weighted"), "hop node neighbour edge/1 30 20 1");
    assert_eq!(draw("--fanouts 2 --weighted --replace --index 64"), "hop node neighbour edge/1 30 20 1/1 30 20 1");
    let [first, again, other] = [1, 1, 2].map(|seed| draw(&format!("--fanouts 999 --replace --rng-seed {seed}")));
    assert!(first == again && first != other);
}

#[test]
fn metis_finds_parts_if_it_is_built_in() {
    let shell = Shell::new().with_lines("g.graph", "6 7/2 3/1 3/1 2 4/3 5 6/4 6/4 5");
    let command = "graph partition g.graph --parts 2 -o p";
    if cfg!(feature = "metis") {
        shell.reports(command, json!({ "edge_cut": 2, "part_sizes": [3, 3], "halo_sizes": [1, 1] }));
    } else {
        shell.fails(command, 1, "--features cli,metis");
    }
}

#[test]
fn columns_are_chosen_and_printed() {
    let shell = Shell::new().with_lines("g.csv", "LINK,A,B/10,1,2/11,2,3/12,3,1").with_lines("k", "% sym x/1 2/2 3");
    shell.fails("graph stats g.csv", 1, "pass --source-column and --target-column");
    let expected = json!({ "triangles": 1, "source_column": "A", "target_column": "B" });
    shell.reports("graph stats g.csv --source-column a --target-column 3", expected);
    shell.fails("graph stats g.csv --source-column 0", 2, "from 1");
    shell.reports("graph bfs k --from 3", json!({ "reached": 3, "source_column": "1" }));
    shell.reports("graph bfs k --from 3 --as-listed", json!({ "reached": 1 }));
}

#[test]
fn formulas_stay_text_and_read_back() {
    let shell = Shell::new().with_lines("g.csv", "source,target/=1+1,@ann").with_lines("parts", "0/0");
    shell.succeed("graph bfs g.csv --from =1+1 -o levels.csv");
    assert_eq!(shell.text("levels.csv"), "node,level/'=1+1,0/'@ann,1");
    shell.reports("graph sample g.csv --seeds levels.csv --fanouts 1 -o out", json!({ "layer_nodes": [2, 2] }));
    shell.succeed("graph partition g.csv --assignment parts -o p");
    shell.succeed("graph partition g.csv --assignment p/assignment.tsv -o q");
    assert_eq!(shell.reports("graph pagerank q/part-0.edges.tsv", json!({}))["top"][0]["node"], "@ann");
}

#[test]
fn empty_graphs_have_empty_answers() {
    let shell = Shell::new().with_lines("g.txt", "# nothing").with_lines("none", "");
    shell.reports("graph stats g.txt", json!({ "vertices": 0, "components": 0, "triangles": 0, "max_degree": 0 }));
    shell.reports("graph pagerank g.txt", json!({ "top": [] }));
    shell.reports("graph sample g.txt --seeds none --fanouts 2 -o out", json!({ "hop_edges": [0] }));
    shell.reports("graph partition g.txt --assignment none -o p", json!({ "part_sizes": [0] }));
}

#[test]
fn mistakes_are_named() {
    let shell = chain().with_lines("plain", "1 2/2 3/x 1").with_lines("seeds", "10/11").with_lines("parts", "0/1/1/2");
    shell.fails("graph bfs g.txt --from -5", 1, "no node \"-5\"");
    shell.fails("graph stats plain", 1, "or pass --names");
    shell.fails("graph pagerank plain --names --weighted", 1, "the file has none");
    shell.fails("graph stats g.txt --format metis", 1, "g.txt: line 1");
    shell.fails("graph stats a.mtx", 1, "square");
    shell.fails("graph sample g.txt --seeds seeds --fanouts 1 -o out", 1, "seeds: line 2");
    shell.fails("graph partition g.txt --assignment parts --parts 2 -o out", 1, "part 2 is out of range");
    shell.fails("graph partition g.txt --parts 1000000000 -o out", 1, "too many");
    assert!(!shell.0.path().join("out").exists());

    shell.succeed("graph partition g.txt --assignment parts --parts 4 -o out");
    shell.fails("graph partition g.txt --assignment parts -o out", 1, "part-3.nodes.tsv would be left over");
    shell.fails("graph partition g.txt -o out", 2, "--parts");
    shell.fails("graph sample g.txt --seeds seeds --fanouts 1,x -o out", 2, "--fanouts");
}
