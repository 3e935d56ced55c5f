"""What a workbook holds beside its values: formats, failed formulas and shared texts."""

import pytest
import xlsxwriter
import xlwt
from msgspec.structs import replace
from odf import opendocument, table, text

from gsc_cvx import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.recheck import read_training
from gsc_cvx.files.readers.table import Reading

SHARES, PERCENTAGES = [0.255, 0.07, 0.01125], [[25.5], [7], [1.125]]


def save_xlsx(path, cells, number_format="General"):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["x", "label"])
        sheet.write_column("B3", cells, book.add_format({"num_format": number_format}))
        sheet.write_column("C3", [row % 2 for row in range(len(cells))])
    return path


def save_xls(path, cells, number_format="General"):
    book, style = xlwt.Workbook(), xlwt.easyxf(num_format_str=number_format)
    sheet = book.add_sheet("data")
    for row, cell in enumerate(["x", *cells], start=1):
        if cell == "#DIV/0!":
            sheet.row(row).set_cell_error(1, cell)
        else:
            sheet.write(row, 1, cell, style)
        sheet.write(row, 2, row % 2 if row > 1 else "label")
    book.save(path)
    return path


def save_ods(path, cells, number_format="General"):
    def cell_of(value, kind="float"):
        if value == "#DIV/0!":
            cell = table.TableCell(valuetype="float", value=0, formula="of:=1/0")
        elif isinstance(value, str):
            cell = table.TableCell(valuetype="string")
        else:
            cell = table.TableCell(valuetype=kind, value=value)
        cell.addElement(text.P(text=str(value)))
        return cell

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
    for number, value in enumerate(["x", *cells]):
        is_repeat = number > 1 and value == cells[number - 2]
        if is_repeat:
            row = sheet.lastChild
            row.setAttribute("numberrowsrepeated", int(row.getAttribute("numberrowsrepeated")) + 1)
            continue
        sheet.addElement(row := table.TableRow(numberrowsrepeated=1))
        row.addElement(table.TableCell(numbercolumnsrepeated=2))
        row.addElement(cell_of(value, "percentage" if "%" in number_format else "float"))
        row.addElement(cell_of(number % 2 if number else "label"))
    book.spreadsheet.addElement(sheet)
    book.write(str(path))
    return path


@pytest.fixture(params=[save_xlsx, save_xls, save_ods])
def save(request, tmp_path):
    return lambda *arguments: request.param(tmp_path / "book", *arguments)


def as_first_read(preparation, path):
    """The features of a training file, for a result of format 1 or 2."""
    columns = [replace(column, unit=None) for column in preparation.columns()]
    features = replace(preparation.features, columns=columns)
    return read_training(path, replace(preparation, revision=0, features=features), Reading())[1]


def test_a_percentage_reads_like_its_csv_export(read, save, tmp_path):
    preparation, data, _ = read(path := save(SHARES, "0.0%"))
    (export := tmp_path / "export.csv").write_text("x\n25.5%\n7%\n1.125%\n")
    later = preparation.matrix(preparation.read(export, Reading()))
    assert data.X.tolist() == later.tolist() == PERCENTAGES
    assert as_first_read(preparation, path).ravel().tolist() == SHARES


def test_a_percent_sign_that_is_only_shown_multiplies_nothing(read, tmp_path):
    assert read(save_xlsx(tmp_path / "book", [25.5, 7], '0.0"%"'))[1].X.tolist() == [[25.5], [7]]


@pytest.mark.parametrize(("fitted", "later"), [("25%", "0.25"), ("0.25", "25%")])
def test_a_percentage_is_never_compared_with_a_bare_number(read, tmp_path, fitted, later):
    preparation = read(f"x,label\n{fitted},1\n{fitted},0\n")[0]
    (tmp_path / "later").write_text(f"x\n{later}\n")
    with pytest.raises(InvalidInput, match="and the model was fitted on"):
        preparation.matrix(preparation.read(tmp_path / "later", Reading()))


@pytest.mark.parametrize("save_as", [save_xls, save_ods])
def test_an_error_is_neither_zero_nor_missing(read, tmp_path, save_as):
    with pytest.raises(InvalidInput, match="column 'x': '#DIV/0!' is a spreadsheet's error"):
        read(save_as(tmp_path / "book", [1, "#DIV/0!", 3]), fill_missing=True)


def test_formulas_that_were_never_calculated_are_not_zero(read, tmp_path):
    preparation = read("x,label\n1,0\n2,1\n")[0]
    path = save_xlsx(tmp_path / "book", ["=1+1", "=2+2"])
    with pytest.raises(InvalidInput, match="row 3, column 'x': the formula has no saved value"):
        read(path)
    assert as_first_read(preparation, path).tolist() == [[0], [0]]


def test_a_text_that_is_stored_once_counts_for_each_cell(read, save, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 10**5)
    with pytest.raises(InvalidInput, match="bytes or more when unpacked; the limit is 100,000"):
        read(save(["x" * 1000] * 101))


def test_a_long_number_is_kept_in_full(read, save):
    assert read(save([447700900000, 0.5]))[2].written("x").to_pylist() == ["447700900000", "0.5"]
