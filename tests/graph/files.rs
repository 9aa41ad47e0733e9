//! Graph files, as people write them.

use crate::common::assert_refused;
use sparsile::ErrorKind::{Invalid, Limit, OutOfRange, Overflow, Parse, Shape, Unsupported};
use sparsile::graph::Graph;
use sparsile::io::{self, GraphFile, GraphFormat, GraphOptions, NodeIds, ReadOptions};
use sparsile::{Error, Result};
use std::path::Path;

fn with_file<R>(name: &str, contents: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> Result<R>) -> Result<R> {
    let folder = tempfile::tempdir().unwrap();
    io::write_whole(folder.path().join(name), |out| out.write_all(contents.as_ref()))?;
    read(&folder.path().join(name))
}

fn read_with(name: &str, contents: impl AsRef<[u8]>, options: GraphOptions) -> Result<GraphFile> {
    with_file(name, contents, |path| io::read_graph_with(path, &options))
}

fn read(name: &str, contents: impl AsRef<[u8]>) -> Result<GraphFile> {
    read_with(name, contents, GraphOptions::new())
}

/// The edges in the file's own ids, such as `a>b:0.5 b>c:2`.
fn edges(file: &GraphFile) -> Result<String> {
    let graph: Graph = file.to_graph()?;
    let id = |node: i32| file.ids().id(node as usize).unwrap();
    let edge = |at: usize| {
        let weight = graph.weights().map(|weights| weights.get(at)).transpose()?;
        let (source, target) = (id(graph.sources().get(at)?), id(graph.targets().get(at)?));
        Ok(format!("{source}>{target}{}", weight.map_or(String::new(), |weight| format!(":{weight}"))))
    };
    Ok((0..graph.edge_count()).map(edge).collect::<Result<Vec<_>, Error>>()?.join(" "))
}

#[test]
fn one_list_in_every_spelling() -> Result<()> {
    for text in [
        "12 345 0.5\n7 12 2\n",
        "\u{feff}% KONECT\r\n\r\n  12   345\t.5 1999\r\n# note\r\n7\t\t12 2 2001 # more\r\n",
        "12,345,0.5,\r7, 12 ,2\r,,,\r",
        "sep=;\nExport\n\"a\";\"b\";\"c\"\n\"12\";\"345\";\"0.5\"\n7;12;2e0",
        "Votes of May\nfrom to sign\n12 345 0.5\n7 12 2",
        "from node\tto node\tcost in $\n12\t345\t0.5\n7 12 2",
        "Id,Target,Source,Type,Weight\n0,345,12,\"x, y\",0.5\n1,12,7,,2",
        ",a,b,c\n0,12,345,0.5\n1,7,12,2",
        "\ta\tb\tc\n0\t12\t345\t0.5\n1\t7\t12\t2",
        "\"a\" \"b\" \"c\"\n\"1\" 12 345 0.5\n\"2\" 7 12 2",
        "1.2e+01 3.45e+02 5e-01\n7.0 12.0 2.0",
        "12|345|0.5\n7|12|2",
    ] {
        for name in ["g.txt", "g.csv.gz"] {
            let file = read(name, text).map_err(|cause| cause.within(text))?;
            assert_eq!(edges(&file)?, "12>345:0.5 7>12:2", "{text:?}");
            assert_eq!((file.ids().len(), file.ids().node("7")?, file.ids().node("345")?), (3, 0, 2), "{text:?}");
        }
    }
    Ok(())
}

#[test]
fn ids_are_kept_as_written() -> Result<()> {
    for (text, expected) in [
        ("# c\n12 345\n7\t12", "12>345 7>12"),
        ("", ""),
        ("1 2 {}\n2 3 {'a': 1, 'b': 2}", "1>2 2>3"),
        ("-9223372036854775808 9223372036854775807\n-1 -1", "-9223372036854775808>9223372036854775807 -1>-1"),
        ("00501 7\n7 501", "00501>7 7>00501"),
        ("116374117927631468606 101765416973555767821", "116374117927631468606>101765416973555767821"),
        ("a \u{feff}b", "a>\"\u{feff}b\""),
        ("a b\nb 1e5\nc a", "a>b b>1e5 c>a"),
        ("source,target\n\"Lee, \"\"Jo\"\"\",Zoë", "\"Lee, \"\"Jo\"\"\">Zoë"),
        ("city\tother\tkm\nNew York\tLa Paz, BO\t6365", "New York>\"La Paz, BO\":6365"),
    ] {
        assert_eq!(edges(&read("g.txt", text)?)?, expected, "{text:?}");
    }
    assert_refused(read("g.txt", "1 3")?.ids().node("2"), OutOfRange, "no node \"2\"");
    Ok(())
}

