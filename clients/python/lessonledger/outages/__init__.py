"""Lets agents keep working while the service is down.

`offline_transport` takes every call. During an outage it opens episodes from the `fallback_cache`
and puts writes in the `outbox`. Afterwards the `outbox_sender` sends them in order, each through
`delivery`. A queued write that needs an id which does not exist yet holds one of the `references`.
"""
