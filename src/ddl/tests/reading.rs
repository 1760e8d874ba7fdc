use super::*;
use crate::trial::{ColumnType, Values};

#[test]
fn reads_pg_dump() {
    let declared = read(PG_DUMP);
    assert_eq!(
        outline(&declared),
        [
            "orders: orders_pkey!(id) orders_public_id_key!(public_id) orders_tenant_id_id_key!(tenant_id id) \
             orders_recent(tenant_id -created_at +total) orders_ref!(tenant_id Ref; No) orders_unsent(customer_id)",
            "order_lines: order_lines_pkey!(order_id line)",
            "payments: payments_pkey!(id paid_at) payments_order(order_id) payments_2025_paid(paid_at)",
        ]
    );
    let orders = declared.schema.root();
    assert_eq!((orders.fill_factor, index(orders, "orders_recent").fill_factor), (Some(80), Some(70)));
    assert_eq!(column(orders, "total").data_type, ColumnType::BIGINT);
    assert_eq!(column(orders, "state").data_type, ColumnType::Enum);
    assert_eq!(column(orders, "created_at").data_type, ColumnType::Timestamp { digits: 3, is_short: false });
    assert_eq!(column(orders, "public_id").values, Values::PublicKey);
    for words in
        [["orders_tags", "GIN"], ["orders_doubled", "* 2"], ["orders.spot", "place"], ["line_notes", "children"]]
    {
        assert_says(&declared.left_out, &words);
    }
    assert_says(&declared.assumptions, &["payments is partitioned"]);
    let archived = DeclaredSchema::read(PG_DUMP, None, Some("archive.orders"), &StatedTables::new()).unwrap();
    assert_eq!((archived.schema.tables.len(), archived.schema.root().columns.len()), (1, 2));
}

#[test]
fn reads_mysqldump_and_each_form_of_show_create_table() {
    let declared = read(MYSQLDUMP);
    assert_eq!(
        outline(&declared),
        [
            "orders: primary!(id) orders_key!(key) orders_body(body -made) orders_customer(customer_id)",
            "order_items: primary!(id) one_sku!(order_id sku)",
        ]
    );
    let orders = declared.schema.root();
    assert_eq!(index(orders, "orders_body").columns[0].prefix_bytes, Some(20));
    assert_eq!(
        column(orders, "key").data_type,
        ColumnType::Text { limit: Some(191), is_padded: false, is_single_byte: true }
    );
    assert_eq!(column(orders, "updated_at").data_type, ColumnType::Timestamp { digits: 0, is_short: true });
    assert_eq!(column(orders, "total").data_type, ColumnType::Decimal { precision: 12, scale: 2 });
    assert_eq!(column(orders, "is_gift").data_type, ColumnType::Boolean);
    assert_eq!(declared.current_key.encoding, Some(KeyEncoding::Text));
    for words in [
        ["orders_words", "FULLTEXT"],
        ["doubled", "virtual"],
        ["order_items", "COMPRESSED"],
        ["events", "rows_per_parent"],
    ] {
        assert_says(&declared.left_out, &words);
    }
    let raw = include_str!("../../../tests/fixtures/ddl/show-create-batch.txt").replace("\\n", "\n");
    for shown in [
        &raw,
        include_str!("../../../tests/fixtures/ddl/show-create-box.txt"),
        include_str!("../../../tests/fixtures/ddl/show-create-list.txt"),
        include_str!("../../../tests/fixtures/ddl/show-create-batch.txt"),
    ] {
        assert_eq!(read(shown).schema, declared.schema);
        assert_eq!(
            read(&format!("mysql> SHOW CREATE TABLE orders\\G\n{shown}1 row in set (0.00 sec)")).schema,
            declared.schema
        );
    }
}

#[test]
fn reads_sqlites_schema() {
    let declared = read(SQLITE_SCHEMA);
    assert_eq!(
        outline(&declared),
        ["orders: primary!(id) orders_unpaid(shop id -id)", "order_tags: primary!(order_id tag)"]
    );
    assert_eq!(column(declared.schema.root(), "shop id").data_type, ColumnType::BIGINT);
    assert_eq!(index(declared.schema.root(), "orders_unpaid").filter.len(), 2);
    assert_says(&declared.left_out, &["orders.extra"]);
}

#[test]
fn line_ends_odd_spaces_and_the_excerpt_change_nothing() {
    for sql in [PG_DUMP, MYSQLDUMP, SQLITE_SCHEMA] {
        let declared = read(sql);
        for same in [
            sql.replace('\n', "\r\n"),
            sql.replace('\n', "\r"),
            sql.replace("REFERENCES ", "REFERENCES\u{a0}"),
            declared.sql.clone(),
        ] {
            assert_eq!(read(&same).schema, declared.schema);
        }
        assert!(!declared.sql.contains("never") && !declared.sql.contains("TRIGGER"));
    }
}

