"""The use cases that match texts to lessons: remembering, searching, and choosing candidates."""
