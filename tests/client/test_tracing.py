import asyncio

from opentelemetry.sdk.trace import TracerProvider

from lessonledger import AsyncMemory, Memory


def test_an_episode_puts_its_id_topic_and_lessons_on_the_current_span(tmp_path, monkeypatch):
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)  # as the adapters' tests set it
    tracer, path = TracerProvider().get_tracer("agent"), tmp_path / "memory.db"

    async def asynchronously():
        async with AsyncMemory.open(path, model="m") as memory:
            with tracer.start_as_current_span("task") as span:
                return span, await memory.episode("Where is my refund?")

    with Memory.open(path, model="m") as memory:
        memory.pin(memory.remember("Quote the reference number."))
        memory.episode("Has my refund been sent?").report(True)  # outside any span
        with tracer.start_as_current_span("task") as span:
            traced = [(span, memory.episode("Where is my refund?"))]
    for span, episode in [*traced, asyncio.run(asynchronously())]:
        assert dict(span.attributes) == {
            "lessonledger.episode.id": episode.id,
            "lessonledger.topic": episode.topic,
            "lessonledger.lessons": ("les_1",),
        }
