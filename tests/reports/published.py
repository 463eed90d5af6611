"""The reference data as trials to record."""

from tests.evidence.meta.results import rows_of


def trials_in(name, **fields):
    trials = []
    for row in rows_of(name):
        trial = {"text": row.pop("lesson", name), "model": row.pop("model", "m"), **fields}
        for arm in ("treated", "control"):
            figures = {key: row.pop(key) for key in list(row) if key.startswith(f"{arm}_")}
            trial[arm] = {
                key.partition("_")[2]: (float if key.endswith(("mean", "sd")) else int)(value)
                for key, value in figures.items()
            }
        trials.append({**trial, "at": row.pop("created", None), "conditions": row})
    return trials
