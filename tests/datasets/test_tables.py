"""Text files read the same however they were saved."""

import re
import warnings
from datetime import date

import numpy as np
import openpyxl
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
    "comments": "# by hand\n" + PLAIN + "# end\n",
    "empty rows and columns": NAMED.replace("\n", ",,\n,,,,\n"),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "exponents": PLAIN.replace("1200.5", "1.2005E+03"),
    "row names": "site,a,b,c\nx,1.5,-2,30\ny,4,0.25,6\nz,7,8,1200.5\n",
    "numbered names": "s1,1.5,-2,30\ns2,4,0.25,6\ns3,7,8,1200.5\n",
    "a name on two lines": 'site,a,b,c\n"x\nand ""w""",1.5,-2,30\ny,4,0.25,6\nz,7,8,1200.5\n',
    "inches": 'pipe,a,b,c\nwide 5",1.5,-2,30\nthin 2",4,0.25,6\nz,7,8,1200.5\n',
    "namibia": "land,a,b,c\nNA,1.5,-2,30\nZA,4,0.25,6\nBW,7,8,1200.5\n",
}
TOLD = {
    "answers as header": "yes,no,<5\n" + PLAIN,
    "full row of units": "a,b,c\nkg,m,s\n" + PLAIN,
    "markdown": "|a|b|c|\n|---|---|---|\n|1.5|-2|30|\n|4|0.25|6|\n|7|8|1200.5|\n",
    "banner": "#######\n# title\n#######\n" + PLAIN,
    "sodium": "Na,K,Cl\n" + PLAIN,
    "units": "a,b,c\nkg,-,s\n" + PLAIN,
    "details above": "Rows,3\n\n" + NAMED,
    "quantiles as header": "5%,50%,95%\n" + PLAIN,
    "years as header": "place,2019,2020,2021\nx,1.5,-2,30\ny,4,0.25,6\nz,7,8,1200.5\n",
    "pandas": pd.DataFrame(MATRIX).to_csv(),
    "r": '"a" "b" "c"\n"1" 1.5 -2 30\n"2" 4 0.25 6\n"3" 7 8 1200.5\n',
    "id": "a,Subject ID,b,c\n1.5,17,-2,30\n4,12,0.25,6\n7,40,8,1200.5\n",
    "numbered rows": "#,name,a,b,c\n1,x,1.5,-2,30\n2,y,4,0.25,6\n3,z,7,8,1200.5\n",
    "total row": SAVED["row names"] + "Total,12.5,6.25,1236.5\n",
    "total and mean": SAVED["row names"] + "Sum,12.5,6.25,1236.5\nMean,4.17,2.08,412.17\n",
    "total column": "a,b,c,Total\n1.5,-2,30,29.5\n4,0.25,6,10.25\n7,8,1200.5,1215.5\n",
    "groups": "sex,a,b,c\nM,1.5,-2,30\nF,4,0.25,6\nM,7,8,1200.5\n",
    "row in a comment": PLAIN + "#1,2,3\n",
    "empty column": "a,b,c,d\n" + PLAIN.replace("\n", ",\n"),
    "newest first": "day,a,b,c\n2024-03-01,7,8,1200.5\n2024-02-01,4,0.25,6\n2024-01-01,1.5,-2,30\n",
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, key=None):
        (tmp_path / "x.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_array(tmp_path / "x.csv", key).tolist()

    return write_and_read


@pytest.mark.parametrize("way", SAVED)
def test_a_matrix_reads_the_same_however_it_was_saved(read, way):
    with warnings.catch_warnings(action="error"):
        assert read(SAVED[way]) == MATRIX


@pytest.mark.parametrize("way", TOLD)
def test_what_may_be_data_is_left_out_only_with_a_warning(read, way):
    with pytest.warns(UserWarning, match="left out|order of time"):
        assert read(TOLD[way]) == MATRIX


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ("dose,1,2\nlow,5,3\nhigh,7,4\n", [[[1, 2], [5, 3], [7, 4]], [[5, 3], [7, 4]]]),
        ("2019,2020\n5,3\n7,4\n", [[[2019, 2020], [5, 3], [7, 4]], [[5, 3], [7, 4]]]),
        ("70 kg,1,2\n65 kg,3,4\n80 kg,5,6\n", [[[1, 2], [3, 4], [5, 6]]]),
        ("ann,1,2,3\nbob,4,5,6\n", [[[1, 2, 3], [4, 5, 6]], [[4, 5, 6]]]),
        ("x,a,b\nn,1,2\ns,3,4\nTotal,9,9\n", [[[1, 2], [3, 4], [9, 9]], [[1, 2], [3, 4]]]),
    ],
)
def test_each_setting_that_a_refusal_offers_gives_its_reading(read, content, readings):
    with pytest.raises(InputError) as error:
        read(content)
    assert [read(content, key) for key in re.findall(r"key=([\w:]+)", str(error.value))] == readings


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,2\n3,4\n4,6\n",
        "n,2,1\ns,4,3\nboth,6,4\n",
        "crop,2019\nrye,5\noats,3\n",
        "400,450,500\n3,1,2\n5,4,6\n",
        "nm,0.5,1.5\nred,2,1\nblue,4,3\n",
    ],
)
def test_what_may_be_a_total_or_header_is_kept_with_a_warning(read, content):
    with pytest.warns(UserWarning, match="is read as data"):
        assert len(read(content)) == 3


