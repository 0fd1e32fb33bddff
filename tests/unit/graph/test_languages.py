"""Symbols and calls in each language. Each project also has calls that must not be guessed."""

from pathlib import Path

import pytest

from benchmarks.oracles import ast_symbols
from continuum.graph.code.parsing import parse
from tests.stores import ROOT


def test_python_symbols_equal_those_of_ast_on_this_package():
    paths = [str(p.relative_to(ROOT)) for p in (ROOT / "coordinator").rglob("*.py")]
    found = {
        (path, symbol.name, symbol.line, symbol.end_line)
        for path in paths
        for symbol in parse(path, (ROOT / path).read_bytes(), outline=True).symbols.values()
    }
    assert found == ast_symbols(ROOT, paths)


async def test_python(repo, graph, edges):
    repo.write(
        {
            "src/app/__init__.py": "from .cart import Cart",
            "src/app/cart.py": """
                class Base:
                    def __init__(self): ...
                    def total(self): ...
                class Cart(Base):
                    def total(self) -> "Cart | None": return super().total()
                    def add(self): self.total()
                def other(): ...
            """,
            "src/app/main.py": """
                import app.cart as c
                from app import Cart
                def run(carts: list[Cart]):
                    for each in carts: each.total().add()
                    c.other()
                def make(): Cart()
                def shadowed(run, thing): run(); thing.add()
                def either(flag):
                    x = c.Base.total if flag else None
                    y = run
                    y = make
                    x(); y()
            """,
        }
    )
    await graph.ingest(repo.root)
    assert await edges(graph, "CALLS") == {
        *("Cart.total > Base.total", "Cart.add > Cart.total", "run > Cart.total", "run > Cart.add"),
        *("run > other", "make > Cart", "make > Base.__init__"),
    }
    assert (await graph.node("shadowed")).properties["unresolved"] == ["run", "thing.add"]
    found = await graph.dependents("src/app/cart.py")
    assert {each.node.name for each in found} == {"app", "app.main"}


async def test_rust(repo, graph, edges):
    repo.write(
        {
            "Cargo.toml": '[package]\nname = "my-shop"',
            "src/lib.rs": "mod cart; mod more; pub use cart::Cart;",
            "src/cart.rs": """
                pub struct Cart { items: Vec<Item> }
                pub struct Item;
                pub trait Priced { fn price(&self) -> u8; fn twice(&self) { self.price(); } }
                impl Priced for Item { fn price(&self) -> u8 { 1 } }
                impl Cart {
                    pub fn new() -> Option<Self> { None }
                    fn sum(&self) { for i in &self.items { assert_eq!(i.price(), 1); i.twice() } }
                }
            """,
            "src/more.rs": "use crate::Cart; impl Cart { pub fn len(&self) {} }",
            "tests/it.rs": """
                use my_shop::Cart;
                fn good() { if let Some(c) = Cart::new() { c.len() } }
                fn foreign(c: Cart) { let c = String::new(); c.len(); }
            """,
        }
    )
    await graph.ingest(repo.root)
    assert await edges(graph, "CALLS") == {
        *("Priced.twice > Priced.price", "Cart.sum > Item.price", "Cart.sum > Priced.twice"),
        *("good > Cart.new", "good > Cart.len"),
    }


async def test_go(repo, graph, edges):
    repo.write(
        {
            "go.mod": "module example.com/shop\n",
            "cart/a.go": """
                package cart
                type base struct{}
                type Cart struct{ base }
                type Closer interface{ Close() }
                func New() (*Cart, error) { return nil, nil }
            """,
            "cart/b.go": "package cart\nfunc (b *base) Total() {}\nfunc (c Cart) Close() { New() }",
            "main.go": """
                package main
                import ("os"; "example.com/shop/cart")
                func main() { c, _ := cart.New(); c.Total() }
                func shut(c cart.Closer) { c.Close() }
                func foreign() { cart, _ := os.Open(""); cart.New(); cart.Close() }
            """,
        }
    )
    await graph.ingest(repo.root)
    assert await edges(graph, "CALLS") == {
        *("Cart.Close > New", "main > New", "main > base.Total", "shut > Closer.Close")
    }
    assert await edges(graph, "IMPORTS") == {"shop > cart"}


async def test_typescript_and_javascript(repo, graph, edges):
    repo.write(
        {
            "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./lib/*"],}}} // note',
            "lib/index.ts": 'export * from "./cart.js"; export { default as tax } from "./tax";',
            "lib/cart.ts": """
                export class Cart { constructor(private next?: Cart) {} add() { this.next?.add() } }
                export function over(a: string): void;
                export function over(a: any) {}
            """,
            "lib/tax.js": "module.exports = function tax() {};",
            "view.tsx": """
                import { Cart, tax, over } from "@/index";
                const Row = () => <b>{tax()}</b>;
                export function View(x: any) { new Cart().add(); over(""); return <Row /> }
                function foreign(x: any, tax: any) { x.add(); tax() }
            """,
            "old.js": """
                function Old() {}
                Old.prototype.a = function () { this.b() };
                Old.prototype.b = function () {};
                exports.make = () => new Old();
            """,
            "use.js": 'const { make } = require("./old"); make().a();',
        }
    )
    assert not (await graph.ingest(repo.root)).problems
    assert await edges(graph, "CALLS") == {
        *("Cart.add > Cart.add", "Row > tax", "View > Cart", "View > Cart.constructor"),
        *("View > Cart.add", "View > over", "View > Row", "Old.a > Old.b", "make > Old"),
        *("use.js > make", "use.js > Old.a"),
    }


SOURCE = 'def café():\n    "Déjà vu."\n\nclass B:\n    def m(self): café()\n'


@pytest.mark.parametrize(
    "data",
    [
        SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
        SOURCE.replace("\n", "\r").encode(),
        SOURCE.encode("utf-16"),
        SOURCE.rstrip().encode("latin-1"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert parse("a.py", data) == parse("a.py", SOURCE.encode())


def test_valid_python_that_the_grammar_stumbles_on_is_no_problem():
    facts = parse("a.py", b"def f(a):\n    return a[0], *(a[i] for i in a)\ndef g(): ...\n")
    assert (list(facts.symbols), facts.problem) == (["f", "g"], "")


@pytest.mark.parametrize("name", ["a.py", "a.rs", "a.go", "a.ts", "a.jsx"])
def test_text_of_any_kind_is_read_without_raising(name):
    source = Path(__file__).read_bytes()
    for start in range(0, len(source), 499):
        parse(name, source[start : start + 900])
    assert parse(name, b"f(" * 3000).problem
