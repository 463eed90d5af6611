import pytest

from memory_service.transfer.reading import ReadError, read_file
from tests.shared_data import DATA, needs_data
from tests.transfer.tables import bodies, keys

RESULTS = "suite,task,treated,control\ns,a,1,0\ns,b,PASS,yes\ns,c,0.0,TRUE\ns,d,1,fail\n"


def test_tasks_become_one_paired_trial(read):
    (body,) = bodies(reading := read(RESULTS))
    assert reading.places == ["row 2 to row 5"]
    assert body["paired"] == {"treated_only": 2, "control_only": 1, "both": 1, "neither": 0}
    assert body["conditions"] == {"suite": "s"}


def test_models_and_datasets_are_never_mixed(read):
    text = "model,dataset,treated,control\na,x,1,0\nb,x,0,1\na,y,1,1\na,x,1,0"
    found = [(b["model"], b["dataset"], sum(b["paired"].values())) for b in bodies(read(text))]
    assert found == [("a", "x", 2), ("b", "x", 1), ("a", "y", 1)]


def test_sorting_the_tasks_changes_nothing(read):
    header, *rows = RESULTS.splitlines()
    assert read(RESULTS).items == read("\n".join([header, *rows[::-1]])).items


def test_other_tasks_with_the_same_totals_are_another_trial(read):
    assert keys(read(RESULTS)) != keys(read(RESULTS.replace("s,a", "s,z")))


def test_a_transcript_in_a_cell_is_no_obstacle(read):
    (body,) = bodies(read(f"text,treated,control\n{'x' * 200_000},1,0\nshort,1,0"))
    assert (body["text"], body["paired"]["treated_only"]) == ("Be brief.", 2)


@pytest.mark.parametrize(
    ("cell", "problem"), [("good", "neither a pass"), ("8", "not from 0 to 1"), ("", "is empty")]
)
def test_an_outcome_must_be_a_pass_a_fail_or_a_share(read, cell, problem):
    with pytest.raises(ReadError, match=f"row 6, column control: .*{problem}"):
        read(f"{RESULTS}s,e,1,{cell}")


@needs_data
def test_big_bench_hard_gives_its_published_pairs():
    reading = read_file(DATA / "prompts/bbh_cot_items.csv", {"lesson": "L", "model": "m"})
    assert [body["paired"] for body in bodies(reading)] == [
        {"treated_only": 1_981, "control_only": 573, "both": 2_835, "neither": 1_122}
    ]
