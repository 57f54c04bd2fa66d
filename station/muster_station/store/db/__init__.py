"""study.db: its layout, its upgrades, and the audited ledger."""
