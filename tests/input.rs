//! Files as people export them, read through `idbench decode -`.
#![cfg(feature = "suite")]

mod common;

use std::io::Write;

use common::{assert_refused, idbench, stdout};

/// Not exact as floats, so any rounding shows.
const IDS: [&str; 2] = ["1050118621198921729", "1050118621198921731"];

fn fill(template: &str) -> String {
    template.replace('<', IDS[0]).replace('>', IDS[1])
}

fn read(flags: &str, file: impl Into<Vec<u8>>) -> Vec<String> {
    let lines = stdout(idbench(&format!("decode - --layout twitter {flags}")).write_stdin(file));
    lines.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn ordinary_exports_read_as_a_clean_list_does() {
    for template in [
        "<\n>",
        "\u{feff}id\r\n<\r\n\r\n>\r\n",
        "<\r>\r",
        "  '< \n=\"> \"\n",
        "<,\n>,\n",
        "id\n<\nid\n>\n",
        "Orders\nRows,2\n\nid,amount\n<,5\n,\n>,6\n",
        "sep=;\nprice;Order ID\n1,5;<\n2,5;>\n",
        "note, id\n\"a, \"\"b\"\"\n7,8\", \"<\"\n\"5 inch, >\n",
        "ann\t<\t30\nbob\t>\t20\n",
        "id,created_at\n\"=\"\"<\"\"\",1700000000000000000\n>,1700000000000000001\n",
        " id \n----\n <\n >\n(2 rows)\n\n",
        " note | id\n------+---\n \"a  +| <\n b\"   |\n c    | >\n(2 rows)\n",
        "+----+---+\n| id | n |\n+----+---+\n| < | 2 |\n| > | NULL |\n+----+---+\n2 rows in set (0.00 sec)\n",
        " id | note\n----+------\n < | a   +\n   |     +\n   | b\n > | C++\n(2 rows)\n \n",
        "report_id,weekly\n\nOrder ID,amount\n<,5\n>,6\n",
        "order_ids,\nOrder ID,amount\n<,5\n>,6\n",
        "[<,\"> \"]",
        "[\n {\"user\": {\"id\": 1}, \"id\": <},\n {\"id\": >, \"tags\": [1]},\n]\n",
        "{\"_id\":{\"$numberLong\":\"<\"}}\n{\"_id\":{\"$numberLong\":\">\"}}\n",
        "[\"a\",<]\n[\"b\",>]\n",
        "[[\"name\",\"id\"],[\"a\",<],[\"b\",>]]",
        "{\"requestId\":7,\"hits\":{\"total\":{\"value\":2},\"hits\":[{\"_id\":<},{\"_id\":>}]},\"took\":5}",
        "id\ttext\n<\t\"To be\n>\tmonitor 27\"\n",
        "id\ttext\n<\t\"two\nlines\"\n>\tx\n",
        "0\n<\n>\n",
        "id,amountpaid\n<,5\n>,6\n",
        "Customer IDs\nann,<\nbob,>\n",
        "id\n--\n<\nid\n--\n>\n",
        "{\"tweet\":<,\"tags\":[{\"a\":1}]}\n{\"tweet\":>,\"tags\":[]}\n",
        "ID\n----------\n<\n>\n\n2 rows selected.\n",
        "<\ta\n>\tb\n\\.\n",
        "{\"ids\": [<, >], \"next_cursor\": 0}",
        "{\"errors\": [ ],\n \"data\": [{\"id\": \"<\"}, {\"id\": \">\"}],\n \"meta\": {\"pages\": [1]}}\n",
    ] {
        assert_eq!(read("", fill(template)), IDS, "{template:?}");
    }
}

#[test]
fn undoes_gzip_and_utf16() {
    let text = fill("id\r\n<\r\n>\r\n");
    for text in [format!("\u{feff}{text}"), text] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide: Vec<_> = text.encode_utf16().flat_map(to_bytes).collect();
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packed.write_all(&wide).unwrap();
            assert_eq!(read("", wide), IDS);
            assert_eq!(read("", packed.finish().unwrap()), IDS);
        }
    }
}

#[test]
fn a_column_is_chosen_by_name_or_number() {
    let file = fill("id,User ID\n1,<\n2,>\n");
    assert_refused(idbench("decode -").write_stdin(file.clone()), &["--column", "`id`", "`User ID`"]);
    assert_refused(idbench("decode - --column nope").write_stdin(file.clone()), &["`nope`", "`User ID`"]);
    assert_eq!(read("--column user_id", file.clone()), IDS);
    assert_eq!(read("--column 2", file), IDS);
    assert_eq!(read("--column 3", fill("x\tid\n1\ta\t<\n2\tb\t>\n")), IDS);
}

#[test]
fn stops_at_the_first_bad_row_and_names_its_line() {
    for (template, words) in [
        ("id\r\n<\r\n\r\n1.22065E+18\r\n", &["line 4", "1.22065E+18", "scientific"][..]),
        ("id\nNULL\n<\n>\n", &["line 2", "NULL"]),
        ("user_id\nnot-an-id\n<\n>\n", &["line 2", "not an ID"]),
        ("10501186x1198921729\n<\n>\n", &["line 1", "not an ID"]),
        ("id,note\n<,\"a\nb\"\n,c\n", &["line 4", "empty"]),
        ("note,id\na,<\nb,7,>\nc,>\n", &["line 3", "columns"]),
        ("{\"id\":<}\n{\"id\":\n{\"id\":>}\n", &["line 2", "JSON"]),
        ("[<,\n>", &["cut short"]),
        ("{\"id\":2,\"data\":[<,>]}", &["jq .data", "--column"]),
        ("{\"columns\":[\"id\"],\"rows\":[[<],[>]]}", &["several arrays", "jq .rows"]),
        ("{\"data\":[<,>]", &["does not end"]),
        ("{\"page\":1,\"data\":[{\"id\":<}]}\n{\"page\":2,\"data\":[{\"id\":7}]}\n", &["jq .data"]),
        ("{\"data\":{\"id\":<,\"groups\":[4,9]}}", &["both an ID and an array"]),
        ("[<,null,>]", &["element 2"]),
        ("id\n<\n--\n>\n", &["line 3"]),
        ("\"id\"\t\"x\"\n\"1\"\t<\t\"a\"\n\"2\"\t>\t\"b\"\n", &["row names"]),
        ("id  name\n--  ----\n<  ann\n>  bob\n", &["spaces", "CSV"]),
        ("1\t1780000000\n2\t1780000005\n2\t1780000009\n", &["more than one column"]),
        ("orderid,customer_id\n1,7\n2,7\n", &["`orderid`", "`customer_id`"]),
        ("order_number,customer_id\n1,7\n2,7\n", &["`order_number`", "`customer_id`"]),
        ("order_id,customer_id\nORD-1,7\nORD-2,7\n", &["`order_id`", "`customer_id`"]),
        ("1,001\n1,002\n", &["one number or several columns"]),
        ("id,name\n", &["a header but no IDs"]),
        ("[]", &["no IDs"]),
        ("\n\n", &["empty"]),
        ("\0\0\0\x01\x02", &["binary"]),
        ("PK\x03\x04", &["CSV"]),
    ] {
        assert_refused(idbench("decode -").write_stdin(fill(template)), words);
    }
    assert_refused(idbench("decode -").write_stdin("7".repeat(9 << 20)), &["line 1", "8 MiB"]);
}
