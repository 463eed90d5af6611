"""The Lesson Ledger service. Programs use it through the `lessonledger` package."""
