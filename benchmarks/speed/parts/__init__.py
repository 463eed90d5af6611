"""Each part is a list of measurements: functions of a `Bench` that yield targets and tables."""

from . import (
    arena,
    colony,
    core,
    interfaces,
    learning,
    past,
    release,
    reports,
    search,
    shapes,
    soak,
    transfer,
)

PARTS = {
    "learning": [learning.beside_vowpal_wabbit, learning.as_the_store_grows, learning.reflection],
    "release": [release.beside_release_0_1],
    "shapes": [shapes.every_shape, shapes.whole_log],
    "interfaces": [interfaces.every_interface],
    "core": [core.decisions, core.writes, core.episodes, core.many_writers],
    "search": [search.beside_other_memories, search.among_many_lessons],
    "reports": [reports.beside_metafor, reports.growth_of_a_report, reports.dashboard],
    "past": [past.past_and_corrections],
    "transfer": [transfer.import_and_restore],
    "arena": [arena.beside_node, arena.two_cores, arena.unruly_bots],
    "colony": [colony.beside_openevolve, colony.long_run],
    "soak": [soak.mixed_load, arena.memory_over_many_matches],
}
BY_NAME_ONLY = {"soak"}
