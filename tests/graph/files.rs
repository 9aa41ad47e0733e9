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
        "\u{feff}% KONECT\r\n\r\n  12   345\t.5 1999\r\n#note\r\n7\t\t12 2 2001 # more\r\n",
        "12,345,0.5,\r7, 12 ,2\r,,,\r",
        "sep=;\nExport\n\"a\";\"b\";\"W\"\n\"12\";\"345\";\"0.5\"\n7;12;2e0",
        "Votes of May\nfrom to sign\n12 345 0.5\n7 12 2",
        "from node\tto node\tcost in $\n12\t345\t0.5\n7 12 2",
        "Id,Target,Source,Type,Weight\n0,345,12,\"x, y\",0.5\n1,12,7,,2",
        ",a,b,weight\n0,12,345,0.5\n1,7,12,2",
        "\ta\tb\tweight\n0\t12\t345\t0.5\n1\t7\t12\t2",
        "\"a\" \"b\" \"w\"\n\"1\" 12 345 0.5\n\"2\" 7 12 2",
        "1.2e+01 3.45e+02 5e-01\n7.0 12.0 2.0",
        "12|345|0.5\n7|12|2",
        "Calls from here to there,,\n,,\nedge_id,TARGET_ID,SOURCE_ID,weight\n1,345,12,0.5\n,,,\n2,12,7,2",
        "#,source,target,weight\n1,12,345,0.5\n2,7,12,2",
        "# id,src,dst,w\n1,12,345,0.5\n2,7,12,2",
        "#\tfrom\tto\tw\n1\t12\t345\t0.5\n2\t7\t12\t2",
        "12 345\t0.5\n7 12\t2",
        "12, \"345\" ,0.5,a;b\n7,12,2,c;d",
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
        ("source,target\n#rust,#gpu\n# a, b\nann,#rust\n#note", "\"#rust\">\"#gpu\" ann>\"#rust\""),
        ("from to\n%1 %2\n%2 %3", "\"%1\">\"%2\" \"%2\">\"%3\""),
        ("#my list\n1 2\n#2 3\n3 4", "1>2 3>4"),
        ("1 2 {'weight': 3}\n2 3 {}", "1>2 2>3"),
        ("a b {'weight': 3, 'to': 'x'}\nb c {}", "a>b b>c"),
        ("user,item\nann,1\nbo,2", "ann>1 bo>2"),
        ("a,b,\nb,c,x\nc,a,y", "a>b b>c c>a"),
        ("1 2 {}\n2 3 {'a': 1, 'b': 2}", "1>2 2>3"),
        ("-9223372036854775808 9223372036854775807\n-1 -1", "-9223372036854775808>9223372036854775807 -1>-1"),
        ("00501 7\n7 501", "00501>7 7>00501"),
        ("116374117927631468606 101765416973555767821", "116374117927631468606>101765416973555767821"),
        ("a \u{feff}b", "a>\"\u{feff}b\""),
        ("a b\nb 1e5\nc a", "a>b b>1e5 c>a"),
        ("source,target\n\"Lee, \"\"Jo\"\"\",Zoë", "\"Lee, \"\"Jo\"\"\">Zoë"),
        ("from\tto\tkm\nNew York\tLa Paz, BO\t6365", "New York>\"La Paz, BO\":6365"),
    ] {
        assert_eq!(edges(&read("g.txt", text)?)?, expected, "{text:?}");
    }
    assert_refused(read("g.txt", "1 3")?.ids().node("2"), OutOfRange, "no node \"2\"");
    Ok(())
}

