"""The example on the real model, with one wording of each task so that few prompts are new."""

from examples import three_lessons
from lessonledger import Memory


def test_a_real_model_ends_up_with_the_helpful_lesson_and_without_the_harmful(tmp_path, capsys):
    with Memory.open(tmp_path / "memory.db", model=three_lessons.MODEL, encoder="none") as memory:
        results = three_lessons.learn(memory, 300, wordings=["Read the {}."])
        three_lessons.show(memory, results)
        playbook = [lesson.text for lesson in memory.playbook().lessons]
        recent = [lesson.text for each in memory.episodes()[-100:] for lesson in each.lessons]

    assert playbook == [three_lessons.LESSONS["helpful"]]
    assert recent.count(three_lessons.LESSONS["harmful"]) <= 5
    with_memory, without = map(sum, zip(*results[-100:], strict=True))
    assert with_memory >= without + 20
    assert f"episodes: {with_memory}; with no memory: {without}" in capsys.readouterr().out
