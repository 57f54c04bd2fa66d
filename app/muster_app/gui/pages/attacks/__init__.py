"""The register of artefacts, and the way in to a session of attacks."""
