import io

import msgspec
import openpyxl

COUNTS = "treated_count,treated_total,control_count,control_total"
MEANS = "treated_mean,treated_sd,treated_total,control_mean,control_sd,control_total"


def bodies(reading):
    return msgspec.to_builtins(reading.items)


def keys(reading):
    return [item.key for item in reading.items]


def workbook(merged=None, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
        if name in hidden:
            sheet.sheet_state = "hidden"
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