#[test]
fn what_is_ambiguous_is_refused_until_an_option_settles_it() -> Result<()> {
    let options = GraphOptions::new();
    let (ends, loose) = (options.source_column(1).target_column(2), options.uneven(true).weights(false));
    for (text, words, settled, count) in [
        ("1 2\n2 3\nNA 3", "line 3: the id \"NA\" is not a whole number", options.names(true), 3),
        ("name,friend\na,b\nb,c", "may be an edge or a header", options.header(true), 2),
        ("name,friend\na,b\nb,c", "may be an edge or a header", options.header(false), 3),
        ("3 3\n1 2\n2 3\n3 1", "numbers of nodes and edges", options.header(true), 3),
        ("3 3\n1 2\n2 3\n3 1", "numbers of nodes and edges", options.header(false), 4),
        ("3,3,2\n1,2,5\n2,3,1", "numbers of nodes and edges", options.header(true), 2),
        ("1 2 3 4\n2 3\n3 4", "line 2: the rows are uneven", loose, 3),
        ("ann bo\nbo Mary Lee", "line 2: the rows are uneven", loose, 2),
        ("source,target\nann,bo\nLee, Jo,bo", "line 3: the rows are uneven", loose, 2),
        ("New York Boston\nNew Haven Boston", "names that hold spaces", ends.header(false), 2),
        ("1 -> 2\n2 -> 3", "may not be the ends", options.target_column(2), 2),
        ("3 1\n1 2\n2 1", "numbers of nodes and edges", options.header(true), 2),
        ("LINK,A,B\n10,1,2\n11,2,3\n12,3,1", "which columns are the ends", ends, 3),
        ("LINK,A,B\n10,1,2\n11,2,3", "which columns", options.source_column("a").target_column("B"), 2),
        ("LINK,A,B\nx,p,q\ny,q,r", "may be an edge or a header", ends.header(true), 2),
        ("node1 node2\nnode2 node3", "may be an edge or a header", options.header(false), 2),
        ("Export,May\nsource,target\na,b", "may be an edge or a header", options.header(true), 1),
        ("#rust #gpu\nann #rust", "line 1: \"#rust #gpu\" may be an edge or a comment", options.names(true), 2),
        ("# Nodes: 3 Edges: 3\n1 2\n2 3", "declares 3 nodes and 3 edges", options.as_listed(true), 2),
        ("% asym unweighted\n% 2 2 2\n1 2\n2 3", "declares 2 nodes", options.as_listed(true), 2),
        ("1;2;0,5\n2;3;1", "line 1: expected a value, found \"0,5\"", options.weights(false), 2),
        ("1,2,0.5\n\n2,3,", "line 3: the line has no weight in column 3", options.weights(false), 2),
    ] {
        assert_refused(read("g.txt", text), Parse, words);
        assert_eq!(read_with("g.txt", text, settled)?.edge_count(), count, "{text:?}");
    }
    assert_eq!(edges(&read_with("g.txt", "1 2 x 4", options.weight_column(3))?)?, "1>2:4");
    Ok(())
}

#[test]
fn columns_are_those_that_are_named() -> Result<()> {
    let rows = "\n10,1,2\n11,2,3\n12,3,1";
    for header in ["id,source_id,target_id", "n;From Node;To Node", "key\tnode_1\tnode_2", "ID|SRC|DST"] {
        let separator = header.chars().find(|c| ",;\t|".contains(*c)).unwrap();
        let file = read("g.txt", format!("{header}{}", rows.replace(',', &separator.to_string())))?;
        assert_eq!((&*edges(&file)?, file.columns().len()), ("1>2 2>3 3>1", 2), "{header}");
        assert!(header.split(separator).skip(1).eq(file.columns()));
    }
    let options = GraphOptions::new().source_column("B").target_column(1).weight_column("link");
    let file = read_with("g.csv", format!("LINK,A,B{rows}"), options)?;
    assert_eq!((&*edges(&file)?, file.columns().join(" ")), ("2>1:10 3>2:11 1>3:12", "B A LINK".into()));
    assert_eq!(read("g.csv", rows)?.columns(), ["1", "2", "3"]);
    assert_refused(read_with("g.csv", rows, options), Invalid, "column called \"B\"");
    assert_refused(read_with("g.csv", rows, GraphOptions::new().source_column(1)), Invalid, "one column");
    Ok(())
}

#[test]
fn what_a_list_declares_is_honoured() -> Result<()> {
    for (text, nodes, expected, ids) in [
        ("% sym unweighted\n1 2\n2 3", 3, "1>2 2>3 2>1 3>2", &[0, 1, 0, 1][..]),
        ("% sym positive\n% 2 4 4\n1 1 5\n1 2 7", 4, "1>1:5 1>2:7 2>1:7", &[0, 1, 1]),
        ("# Undirected graph: g.txt\n# Nodes: 3 Edges: 1\n0\t1", 3, "0>1 1>0", &[0, 0]),
        ("Title\n%SYM\n1,2", 2, "1>2 2>1", &[0, 0]),
        ("from,to\n#undirected,#bip", 2, "\"#undirected\">\"#bip\"", &[0]),
        ("# Directed graph, once undirected\n1 2", 2, "1>2", &[0]),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected", 3, "a>b b>c c>b", &[0, 1, 1]),
    ] {
        let file = read("g.txt", text)?;
        assert_eq!((file.ids().len(), &*edges(&file)?), (nodes, expected), "{text:?}");
        assert_eq!(file.to_graph::<i32>()?.edge_ids()?.to_vec()?, ids);
    }
    assert_eq!(read_with("g.txt", "5 1\n1 2", GraphOptions::new().header(true))?.ids().len(), 5);
    assert_refused(read("g.txt", "% bip unweighted\n1 1\n1 2\n2 1"), Unsupported, "bipartite");
    assert_refused(read("g.txt", "# Nodes: 1000000000000 Edges: 1\n1 2"), Limit, "max_empty");
    Ok(())
}

