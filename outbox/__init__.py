"""The record: event store, blob store, migrations, relay and projections."""
