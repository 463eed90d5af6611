"""Other programs that do some of the same work. Each runs in an environment of its own."""

HOW_TO_INSTALL = (
    "in an environment of its own, whose sqlite3 can load extensions, run `pip install -e "
    "'.[encoders,benchmarks]' mem0ai langgraph langgraph-checkpoint-sqlite pytest`, and give its "
    "Python as --memories"
)
