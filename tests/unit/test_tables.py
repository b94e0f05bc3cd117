import gzip
import hashlib
import math
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyrl_hf import PolyRLError, read_table
from polyrl_hf.data import named
from polyrl_hf.data.labels import read_labels
from polyrl_hf.data.numbers import NumberReader, readings
from polyrl_hf.data.output import write_table

ROWS = [["name", "smiles", "CO2"], ["Tröger", "C=Cc1ccccc1", "1.5"], ["PE", "*CC*", "12.25"], ["PP", "*CC(*)C", ""]]


def joined(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def read(content, name="table.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(name, **options)


def cells(table):
    return [table.columns, *(row.cells for row in table)]


@pytest.mark.parametrize(
    "content",
    [
        joined(),
        joined(separator=";", end="\r\n").encode("cp1252"),
        joined(separator="\t").encode("utf-16"),
        joined(separator=" | ", end="\r"),
        joined(separator=", ").encode("utf-8-sig"),
        joined([[f'"{cell}"' for cell in row] for row in ROWS]),
        "My membranes,,\n# measured in 2020\n\n" + joined(end="\n,,\n"),
        "sep=;\n" + joined(separator=";", end=";;\n"),
    ],
)
def test_every_way_of_saving_reads_the_same(content):
    table = read(content)
    assert cells(table) == ROWS
    assert table.structure == 1


def test_other_formats():
    from datasets import Dataset

    frame = pd.DataFrame(
        {"name": ["Tröger", "PE", "PP"], "smiles": [row[1] for row in ROWS[1:]], "CO2": [1.5, 12.25, None]}
    )
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", startrow=2, index=False)
    for table in (
        read(gzip.compress(joined().encode()), "t.csv.gz"),
        *map(read_table, ("t.parquet", "t.xlsx", frame, Dataset.from_pandas(frame))),
    ):
        assert cells(table) == ROWS


def test_without_a_header_no_bad_row_is_mistaken_for_one():
    assert [row.text for row in read("polystyrene\nC=C\n*CC*\n", "t.txt")] == ["polystyrene", "C=C", "*CC*"]
    assert [row.text for row in read("C=C ethylene\n*CC* PE\n*CC(*)C PP\n", "t.smi")] == ["C=C", "*CC*", "*CC(*)C"]


def test_a_stray_quote_swallows_no_rows():
    table = read('smiles,note\n*CC*,"2 inch\n*CCO*,"two\nlines"\n*CC(*)C,x\n')
    assert [(row.number, row.text) for row in table] == [(2, "*CC*"), (3, "*CCO*"), (5, "*CC(*)C")]


def test_it_asks_which_column_or_sheet():
    with pytest.raises(PolyRLError, match="several columns of structures: first, second"):
        read("first,second\n*CC*,*CCO*\n")
    assert [row.text for row in read_table("table.csv", "SECOND")] == ["*CCO*"]
    book = openpyxl.Workbook()
    book.active.append(["*CC*"])
    book.create_sheet("More").append(["*CCO*"])
    book.save("t.xlsx")
    with pytest.raises(PolyRLError, match="Name one"):
        read_table("t.xlsx")
    assert [row.text for row in read_table("t.xlsx#More")] == ["*CCO*"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b\n1,2\n", "no column of P-SMILES"),
        ("t.csv", b"smiles\n", "no rows"),
        ("t.csv.gz", gzip.compress(joined().encode())[:-12], "damaged"),
        ("t.xlsx", b"text", "damaged"),
        ("t.parquet", b"text", "damaged"),
        ("t.csv", b"C" * 200_000, "limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unreadable_files(name, content, cause):
    with pytest.raises(PolyRLError, match=cause):
        read(content, name)


@given(st.floats(1e-3, 1e7))
def test_numbers_in_both_conventions(value):
    text = f"{value:,.4f}"
    for cell in (text, text.translate(str.maketrans(",.", ".,")), text.replace(",", " ").replace(".", ",")):
        assert NumberReader([cell], ";").read(cell, "") == pytest.approx(round(value, 4))


def test_an_ambiguous_number_follows_its_table_or_is_refused():
    assert NumberReader(["1,234", "0,5"], ";").read("1,234", "") == 1.234
    assert NumberReader(["1,234", "0.5"], ",").read("1,234", "") == 1234
    with pytest.raises(PolyRLError, match=r"could be 1\.234 or 1234"):
        NumberReader(["1,234", "17"], ",").read("1,234", "row 2")
    assert not any(
        map(readings, ["<0.01", "n/a", "nan", "inf", "1-2", "5 GPU", "1e999", "1_0", "10\N{SUPERSCRIPT THREE}"])
    )


def labelled(header, extra=""):
    return header + "\n" + "".join(f"*{'C' * n}O*,{n}\n" for n in range(1, 26)) + extra


@pytest.mark.parametrize(
    "title", ["CO2", "co2", "P(CO2) [Barrer]", "CO\N{SUBSCRIPT TWO} permeability", "P_CO2", "CO2\n,Barrer"]
)
def test_gas_headers(title):
    labels = read_labels([read(labelled(f"SMILES,{title}"))])
    assert labels.targets == ["log10_CO2"]
    assert sorted(labels.values[:, 0]) == pytest.approx([math.log10(n) for n in range(1, 26)])


@pytest.mark.parametrize("title", ["CO2 (GPU)", "CO2\n,GPU", "ln_CO2", "CO2 flux"])
def test_an_unclear_unit_is_refused(title):
    with pytest.raises(PolyRLError, match=r"unit of .* is unclear"):
        read_labels([read(labelled(f"smiles,{title}"))])


def test_bad_values_are_reported_by_row_and_repeats_merge():
    labels = read_labels([read(labelled("smiles,CO2", "*CC*,<0.01\n*CC*,0\n*CC*,-3\nCC,5\n*OCOC*,10\n*OC*,1000\n"))])
    assert [place for place, _ in labels.problems] == [f"table.csv, row {n}" for n in range(27, 31)]
    assert len(labels.polymers) == 25
    assert [conflict[:4] for conflict in labels.conflicts] == [("*CO*", "log10_CO2", 0, 3)]
    assert labels.values[[p.psmiles for p in labels.polymers].index("*CO*"), 0] == 1


def test_too_few_rows_and_wrong_scales():
    with pytest.raises(PolyRLError, match="needs 20"):
        read_labels([read("smiles,Tg\n*CC*,190\n*CCO*,210\n")])
    with pytest.raises(PolyRLError, match="do not look like log10 Barrer"):
        read_labels([read(labelled("smiles,log10_CO2"))])


def test_text_does_not_become_a_formula():
    write_table(Path("out.csv"), ["=a", "b", "c", "d"], [["=1+1", "-2.5", "*CC*", "@x"]])
    assert Path("out.csv").read_text() == "'=a,b,c,d\n'=1+1,-2.5,*CC*,'@x\n"


def test_a_failed_write_leaves_the_old_file():
    def rows():
        yield ["new"]
        raise OSError("No space left on device")

    Path("out.csv").write_text("old")
    with pytest.raises(OSError, match="No space"):
        write_table(Path("out.csv"), ["a"], rows())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.csv", "old")]


def test_named_sets_download_once_and_are_checked(tmp_path, monkeypatch):
    content = b"smiles\n*CC*\n"
    (tmp_path / "set.csv").write_bytes(content)
    blob = hashlib.sha1(b"blob 12\0" + content).hexdigest()
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *parts: tmp_path.joinpath("cache", *parts))
    monkeypatch.setitem(named.NAMED_SETS, "good", named.NamedSet("set.csv", blob, ""))
    monkeypatch.setitem(named.NAMED_SETS, "bad", named.NamedSet("set.csv", "0" * 40, ""))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(named, "HOST", f"http://127.0.0.1:{server.server_port}")
        first = named.fetch("good")
        with pytest.raises(PolyRLError, match="damaged"):
            named.fetch("bad")
        server.shutdown()
    assert named.fetch("good") == first
    assert [path.read_bytes() for path in (tmp_path / "cache").rglob("*.csv")] == [content]
    monkeypatch.setenv("POLYRL_DATA_DIR", str(tmp_path))
    assert named.fetch("good") == tmp_path / "set.csv"
