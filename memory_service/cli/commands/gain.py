from typing import Any

import click

from lessonledger import Memory

from ..options import (
    json_option,
    metric_option,
    model_option,
    on_one_model,
    slice_options,
    with_memory,
)
from ..output import mention_other_projects, print_decision, print_json


@click.command("gain")
@model_option
@metric_option
@slice_options
@with_memory()
@json_option
def command(memory: Memory, as_json: bool, **question: Any) -> None:
    """Do all the lessons together help?"""
    gain = on_one_model(memory).gain(**question)
    if as_json:
        print_json(gain)
        return
    print_decision(gain)
    if not gain.evidence.episodes:
        mention_other_projects(memory)
