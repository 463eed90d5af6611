import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_service.transfer.reading import ReadError, read_file
from tests.shared_data import DATA, needs_data
from tests.transfer.tables import COUNTS, MEANS, bodies, keys, workbook

WORKBOOKS = Path(__file__).with_name("workbooks")
ROWS = "café,2026-01-31,14,1200,9,1000\nopen,2026-02-01,11,950,10,800\n"
CLEAN = f"map,day,{COUNTS}\n{ROWS}"
SEMICOLONS = CLEAN.replace(",", ";")
SHEET = [
    ["map", "day", *COUNTS.split(",")],
    ["café", date(2026, 1, 31), 14, 1200, 9, 1000],
    ["open", date(2026, 2, 1), 11, "950", 10, 800.0],
]


def test_a_row_becomes_the_body_of_a_trial(read):
    header = "lesson,model,metric,goal,agent,verdict,note,dataset,family,shared_control"
    row = "=1+1 <b>,M1,crash,Decrease,ann,No effect,fine,d1,f,9,50%,31 Jan 2026,0.7,007,TRUE"
    reading = read(f"{header},planned_share,at,Top P,seed,hard,{COUNTS}\n{row},1,2,3,4", "all.csv")
    (body,) = bodies(reading)
    assert len(body.pop("key")) <= 200
    assert (reading.kind, reading.warnings, reading.places) == ("trials", [], ["row 2"])
    assert body == {
        "text": "=1+1 <b>",
        "model": "m1",
        "metric": "crash",
        "goal": "decrease",
        "agent": "ann",
        "verdict": "no_effect",
        "note": "fine",
        "dataset": "d1",
        "family": "f",
        "shared_control": 9,
        "planned_share": 0.5,
        "at": "2026-01-31T00:00:00Z",
        "conditions": {"top_p": 0.7, "seed": "007", "hard": True},
        "treated": {"count": 1, "total": 2},
        "control": {"count": 3, "total": 4},
    }


def test_defaults_fill_only_what_is_missing(read):
    reading = read(f"model,dataset,{COUNTS}\nown,NA,1,2,1,2\nNA,,1,2,1,2", goal=None)
    assert [(body["model"], body["agent"]) for body in bodies(reading)] == [
        ("own", "import"),
        ("m", "import"),
    ]
    assert not any("dataset" in body or "goal" in body for body in bodies(reading))
    assert reading.warnings == ["--model 'm' was used only where the model column is empty."]


def test_a_capital_does_not_split_a_metric(read):
    reading = read(f"metric,{COUNTS}\nCrash,1,2,1,2\ncrash,1,2,1,2\nSuccess,1,2,1,2")
    assert [item.metric for item in reading.items] == ["crash", "crash", "success"]


def test_one_table_may_mix_measurements(read):
    header = f"{MEANS},treated_count,control_count,treated_only,control_only,both,neither"
    rows = "-1.5,2,30,1,0,20,NA,NA,,,,\nNA,NA,30,NA,NA,20,3,4,,,,\n,,,,,,,,1,2,3,4"
    means, counts, paired = bodies(read(f"{header}\n{rows}"))
    assert means["treated"] == {"mean": -1.5, "sd": 2, "total": 30}
    assert counts["control"] == {"count": 4, "total": 20}
    assert paired["paired"] == {"treated_only": 1, "control_only": 2, "both": 3, "neither": 4}


