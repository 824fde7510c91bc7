"""Composition: profiles, worker start-up, the embedded stack and telemetry."""