@pytest.mark.filterwarnings("ignore:.*is read as data")
def test_a_first_row_or_column_of_data_is_kept(read):
    assert read("s1,1,4,9\ns2,7,2,5\n") == [[1, 4, 9], [7, 2, 5]]
    assert read("12%,1\n7.5 %,3\n") == [[0.12, 1], [0.075, 3]]
    assert read("12,5%;1\n7%;3\n") == [[0.125, 1], [0.07, 3]]
    assert read("price,count,total\n2,3,6\n4,5,20\n") == [[2, 3, 6], [4, 5, 20]]


@pytest.mark.parametrize(
    "cell", ["NA", "{}+2i", "({}-1j)", "${}", "{} kg", "{}ms", "<0.{}", "TRUE", "T", "{}/8", "1 20{}"]
)
def test_a_first_column_of_other_values_is_not_taken_for_names(read, cell):
    content = "".join(f"{cell.format(row)},{row},5\n" for row in (7, 3, 1))
    with pytest.raises(InputError, match="line 1, column 1"):
        read(content)
    assert read(content, "B1:C") == [[7, 5], [3, 5], [1, 5]]


@pytest.mark.parametrize("row", ["1,NA,3", "1,x,3", "1,,3", ",3,2", "?,2,3", "NA,NA,NA", "1,2"])
def test_a_first_row_with_a_gap_is_not_taken_for_a_header(read, row):
    with pytest.raises(InputError, match="line 1, column"):
        read(f"{row}\n4,5,6\n7,8,9\n")


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", '"%B %d, %Y"', "%b-%y", "%Y-%m-%dT10:00Z"],
)
def test_dates_run_in_order_of_time(read, form):
    days = {3: date(2024, 11, 2), 1: date(2023, 12, 25), 2: date(2024, 2, 11)}
    content = "day,site,count\n" + "".join(f"{day:{form}},a,{count}\n" for count, day in days.items())
    assert read(content, "count") == [[1], [2], [3]]


def test_dates_whose_order_is_in_doubt_are_refused(read):
    content = "day,site,count\n02/01/2024,a,1\n01/02/2024,a,2\n"
    with pytest.warns(UserWarning, match="the day first"):
        assert read(content, "count") == [[1], [2]]
    content += "01/01/2024,a,3\n"
    with pytest.raises(InputError, match=r"day or the month.*key=A1:C4!count"):
        read(content, "count")
    assert read(content, "A1:C4!count") == [[1], [2], [3]]


@pytest.mark.filterwarnings("ignore:.*names of the rows")
@pytest.mark.parametrize(
    "names",
    [
        "23:00 00:00 01:00",
        "0:30 1:00 25:00",
        "2010-11 2011-12 2012-13",
        "2024-01-01 2024-01-02 2024-01-01",
        "1mg 2mg 5mg",
        "5mg 1mg 2mg",
        "3A 2A 1A",
        "6th 5th 4th",
        "3.png 1.png 2.png",
    ],
)
def test_rows_keep_their_order_under_names_that_look_like_times_or_values(read, names):
    rows = (f"{name},{row}" for name, row in zip(names.split(), PLAIN.split(), strict=True))
    assert read("\n".join(["when,a,b,c", *rows])) == MATRIX


def test_numbers_above_fractions_are_a_header(read):
    with pytest.warns(UserWarning, match="line 1 .* is left out"):
        assert read("dose,1,2\nlow,0.5,0.3\nhigh,0.7,0.4\n") == [[0.5, 0.3], [0.7, 0.4]]