#[test]
fn what_is_ambiguous_is_refused_until_an_option_settles_it() -> Result<()> {
    let options = GraphOptions::new();
    let counted = (0..100).fold("101 100".to_owned(), |text, node| format!("{text}\n{node} {}", node + 1));
    for (text, words, settled, count) in [
        ("1 2\n2 3\nNA 3", "line 3: the id \"NA\" is not a whole number", options.names(true), 3),
        ("name,friend\na,b\nb,c", "may be an edge or a header", options.header(true), 2),
        ("name,friend\na,b\nb,c", "may be an edge or a header", options.header(false), 3),
        (&counted, "numbers of nodes and edges", options.header(true), 100),
        ("1;2;0,5\n2;3;1", "line 1: expected a value, found \"0,5\"", options.weights(false), 2),
        ("1 2 0.5\n\n2 3", "line 3: the line has no weight in column 3", options.weights(false), 2),
    ] {
        assert_refused(read("g.txt", text), Parse, words);
        assert_eq!(read_with("g.txt", text, settled)?.edge_count(), count, "{text:?}");
    }
    assert_eq!(edges(&read_with("g.txt", "1 2 x 4", options.weight_column(3))?)?, "1>2:4");
    Ok(())
}

#[test]
fn bad_lists_are_refused() {
    assert_refused(read("g.txt", "1 2\n3 4\n5"), Parse, "g.txt: line 3: the line has no target");
    assert_refused(read("g.csv", "1,2\n3,,x\n4,5"), Parse, "line 2: the line has no target");
    assert_refused(read("g.csv", "a,b\n\"c,d\nb,a"), Parse, "line 2: a quote is not closed");
    assert_refused(read("g.csv", "1,2\n#REF!,3\n4,5"), Parse, "line 2: the id \"#REF!\"");
    assert_refused(read("g.txt", b"Jos\xe9 Bo"), Parse, "not UTF-8");
    assert_refused(read("g.net", "*Vertices 2\n*Arcs\n1 2"), Unsupported, "Pajek");
    assert_refused(read("g.txt", "%%MatrixMarket matrix coordinate pattern general\n2 2 0"), Unsupported, ".mtx");
    let few = GraphOptions::new().limits(ReadOptions::new().max_entries(1));
    assert_refused(read_with("g.txt", "1 2\n2 3", few), Limit, "max_entries");
}

#[test]
fn long_lists_are_read_across_blocks() -> Result<()> {
    let ends = |edge: u64| [edge * 7919 % 50_021, edge * 104_729 % 50_021];
    for (prefix, spread) in [("", 1), ("", 1 << 40), ("n", 1)] {
        let line = |[u, v]: [u64; 2]| format!("{prefix}{} {prefix}{}\r\n", u * spread, v * spread);
        let text = String::from_iter((0..90_000).map(ends).map(line));
        assert_eq!(edges(&read("g.txt", &text)?)?, text.trim_end().replace(' ', ">").replace("\r\n", " "));
        assert_refused(read("g.txt", text + "5"), Parse, "line 90001:");
    }
    Ok(())
}

#[test]
fn metis_graphs() -> Result<()> {
    for (text, expected) in [
        ("% c\n\n4 1\n3\n\n% c\n 1 \n\n", "1>3 3>1"),
        ("4 1\r\n3\r\n\r\n1", "1>3 3>1"),
        ("4 2 1\n1 9 3 5\n\n1 5\n\n", "1>1:9 1>3:5 3>1:5"),
        ("4 1 100\n7 3\n7\n7 1\n7", "1>3 3>1"),
    ] {
        let file = read("g.graph", text)?;
        assert_eq!((file.ids().len(), &*edges(&file)?), (4, expected), "{text:?}");
    }
    let file = read("g.mgraph.gz", "2 1 011 2\n1 2 2 8\n3 4 1 8")?;
    assert_eq!((&*edges(&file)?, file.node_weights().unwrap().to_vec()?), ("1>2:8 2>1:8", vec![1, 2, 3, 4]));
    assert_eq!(read_with("g.txt", "2 1\n2\n1", GraphOptions::new().format(GraphFormat::Metis))?.edge_count(), 2);

    for (text, words) in [
        ("", "no METIS header"),
        ("2 1 2", "format code"),
        ("2 1\n0\n1", "line 2: 0 is out of range"),
        ("2 1\n2", "too few lines"),
        ("2 2\n2\n1", "too few neighbours"),
        ("2 1\n2 2\n1", "line 3: too many neighbours"),
        ("2 1\n2\n1\n1", "line 4: too many lines"),
        ("2 1 1\n2\n1 1", "line 2: the line ends"),
    ] {
        assert_refused(read("g.graph", text), Parse, words);
    }
    assert_refused(read("g.graph", "1000000000000000 0"), Limit, "max_empty");
    Ok(())
}

#[test]
fn matrices_are_graphs() -> Result<()> {
    let matrix = |text: &str| read("g.mtx", format!("%%MatrixMarket matrix coordinate {text}"));
    assert_eq!(edges(&matrix("real symmetric\n3 3 2\n3 1 0.5\n2 2 4")?)?, "1>3:0.5 2>2:4 3>1:0.5");
    assert_eq!(edges(&matrix("pattern general\n3 3 1\n2 1")?)?, "2>1");
    assert_refused(matrix("pattern general\n2 3 0"), Shape, "square");
    Ok(())
}

