"""Which lessons say the same thing, and which suit a task.

- The model: `encoder`, on top of `runtimes`, `passages` and `loading`.
- Sameness: `wording` finds equal texts; `sameness` judges the rest, by `guards` over a `reading`.
- Search: `index`, made of `vector_table`, `spellings` and `catalogue`; `word_index` needs no
  model.
- Tasks: `topics` groups them, less their `boilerplate`; `labels` names the groups; `relevance` says
  how near each lesson is.

Nothing is imported here, so that commands which only decide never load a numeric library.
"""
