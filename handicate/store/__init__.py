"""The stored run: its ledger, lease and files."""
