"""Text files read the same however they were saved."""

import numpy as np
import pandas as pd
import pytest

from rbench import InputError
from rbench.datasets import read_array

MATRIX = [[1.5, -2.0, 30.0], [4.0, 0.25, 6.0], [7.0, 8.0, 1200.5]]
PLAIN = "1.5,-2,30\n4,0.25,6\n7,8,1200.5\n"
NAMED = "a,b,c\n" + PLAIN
SAVED = {
    "plain": PLAIN,
    "header": NAMED,
    "no last newline": PLAIN.strip(),
    "windows": NAMED.replace("\n", "\r\n"),
    "old mac": NAMED.replace("\n", "\r"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "unicode text": NAMED.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "ansi": ("é,°C,µ\n" + PLAIN).encode("cp1252"),
    "semicolons": NAMED.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"1,5",-2,30\n4,"0,25",6\n7,8,"1200,5"\n',
    "separator line": "sep=;\n" + NAMED.replace(",", ";"),
    "quoted": '"1.5","-2","30"\n"4","0.25","6"\n"7","8","1200.5"\n',
    "aligned": "  1.5  -2     30\n  4     0.25   6\n  7     8   1200.5  \n",
    "padded": NAMED.replace(",", " , "),
    "title": "Run 7 of 2024,,\n,,\n" + NAMED,
    "units": "a,b,c\nkg,m,s\n" + PLAIN,
    "comments": "# by hand\n" + PLAIN + "# end\n",
    "empty rows and columns": NAMED.replace("\n", ",,\n,,,,\n"),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "exponents": PLAIN.replace("1200.5", "1.2005E+03"),
    "row names": "site,a,b,c\nx,1.5,-2,30\ny,4,0.25,6\nz,7,8,1200.5\n",
    "years as header": "site,2019,2020,2021\nx,1.5,-2,30\ny,4,0.25,6\nz,7,8,1200.5\n",
    "pandas": pd.DataFrame(MATRIX).to_csv(),
    "r": '"a" "b" "c"\n"1" 1.5 -2 30\n"2" 4 0.25 6\n"3" 7 8 1200.5\n',
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, key=None):
        (tmp_path / "x.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_array(tmp_path / "x.csv", key).tolist()

    return write_and_read


@pytest.mark.parametrize("way", SAVED)
def test_a_matrix_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]) == MATRIX


def test_a_long_table_keeps_its_digits(read):
    matrix = np.random.default_rng(0).normal(size=(80, 3))
    text = pd.DataFrame(matrix, columns=list("abc")).to_csv(index=False)
    np.testing.assert_allclose(read(text), matrix, rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NAMED.replace("0.25", ""), "line 3, column b: the value is missing"),
        (NAMED.replace("0.25", "NaN"), "line 3, column b.*finite"),
        (NAMED.replace("4,", "#DIV/0!,"), "line 3, column a: '#DIV/0!'"),
        (NAMED.replace(",", ";").replace(".", ",").replace("8", "B"), "line 4, column b: 'B'"),
        (NAMED.removesuffix(",1200.5\n"), "line 4, column c.*may be truncated"),
        ('1,"1,200"\n5,"3,400"\n', "1,200.*thousands"),
        ("1;1.200\n5;3.400\n", "1.200.*thousands"),
        (pd.DataFrame(MATRIX).to_csv(index=False), "header does that pandas writes"),
        (NAMED.replace("1.5,-2,30", "n/a,NA,#N/A"), "line 2, column a: 'n/a'"),
        ("a,b,c\n", "no row of numbers"),
        ("day,site,count\n1,north,5\n2,south,6\n", r"text in column site.*problem\.key"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_with_a_key_each_row_is_one_entry(read):
    table = "year,site,count\n2021,south,5\n2019,north,6\n2021,north,7\n2021,north,1\n"
    assert read(table, "count") == [[0, 6], [5, 8]]
    by_hand = "Day;Site;Count\n05.01.2024;Süd;1,5\n05.01.2024;Nord;2\n06.01.2024;su\u0308d ;3\n"
    assert read(by_hand, "count") == [[1.5, 2], [3, 0]]
    with pytest.raises(InputError, match="Did you mean 'count'"):
        read(table, "counts")