def test_even_steps_above_uneven_ones_are_a_header(read):
    with pytest.warns(UserWarning, match="line 1 .* is left out"):
        assert read("probe,400,450,500\nred,1,5,3\nblue,3,2,1\n") == [[1, 5, 3], [3, 2, 1]]


@pytest.mark.parametrize("corner", ["", "site"])
def test_a_year_above_one_column_is_a_header(read, corner):
    with pytest.warns(UserWarning, match="line 1 .* is left out"):
        assert read(f"{corner},2019\nnorth,5\nsouth,3\n") == [[5], [3]]


@pytest.mark.filterwarnings("ignore:.*names of the rows")
def test_a_first_row_that_is_named_like_the_others_is_kept(read):
    assert read("1st,0,1\n2nd,1,0\n3rd,1,1\n") == [[0, 1], [1, 0], [1, 1]]


def test_dates_that_are_numbers_are_kept_with_a_warning(read):
    with pytest.warns(UserWarning, match="column date is read as data.*key=B2:B3"):
        assert read("date,x\n45304,5\n45305,3\n") == [[45304, 5], [45305, 3]]


def test_pandas_s_index_beside_one_column_is_no_data(read):
    with pytest.warns(UserWarning, match="column 1 is left out"):
        assert read(pd.DataFrame({"x": [1.5, 2.5, 0.5]}).to_csv()) == [[1.5], [2.5], [0.5]]


def test_quarters_run_in_order_of_time(read):
    with warnings.catch_warnings(action="error"):
        assert read("when,site,count\n2024Q1,a,2\n2023-Q4,a,1\n2024Q4,a,3\n", "count") == [[1], [2], [3]]


def test_years_under_a_header_are_data(read):
    assert read("name,born,died\nAnn,1920,1999\nBob,1850,1890\n") == [[1920, 1999], [1850, 1890]]


def test_an_id_is_no_axis_and_a_total_no_entry(read):
    content = "id,year,site,count\n1,2021,south,5\n2,2019,north,6\n3,2021,north,7\n4,Total,,18\n"
    with pytest.warns(UserWarning, match="column id is left out.*line 5 is left out"):
        assert read(content, "count") == [[0, 6], [5, 7]]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "x.xlsx"
    for row in [
        ["Our results"],
        [],
        [None, "site", "a", "b", "c"],
        *([None, f"x, {row[0]}", *row] for row in MATRIX),
    ]:
        book.active.append(row)
    counts = book.create_sheet("Counts")
    book.save(path)
    assert read_array(path).tolist() == MATRIX
    for row in [["day", "site", "count"], [date(2024, 2, 1), "a", 2], [date(2024, 1, 2), "a", 1e-30]]:
        counts.append(row)
    book.save(path)
    with pytest.raises(InputError, match="several sheets: Sheet, Counts"):
        read_array(path)
    assert read_array(path, "Sheet!D5:E6").tolist() == [row[1:] for row in MATRIX[1:]]
    assert read_array(path, "Counts!count").tolist() == [[1e-30], [2]]
    with pytest.raises(InputError, match="does not reach as far as A1:Z9"):
        read_array(path, "Sheet!A1:Z9")
    counts.append([date(2024, 3, 1), "a", "1.200"])
    book.save(path)
    with pytest.warns(UserWarning, match="'1.200' is taken to mark decimals"):
        assert read_array(path, "Counts!count")[-1] == 1.2
    book.active.append([None, None, "#DIV/0!", "#N/A", "#N/A"])
    book.save(path)
    with pytest.raises(InputError, match="line 7, column a: '#DIV/0!'"):
        read_array(path, "Sheet")


def test_a_formula_that_was_never_calculated_is_not_dropped_in_silence(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "x.xlsx"
    for number, row in enumerate(MATRIX, 1):
        book.active.append([*row, f"=SUM(A{number}:C{number})"])
    book.save(path)
    with pytest.warns(UserWarning, match="that in D1 have no saved value"):
        assert read_array(path).tolist() == MATRIX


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
        (pd.DataFrame(MATRIX).to_csv(index=False), "line 1.*may be a header or data"),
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
    with pytest.raises(InputError, match="line 2, column count: the value is missing"):
        read(table.replace(",5", ",").replace("20", "y"), "count")
    with pytest.raises(InputError, match="Did you mean 'count'"):
        read(table, "counts")
