from tests.station.store.conftest import quick_passphrases, station, with_passphrase  # noqa: F401