#[test]
fn migrations_apply_in_their_order() {
    let postgres = "
        create table Purchases (id serial, code text, gone int, state int)
        create table base (made timestamptz not null);
        alter table purchases add primary key (id), add column if not exists code text, add shop_id int not null;
        create table items (purchase int references purchases (id), like base);
        create table strays (purchase int constraint stray references purchases);
        create index on purchases (gone, state); create index old on purchases (state); create index on purchases (shop_id);
        create unique index concurrently if not exists by_code on purchases (code);
        alter table purchases drop column gone; drop index if exists nothing, old;
        alter table purchases rename to orders; alter table orders rename column id to order_id;
        alter table orders rename code to token; alter index by_code rename to by_token;
        alter table orders add constraint one_token unique using index by_token;
        alter table orders alter order_id type bigint using order_id::bigint; alter table strays drop constraint stray;
shop=# create index pasted on orders (state);";
    let declared = read(postgres);
    assert_eq!(
        outline(&declared),
        ["orders: primary!(order_id) purchases_shop_id_idx(shop_id) one_token!(token) pasted(state)", "items: "]
    );
    assert_eq!(declared.current_key.declared_type, "bigint");
    assert_eq!(column(&declared.schema.tables[1], "made").values, Values::Clock);
    assert_eq!(read(&declared.sql).schema, declared.schema);

    let mysql = "USE old; CREATE TABLE orders (x int); USE shop; DROP DATABASE old; DROP TABLE old.orders; # it's gone
        CREATE TABLE `orders` (a int, b int, id int NOT NULL, INDEX (a, b), INDEX (b));
        ALTER TABLE `orders` ADD PRIMARY KEY (`id`), DROP a, ADD c int AFTER b, ADD INDEX both_of (c, b), DROP KEY b;
        ALTER TABLE `orders` MODIFY `id` bigint NOT NULL AUTO_INCREMENT FIRST, CHANGE c d int, AUTO_INCREMENT=5;";
    let declared = read(mysql);
    assert_eq!(outline(&declared), ["orders: primary!(id) a(b) both_of(d b)"]);
    assert_eq!(declared.schema.root().columns.iter().map(|it| &it.name).collect::<Vec<_>>(), ["id", "b", "d"]);
}

const ORDERS: &str = "CREATE TABLE orders (id bigint PRIMARY KEY, a int, b int);\n";

#[test]
fn other_statements_are_passed_over_whatever_they_hold() {
    let deep = "(".repeat(100_000);
    let others = format!(
        "CREATE TABLE other (a ??? , {deep};\nCREATE WIDGET;\nCREATE INDEX x ON other (;\n/* a /* b */ ' */ ☃;\n"
    );
    let declared =
        read(&format!("{others}{ORDERS}{others}\\i more.sql\nDO $$ BEGIN ALTER TABLE orders ADD c int; END $$;"));
    assert_eq!(declared.schema, read(ORDERS).schema);
    assert_says(&declared.left_out, &["Line 10", "another file"]);
    assert_says(&declared.left_out, &["DO block at line 11"]);
}

#[test]
fn what_changes_the_storage_is_costed_or_listed() {
    for (sql, words) in [
        ("CREATE INDEX i ON orders (a);\nCREATE INDEX i ON orders (b);", "line 3 gives it the name of another"),
        ("ALTER TABLE orders SET UNLOGGED;", "UNLOGGED"),
        ("ALTER TABLE orders ENGINE=InnoDB KEY_BLOCK_SIZE=8;", "KEY_BLOCK_SIZE=8"),
        ("ALTER TABLE `orders` COMPRESSION='zlib', ENGINE=InnoDB;", "COMPRESSION=zlib"),
        ("ALTER TABLE orders ENGINE=InnoDB `PAGE_COMPRESSED`='ON';", "PAGE_COMPRESSED=on"),
    ] {
        assert_says(&read(&format!("{ORDERS}{sql}")).left_out, &[words]);
    }
    let declared = read(&format!(
        "{ORDERS}CREATE INDEX i ON orders (a); CREATE INDEX IF NOT EXISTS i ON orders (a);
         ALTER INDEX i SET (fillfactor = 50); ALTER TABLE orders SET UNLOGGED; ALTER TABLE orders SET LOGGED;
         ALTER TABLE orders KEY_BLOCK_SIZE=0; SHOW CREATE TABLE orders;"
    ));
    assert_eq!((index(declared.schema.root(), "i").fill_factor, declared.left_out.len()), (Some(50), 0));
    assert_eq!(read(&declared.sql).schema, declared.schema);
}

