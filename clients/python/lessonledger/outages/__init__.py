"""Going on while the service is away.

`shelter` takes each call. It opens episodes from what is `known`, and puts writes in the `outbox`,
which the `courier` empties through `delivery`. `references` stand in for ids until then.
"""