SAVED_AS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t").replace("1000", "1,000"),
    "sep line": f"sep=;\n{SEMICOLONS}",
    "titles": f"Results, final\n\n,,Treated,,Control,\n{CLEAN}",
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", ",\n,,,\n \n"),
    "heading words": f"MAP,Day,Treatment Count,treatedTotal,control-count,Control N\n{ROWS}",
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1000", '"1,000"'),
    "thousands points": SEMICOLONS.replace("1200", "1.200").replace("1000", "1.000"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u202f200"),
    "floats": CLEAN.replace(",14,", ",14.0,").replace("1200", "1.2E+03"),
    "day first": CLEAN.replace("2026-01-31", "31/01/2026").replace("2026-02-01", "01/02/2026"),
    "month first": CLEAN.replace("2026-01-31", "1/31/26").replace("2026-02-01", "2/1/26"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("\nopen", f"\nmap,day,{COUNTS}\nopen"),
    "row numbers": f",map,day,{COUNTS}\n0," + ROWS.replace("\nopen", "\n1,open"),
    "units": f"map,day,{COUNTS}\n,,(runs),n,-,n\n{ROWS}",
    "total and footnote": f"{CLEAN}Total,,25,2150,19,1800\n\nSource: our runs\n",
    "nameless total": f"{CLEAN},,25,2150,19,1800\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_bodies_and_keys(read, way):
    assert bodies(read(SAVED_AS[way])) == bodies(read(CLEAN))


def test_a_workbook_gives_what_its_csv_does(read):
    saved = workbook(Cover=[["Our runs"]], Runs=[["Title"], [], *SHEET], Old=SHEET, hidden=["Old"])
    reading = read(saved, "trials.XLSX")
    assert bodies(reading) == bodies(read(CLEAN))
    assert reading.places[0] == "sheet 'Runs', row 4"
    assert reading.warnings == ["Sheet 'Cover' has no trial columns, so it was left out."]


@pytest.mark.parametrize("typed", ["1,000", "1.000"])
def test_a_count_typed_as_text_beside_numbers_keeps_its_thousands(read, typed):
    saved = workbook(Runs=[COUNTS.split(","), [1, 2, 1, typed], [1, 2, 1, 800]])
    assert read(saved, "trials.xlsx").items[0].control.total == 1000


def test_merged_cells_and_further_sheets_are_read(read):
    rows = [["lesson", *COUNTS.split(",")], ["Merged.", 1, 2, 1, 2], [None, 0, 2, 1, 2]]
    reading = read(workbook(merged="A2:A3", One=rows, Two=rows), "trials.xlsx")
    assert [body["text"] for body in bodies(reading)] == ["Merged."] * 4


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_spreadsheet_formats_give_what_xlsx_does(read, suffix):
    """The files are the workbooks of the two tests above, saved again by Gnumeric."""
    sheets, merged = (
        read((WORKBOOKS / f"{name}.{suffix}").read_bytes(), f"trials.{suffix}")
        for name in ("sheets", "merged")
    )
    assert bodies(sheets) == bodies(read(CLEAN))
    assert sheets.places == ["sheet 'Runs', row 4", "sheet 'Runs', row 5"]
    assert merged.texts == ["Merged."] * 4


def test_json_flat_or_nested_gives_what_csv_does(read):
    flat = {"map": "café", "day": "2026-01-31", "gap": float("nan")}
    flat |= dict(zip(COUNTS.split(","), (14, "1200", 9.0, 1000), strict=True))
    nested = {"treated": {"count": 11, "total": 950}, "control": {"count": 10, "total": 800}}
    nested["conditions"] = {"map": "open", "day": "2026-02-01"}
    expected = bodies(read(CLEAN))
    assert bodies(read(f"{json.dumps(flat)}\n\n{json.dumps(nested)}", "trials.jsonl")) == expected
    assert bodies(read(json.dumps([flat, nested], indent=2), "trials.json")) == expected


def test_a_condition_named_model_is_not_the_model(read):
    paired = {"treated_only": 1, "control_only": 0, "both": 0, "neither": 0}
    record = {"text": "T", "model": "real", "paired": paired, "conditions": {"model": "other"}}
    (body,) = bodies(read(json.dumps(record), "one.jsonl"))
    assert (body["text"], body["model"], body["conditions"]) == ("T", "real", {"model": "other"})


@pytest.mark.parametrize(
    ("separator", "mean", "sd", "expected"),
    [
        (";", "1,234", "0,5", 1.234),
        (";", "1.234", "0,5", 1234),
        (";", "1.234", "0.5", 1.234),
        (",", "1.234", "1", 1.234),
        ("\t", "1.234", "1", 1.234),
        ("\t", "12,34,567.5", "1", 1234567.5),
        (";", "−1 234,5", "1", -1234.5),
    ],
)
def test_other_cells_settle_the_decimal_mark(read, separator, mean, sd, expected):
    rows = (MEANS.split(","), (mean, sd, "9", "1", "1", "9"))
    (body,) = bodies(read("\n".join(map(separator.join, rows))))
    assert body["treated"]["mean"] == expected


@pytest.mark.parametrize(
    "at",
    [
        "2026-01-31T13:00:00+01:00",
        "2026-01-31 12:00",
        "31.01.2026 12:00",
        "1/31/2026 12:00 PM",
        "31 Jan 2026 13:00 GMT+1",
        "46053.5",
        "1769860800",
        "1769860800000",
    ],
)
def test_times_are_read_into_utc(read, at):
    assert bodies(read(f"at,{COUNTS}\n{at},1,2,1,2"))[0]["at"] == "2026-01-31T12:00:00Z"


def test_conditions_that_only_look_like_numbers_or_dates_stay_as_written(read):
    reading = read(f"python,build,id,day,{COUNTS}\n3.10,1.2.10,12e3,01/02/2026,1,2,1,2")
    expected = {"python": "3.10", "build": "1.2.10", "id": "12e3", "day": "01/02/2026"}
    assert bodies(reading)[0]["conditions"] == expected
    assert "day-first or month-first" in reading.warnings[0]


def test_a_trial_that_happens_to_be_the_sum_of_two_others_is_kept(read):
    assert len(read(f"map,{COUNTS}\na,1,5,1,5\nb,1,5,1,5\nc,2,10,2,10").items) == 3


def test_subtotals_are_left_out(read):
    part = "{0},1,5,1,5\n{0},2,5,1,5\n{0} total,3,10,2,10\n"
    reading = read(f"map,{COUNTS}\n{part.format('a')}{part.format('b')}Grand total,6,20,4,20")
    assert (len(reading.items), len(reading.warnings)) == (4, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{COUNTS}\n25,20,9,20", "row 2, column treated_count: '25' is more than treated_total"),
        (f"{COUNTS}\n\n1,2,0,0", "row 3, column control_total: '0' must be from 1"),
        (f"{COUNTS}\n1,2,1,2000000000", "must be from 1 to 1,000,000,000"),
        (f"{COUNTS}\n0.7,20,9,20", "'0.7' is not a whole number. Give a count"),
        (f"{COUNTS}\n1,2.629,1,2", "'2.629' is not a whole number"),
        (f"{COUNTS}\nNaN,20,9,20", "'NaN' is not a number"),
        (f"{COUNTS}\n1,20,9", "column control_total: the cell is empty"),
        (f"{COUNTS}\n1,1,200,9,20", "row 2, column 5: '20' lies beyond the last named column"),
        (f"{MEANS}\n1,-1,9,1,1,9", "column treated_sd: '-1' is negative"),
        (f"{MEANS}\n1e999,1,9,1,1,9", "is not a number within"),
        (f"{MEANS}\n1,1,1,1,1,9", "column treated_total: '1' must be from 2"),
        (f"{MEANS}\n1.234,1,9,1,1,9".replace(",", ";"), "could be 1.234 or 1234"),
        (f"at,{COUNTS}\n01/02/2026,1,2,1,2", "could be day-first or month-first"),
        (f"at,{COUNTS}\n2026-02-30,1,2,1,2", "is not a date"),
        (f"at,{COUNTS}\n2026-02-03 10:00 XYZ,1,2,1,2", "is not a date"),
        (f"goal,{COUNTS}\nup,1,2,1,2", "'up' is not known. Write increase or decrease"),
        (f"planned_share,{COUNTS}\n50,1,2,1,2", "Write it like 0.5 or 50%"),
        (f"lesson,{COUNTS}\n{'x' * 2001},1,2,1,2", "has 2,001 characters"),
        (f"map,{COUNTS}\na\0,1,2,1,2", "row 2, column map: .* NUL"),
        (f'map,{COUNTS}\n"a,1,2,1,2\nb,1,2,1,2', "row 2: the quotes do not pair up"),
        (f"map,Map,{COUNTS}\na,b,1,2,1,2", "two columns are named map"),
        (f"{CLEAN}Total,,1,2,1,2", "looks like a totals row"),
        (f"map,{COUNTS}\n" + "a,1,2,1,2\n" * 5 + "Summe,5,10,5,10", "row 7: this is the sum"),
        ("".join(f"c{i}," for i in range(33)) + f"{COUNTS}\n{'1,' * 36}1", "33 columns"),
        ("treated_only,control_only,both,neither\n0,0,0,0", "add up to 0 tasks"),
        ("treated_count,treated_total,control_count\n1,2,1", "header lacks control_total"),
        ("a,b\n1,2", "No row names the columns"),
        (COUNTS, "holds no trials"),
        ("\n", "is empty"),
        (CLEAN.encode("cp1252"), "line 2: the file is not UTF-8"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_errors_name_the_place_the_value_and_the_fix(read, text, message):
    with pytest.raises(ReadError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("bare.csv", CLEAN, "no lesson column. Add one, or pass --lesson"),
        *((f"trials.{end}", CLEAN, "workbook cannot be opened") for end in ("xlsx", "xls", "ods")),
        ("trials.jsonl", '{"a": 1}\n\n{"a": }', "line 3, character 7: not valid JSON"),
        ("trials.jsonl", '{"a": "\\ud800"}', "line 1: .*surrogate"),
        ("trials.jsonl", '{"treated_count": 1}', "line 1: the record lacks treated_total"),
        ("trials.json", "[1]", "item 1: 1 is not an object"),
    ],
)
def test_errors_in_other_kinds_of_file(read, name, text, message):
    with pytest.raises(ReadError, match=message):
        read(text, name)


def test_a_missing_file_is_a_read_error(tmp_path):
    with pytest.raises(ReadError, match="cannot be opened"):
        read_file(tmp_path / "absent.csv")


def test_one_error_lists_every_bad_row(read):
    with pytest.raises(ReadError, match="and 10 more problems") as caught:
        read(COUNTS + "\n3,2,1,2" * 30)
    assert len(caught.value.problems) == 30


def test_identical_rows_both_count_and_old_rows_keep_their_keys(read):
    before = keys(read(f"{COUNTS}\n1,2,1,2\n0,3,1,3\n1,2,1,2"))
    after = keys(read(f"{COUNTS}\n0,3,1,3\n1,2,1,2\n2,2,1,2\n1,2,1,2\n1,2,1,2"))
    assert (len(set(before)), len(set(after))) == (3, 5)
    assert set(before) < set(after)


def test_keys_follow_the_flags_but_not_a_spreadsheets_rounding(read):
    text = f"heat,{COUNTS}\n0.70,1,2,1,2"
    assert keys(read(text)) == keys(read(text.replace("0.70", "0.7")))
    assert keys(read(text)) != keys(read(text, lesson="Another."))


def test_the_recipe_for_keys_never_changes(read):
    assert keys(read(CLEAN))[0] == "import-1-229609832bf08818165e3ea024fe37b5-1"


def test_a_damaged_file_is_read_or_refused_but_never_crashes(read):
    cell = st.text('0123456789,.;-+e/:%" \n\0²٣', max_size=10)

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 8), cell)
    def check(column, damage):
        row = ["a", "2026-01-31", "0.5", "1", "1", "9", "1", "1", "9"]
        row[column] = damage
        try:
            outcome = read(f"date,at,planned_share,{MEANS}\n".replace(",", ";") + ";".join(row))
        except ReadError as error:
            outcome = error
        assert outcome.problems if isinstance(outcome, ReadError) else outcome.items

    check()


@needs_data
def test_the_upworthy_archive_is_read_whole():
    trials = bodies(read_file(DATA / "upworthy/pairs.csv", {"lesson": "L", "model": "readers"}))
    assert len({trial["key"] for trial in trials}) == 4_873
    assert [
        sum(trial[arm][name] for trial in trials)
        for arm in ("treated", "control")
        for name in ("count", "total")
    ] == [278_091, 17_570_046, 285_778, 17_563_343]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1e-05", 1e-5), ("7,5E-01", 0.75), ("1E+03", 1000), ("０．７", 0.7), ("12e45", "12e45")],
)
def test_a_number_in_a_condition_is_the_same_however_it_is_written(read, cell, value):
    (body,) = bodies(read(f"rate;{COUNTS.replace(',', ';')}\n{cell};1;2;1;2"))
    assert body["conditions"] == {"rate": value}


@pytest.mark.parametrize("cell", ["tokens.", "ｔｏｋｅｎｓ"])
def test_a_slip_in_a_metric_does_not_split_its_evidence(read, cell):
    assert bodies(read(f"metric,{COUNTS}\n{cell},1,2,1,2"))[0]["metric"] == "tokens"