#[test]
fn written_lists_read_back_with_their_isolated_nodes() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    io::write_edge_list(path("g.txt"), &Graph::new(4, vec![0], vec![1])?)?;
    assert_eq!(std::fs::read_to_string(path("g.txt")).unwrap(), "0\t1\n# isolated node: 2\n# isolated node: 3\n");
    assert_eq!(io::read_graph(path("g.txt"))?.to_graph::<i32>()?.node_count(), 4);

    let awkward = "source,target,w\nfrom,to,0.1\n\"#1\",\"a,\tb\",1e-300\n1 2,\" {\",3\n# isolated node: \"x; y\"";
    let file = read("g.csv", awkward)?;
    for name in ["g.tsv", "g.csv.gz"] {
        io::write_edge_list_with_ids(path(name), &file.to_graph::<i64>()?, file.ids())?;
        let back = io::read_graph(path(name))?;
        assert_eq!((edges(&back)?, back.edge_count(), back.ids().node("x; y")?), (edges(&file)?, 3, 6));
    }
    assert_refused(io::write_edge_list(path("g.graph"), &file.to_graph::<i32>()?), Unsupported, "another format");
    Ok(())
}

#[test]
fn lists_of_nodes_and_parts_use_the_files_ids() -> Result<()> {
    let ids = read("g.txt", "30 10\n10 20")?.into_ids();
    let nodes = |text: &str| with_file("seeds", text, |path| ids.read_nodes::<i32>(path)?.to_vec());
    assert_eq!(nodes("\u{feff}id\r\n30\r\n\r\n# c\r\n \"10\" \r\n30")?, [2, 0, 2]);
    for text in ["Seeds of May 5\n\nNode ID\n30\n10", "sep=;\nuser;\n30;\n;\n\"10\";", ",node\n0,30\n1,10"] {
        assert_eq!(nodes(text)?, [2, 0], "{text:?}");
    }
    assert_refused(nodes("30,10"), Parse, "line 1: expected one id on the line");
    for text in ["NA\n10", "#N/A\n10", "l0\n10", "Ada\nBo"] {
        assert_refused(nodes(text), OutOfRange, "line 1: the graph has no node");
    }
    let names = read("g.tsv", "source\ttarget\nLee, Jo\tBo")?.into_ids();
    assert_eq!(
        with_file("seeds", "Node name\nLee, Jo\nBo\n\"Lee, Jo\"", |path| names.read_nodes::<i32>(path)?.to_vec())?,
        [0, 1, 0]
    );
    assert_refused(
        with_file("seeds", "Cy\nBo", |path| names.read_nodes::<i32>(path)?.to_vec()),
        OutOfRange,
        "no node \"Cy\"",
    );
    assert_refused(nodes("10\n11"), OutOfRange, "line 2: the graph has no node \"11\"");

    let parts = |text: &str| with_file("parts", text, |path| ids.read_parts::<i32>(path)?.to_vec());
    assert_eq!(parts("1\n0\n4\n")?, [1, 0, 4]);
    for text in [
        "node,part\n30,4\n10,1\n20,0",
        "Run 7\n;\n\"user\";\"group\"\n30;4\n10;1\n20;0",
        ",Part,Node\n0,4,30\n1,1,10\n2,0,20",
        "group\n1\n0\n4",
    ] {
        assert_eq!(parts(text)?, [1, 0, 4], "{text:?}");
    }
    assert_refused(parts("node part\n10 30 4"), Parse, "line 2: the line has over 2 columns");
    assert_refused(parts("10 1\n30 0"), Shape, "node 20 has none");
    assert_refused(parts("0\n0\n0\n0"), Shape, "line 4");
    assert_refused(parts("0\n0\n2147483647"), Overflow, "2147483648 parts");
    assert_refused(parts("10 1\n10 0"), Invalid, "has a part already");
    assert_refused(parts("0\n-1\n0"), Parse, "line 2: expected a part");
    Ok(())
}

#[test]
fn a_subgraph_is_written_with_the_files_ids() -> Result<()> {
    for (text, seed, expected) in [("5 007\n007 9\n9 20", "9", "007>9"), ("a b\nb c\nc d", "c", "b>c")] {
        let file = read("g.txt", text)?;
        let graph: Graph = file.to_graph()?;
        let halo = graph.halo(&file.ids().nodes::<i32>([seed])?, 1)?;
        let ids = file.ids().select(halo.nodes())?;
        assert_eq!((ids.len(), ids.node(seed)?), (2, 0));
        let back = with_file("halo.txt", "", |path| {
            io::write_edge_list_with_ids(path, halo.graph(), &ids)?;
            io::read_graph(path)
        })?;
        assert_eq!(edges(&back)?, expected);
        assert_refused(ids.select(&[1, 1]), Invalid, "twice");
        assert_refused(ids.select(&[-1]), OutOfRange, "node -1");
        assert_refused(ids.nodes::<i32>([seed, "20"]), OutOfRange, "no node \"20\"");
    }
    assert_eq!(NodeIds::counted(-5, 3)?.node("-3")?, 2);
    assert_refused(NodeIds::counted(i64::MAX, 2), Overflow, "overflow i64");
    Ok(())
}