#[test]
fn what_cannot_be_read_about_the_tables_is_an_error_with_its_line() {
    for (second_line, words) in [
        ("CREATE INDEX i ON orders (a b);", "a comma"),
        ("CREATE INDEX i ON orders (c);", "no column `c`"),
        ("CREATE INDEX i ON orders (a) WHERE a >;", "cannot read"),
        ("CREATE INDEX i orders (a);", "cannot read the start"),
        ("CREAT INDEX i ON orders (a);", "cannot read the start"),
        ("2  CREATE INDEX i ON orders (a);", "cannot read the start"),
        ("\x1b[32mCREATE INDEX i ON orders (a);", "cannot read the start"),
        ("And the items: CREATE TABLE items (a bigint REFERENCES orders);", "cannot read the start"),
        ("CREAT TABLE items (a bigint REFERENCES orders (id));", "cannot read the start"),
        ("CREATE INDEX i ON orders (a;", "never closed"),
        ("ALTER TABLE orders ADDD c int;", "ADD"),
        ("ALTER TABLE orders ADD PRIMARY KEY (a);", "another primary key"),
        ("ALTER TABLE orders ADD a int;", "already a column"),
        ("CREATE TABLE orders (id int);", "already created at line 1"),
        ("CREATE TABLE items (a int b int REFERENCES orders);", "table items"),
        ("CREATE TABLE items (a int, b int, FOREIGN KEY (a, b) REFERENCES orders);", "2 columns refers to 1"),
        ("COMMENT ON TABLE x IS 'it's';\nCREATE TABLE y (a text DEFAULT 'z');", "quote is never closed"),
        ("/* open", "comment is never closed"),
    ] {
        assert_refused(&format!("{ORDERS}{second_line}"), "", &[words, "line 2"]);
    }
    assert_refused("CREATE TABLE orders (\n  id int, /* a\n b */\n  a int NOT NUL\n)", "", &["line 4", "NOT NUL"]);
    assert_refused("CREATE TABLE orders AS SELECT 1", "", &["not written out"]);
    assert_refused("CREATE TABLE orders (LIKE b); CREATE TABLE b (LIKE orders)", "", &["more than 32"]);
    assert_refused("CREATE DOMAIN d AS d; CREATE TABLE orders (id d)", "", &["more than 32"]);
    assert_refused("CREATE TABLE order_lines (id int)", "", &["no table `orders`", "order_lines"]);
    assert_refused("1 CREATE TABLE orders (id int)", "", &["line 1", "cannot read the start"]);
    assert_refused("SELECT 1", "", &["no CREATE TABLE"]);
}

#[test]
fn limits_are_enforced_and_all_within_them_is_safe() {
    let partial = |condition: String| format!("{ORDERS}CREATE INDEX i ON orders (a) WHERE {condition}");
    let nested =
        |open: &str, close: &str, depth: usize| partial(format!("{}a{}", open.repeat(depth), close.repeat(depth)));
    for (open, close) in [("(", ")"), ("abs(", ")"), ("CAST(", " AS int)"), ("ARRAY[", "]"), ("(b OR ", ")")] {
        read(&nested(open, close, limits::NESTING));
        assert_refused(&nested(open, close, limits::NESTING + 1), "", &["more than 32 deep"]);
    }
    for link in ["::int", "+1", " OR a", " AND a"] {
        read(&partial(format!("a{}", link.repeat(limits::CLAUSE_TOKENS / 2 - 1))));
        assert_refused(&partial(format!("a{}", link.repeat(limits::CLAUSE_TOKENS))), "", &["words and signs"]);
    }
    assert_refused(&nested("NOT ", "", 1000), "", &["line 2"]);
    assert_refused(&partial(format!("a = '{}'", "x".repeat(300_000))), "", &["256 KiB"]);
    let many = |count: usize, statement: &str| {
        (0..count).fold(ORDERS.to_owned(), |sql, number| sql + &statement.replace('#', &number.to_string()))
    };
    assert_refused(&many(65, "CREATE INDEX i# ON orders (a);"), "", &["64 indexes"]);
    assert_refused(&many(998, "ALTER TABLE orders ADD c# int;"), "", &["1,000 columns"]);
    let children = many(200, "CREATE TABLE t# (a bigint REFERENCES orders);");
    assert_refused(&children, "", &["at most 199"]);
    assert_says(&try_read(&children, "t7.rows_per_parent = 0").unwrap().left_out, &["t7", "not counted"]);
}

#[test]
fn no_missing_word_causes_a_panic() {
    for sql in [PG_DUMP, MYSQLDUMP, SQLITE_SCHEMA] {
        let DeclaredSchema { sql, dialect, .. } = read(sql);
        let words: Vec<&str> = sql.split_inclusive([' ', '(', ',']).filter(|word| *word != " ").collect();
        for gap in (0..words.len()).step_by(2) {
            let damaged = [&words[..gap], &words[gap + 1..]].concat().concat();
            if let Err(error) = DeclaredSchema::read(&damaged, Some(dialect), Some("orders"), &StatedTables::new()) {
                assert!(!error.to_string().contains("parser failed"), "{damaged}");
            }
        }
    }
}

#[test]
fn a_file_that_is_not_sql_text_is_refused_for_what_it_is() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = || read_file(file.path()).unwrap_err().to_string();
    for (bytes, words) in
        [(&b"PGDMP\x01"[..], "archive"), (b"SQLite format 3\0", "SQLite database"), (b"\xe9", "UTF-8")]
    {
        std::fs::write(file.path(), bytes).unwrap();
        assert!(refusal().contains(words), "{words}");
    }
    file.as_file().set_len(limits::FILE_BYTES + 1).unwrap();
    assert!(refusal().contains("32 MiB"));
}
