"""Three memories behind one interface, each importing its libraries only when it is made.

Run as a module with a memory's name and a folder, it prints how many results a new one finds.
"""

import os
import sqlite3
import sys
import uuid
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RESULTS = 10


class Ours:
    def __init__(self, folder):
        from lessonledger import Memory

        self._file = folder / "memory.db"
        self._memory = Memory.open(self._file, model="m")

    def fill(self, texts, vectors):
        from ..stores import add_lessons

        add_lessons(self._file, "default", texts, vectors)

    def remember(self, text):
        self._memory.remember(text)

    def search(self, query):
        return self._memory.search(query, limit=RESULTS)


class Mem0:
    """Its faiss store, with no telemetry and no language model."""

    def __init__(self, folder):
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder / "home"))
        from mem0 import Memory

        store = {"path": str(folder / "faiss"), "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "faiss", "config": store},
                "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
                "llm": {"provider": "openai", "config": {"api_key": "never used"}},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.own_embed = self.embed = self._memory.embedding_model.embed
        self._memory.embedding_model.embed = lambda text, *_, **__: self.embed(text)

    def fill(self, texts, vectors):
        """In bulk: each `add` rewrites its whole index, so 10,000 would take a quarter hour."""
        payloads = [{"data": text, "text_lemmatized": text, "user_id": "u"} for text in texts]
        self._memory.vector_store.insert(vectors, payloads)

    def remember(self, text):
        self._memory.add(text, user_id="u", infer=False)

    def search(self, query):
        return self._memory.search(query, top_k=RESULTS, filters={"user_id": "u"})["results"]


class LangGraph:
    def __init__(self, folder):
        from langgraph.store.sqlite import SqliteStore
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(MODEL)
        self.own_embed = self.embed = lambda text: model.encode(text).tolist()
        connection = sqlite3.connect(folder / "store.db", isolation_level=None)
        index = {"dims": 384, "embed": lambda texts: [*map(self.embed, texts)]}
        self._store = SqliteStore(connection, index=index | {"text_fields": ["text"]})
        self._store.setup()

    def fill(self, texts, vectors):
        from langgraph.store.base import PutOp

        self.embed = dict(zip(texts, vectors.tolist(), strict=True)).__getitem__
        puts = [PutOp(("u",), uuid.uuid4().hex, {"text": text}) for text in texts]
        for start in range(0, len(puts), 500):
            self._store.batch(puts[start : start + 500])
        self.embed = self.own_embed

    def remember(self, text):
        self._store.put(("u",), uuid.uuid4().hex, {"text": text})

    def search(self, query):
        return self._store.search(("u",), query=query, limit=RESULTS)


MEMORIES = {"Lesson Ledger": Ours, "mem0": Mem0, "LangGraph": LangGraph}

if __name__ == "__main__":
    store = MEMORIES[sys.argv[1]](Path(sys.argv[2]))
    store.remember("Read walls from state.walls.")
    print(len(store.search("the bot walks into walls")), flush=True)