/// Names are made of what means something to a spreadsheet or to the reader.
#[test]
fn any_names_stay_text_and_read_back() -> Result<()> {
    let pieces = ["=", "+", "-", "@", "'", "\"", "#", "%", " ", "\t", ",", ";", "|", "{", "}", "1", "a", "to"];
    let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
    let all = |ids: &NodeIds| Vec::from_iter((0..ids.len()).map(|node| format!("{:?}", ids.id(node).unwrap())));
    for round in 0..200 {
        let mut name = || String::from_iter((0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]));
        let [a, b, c, alone] = [(); 4].map(|()| format!("\"{}\"", name().replace('"', "\"\"")));
        let file = read("g.txt", format!("# ids are names\n{a},{b}\n{b},{c}\n# isolated node: {alone}"))?;
        let (path, separator) =
            [("g.csv", b','), ("g.tsv", b'\t')].map(|(name, by)| (folder.path().join(name), by))[round % 2].clone();
        io::write_edge_list_with_ids(&path, &file.to_graph::<i32>()?, file.ids())?;
        let text = std::fs::read_to_string(&path).unwrap();
        let mut sheet = csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(text.as_bytes());
        let is_run = |cell: &str| cell.trim_start().starts_with(['=', '+', '-', '@']);
        assert!(!sheet.records().any(|row| row.unwrap().iter().any(is_run)), "{text}");
        let back = io::read_graph(&path).map_err(|cause| cause.within(&text))?;
        assert_eq!((edges(&back)?, all(back.ids())), (edges(&file)?, all(file.ids())), "{text}");

        // As the command line writes them.
        let (ids, order) = (file.ids(), Vec::from_iter(0..file.ids().len()));
        let rows = order.iter().map(|&node| format!("\n{}{}{node}", ids.id(node).unwrap(), char::from(separator)));
        let text = format!("node{}part{}", char::from(separator), String::from_iter(rows));
        assert_eq!(
            with_file("p", &text, |path| ids.read_parts::<usize>(path)?.to_vec())
                .map_err(|cause| cause.within(&text))?,
            order
        );
        assert_eq!(
            with_file("p", &text, |path| ids.read_nodes::<usize>(path)?.to_vec())
                .map_err(|cause| cause.within(&text))?,
            order
        );
    }
    assert_eq!(read("g.csv", "from,to\n=a,'=a")?.ids().len(), 2);
    let ids = read("g.csv", "from,to\n'=1+1,#rust")?.into_ids();
    assert_eq!(ids.id(0), Some(io::NodeId::Text("=1+1")));
    assert_eq!(with_file("seeds", "# c\n#rust\n=1+1", |path| ids.read_nodes::<i32>(path)?.to_vec())?, [1, 0]);
    Ok(())
}

#[test]
fn a_written_first_edge_is_never_taken_for_counts() -> Result<()> {
    let graph: Graph = Graph::new(4, vec![3, 1, 2, 3], vec![3, 2, 3, 1])?;
    let back = with_file("g.csv", "", |path| io::write_edge_list(path, &graph).and_then(|()| io::read_graph(path)))?;
    assert_eq!(edges(&back)?, "3>3 1>2 2>3 3>1");
    Ok(())
}

#[test]
fn bad_lists_are_refused() {
    assert_refused(read("g.txt", "source\ttarget\tweight\n1\t2\t5\n\t3\t7"), Parse, "line 3: the line has no source");
    assert_refused(read("g.txt", "1\t2\t5\n\t3\t7"), Parse, "line 2: the line has no source");
    assert_refused(read("g.txt", "New York\tBo\nBo\tCy\nLos Angeles"), Parse, "line 3: the line has no target");
    assert_refused(read("g.csv", "from,to\na,b\nfrom,to\nb,c"), Parse, "line 3: the header is repeated");
    assert_refused(read("g.txt", "c flow\np max 3 2\nn 1 s\nn 3 t\na 1 2 4\na 2 3 5"), Unsupported, "DIMACS");
    assert_refused(read("g.adjlist", "1 2 3\n2 3 1"), Unsupported, ".adjlist");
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
    let blanks = read("g.txt", "source target\n\"a\tb\" \"a b\"\n5\"\tc")?.into_ids();
    assert_eq!([0, 1, 2].map(|node| blanks.id(node)), ["a\tb", "a b", "5\""].map(|name| Some(io::NodeId::Text(name))));
    assert_eq!(with_file("seeds", "a b\n\"a\tb\"", |path| blanks.read_nodes::<i32>(path)?.to_vec())?, [1, 0]);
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
